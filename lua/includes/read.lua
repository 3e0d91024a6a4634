-- The start of every script that only reads. It refuses to answer from a Redis replica, which may lag.
--- @include head

-- GETEX with no option changes nothing, yet a replica refuses it: the role comes free, and without INFO.
head = redis.pcall('GETEX', HEAD)
if type(head) == 'table' then
  local info = head.err:find('READONLY', 1, true) and 'role:slave' or redis.pcall('INFO', 'replication')
  if type(info) == 'string' and info:find('role:slave', 1, true) then
    return redis.error_reply('READONLY This server is a replica.')
  end
  head = redis.call('GET', HEAD)
end
local revision, commit = parse_head()
if not revision then return reply('unknown_format') end

-- A lost key would pass for missing data.
local function check_keys()
  if redis.call('EXISTS', unpack(KEYS)) ~= (head and #KEYS or 0) then fail_damaged('one of its keys') end
end
