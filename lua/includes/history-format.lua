-- The sorted set "history" holds five kinds of list. A member is a list's name, \0 and a number of 16 digits:
--   c           every change, by its time; \0 and the change's lines follow
--   o<scope>    an owner's changes       a<id>      an app's changes
--   r           every release, by its id s<scope>   an owner's releases
local function list_member(list, number)
  return list .. '\0' .. number
end

local function number_in(member)
  return member:match('%z(%d+)')
end

-- Gives the member that holds the change's lines.
local function find_change(history, at)
  local start = list_member('c', at)
  return redis.call('ZRANGEBYLEX', history, '[' .. start .. '\0', '(' .. start .. '\1', 'LIMIT', 0, 1)[1]
end
