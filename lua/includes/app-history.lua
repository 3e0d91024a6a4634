-- Keeping the history and the releases, within their bounds.
--- @include app-write
--- @include history-format
local KEPT_CHANGES, KEPT_RELEASES = 10000, 50

local function drop_change(member)
  local app_id, app_scope = member:match('^c%z%d+%z[^\n]*\n' .. LINE .. LINE)
  local at = number_in(member)
  redis.call('ZREM', HISTORY, member, list_member('o' .. (app_scope or ''), at), list_member('a' .. (app_id or ''), at))
end

-- Call `trim_history` afterwards.
local function add_change(kind, row, from, to, release)
  local at = digits(changed_at)
  local overlay = kind == 'overlay' and row.maturity .. ' ' .. row.visibility .. ' ' .. row.successor or ''
  local lines = table.concat({ kind, row.id, row.scope, from or '', to or '', release or '', overlay, attribution }, '\n')
  redis.call('ZADD', HISTORY, 0, list_member('c', at) .. '\0' .. lines,
    0, list_member('o' .. row.scope, at), 0, list_member('a' .. row.id, at))
end

-- Oldest first.
local function all_but_newest(list, kept)
  local first, last = '[' .. list .. '\0', '(' .. list .. '\1'
  local excess = redis.call('ZLEXCOUNT', HISTORY, first, last) - kept
  return excess > 0 and redis.call('ZRANGEBYLEX', HISTORY, first, last, 'LIMIT', 0, excess) or {}
end

local function trim_history()
  for _, member in ipairs(all_but_newest('c', KEPT_CHANGES)) do drop_change(member) end
end

local function remember(kind, row, from, to)
  add_change(kind, row, from, to)
  trim_history()
end

-- `member` is of an owner's list.
local function drop_release(member)
  redis.call('ZREM', HISTORY, member, list_member('r', number_in(member)))
  redis.call('HDEL', RELEASES, number_in(member))
end

-- 0 if the list is empty.
local function newest_in(list)
  local member = redis.call('ZREVRANGEBYLEX', HISTORY, '(' .. list .. '\1', '[' .. list .. '\0', 'LIMIT', 0, 1)[1]
  return tonumber(member and number_in(member)) or 0
end

-- Gives its id.
local function add_release(record)
  local number = string.format('%016d', math.max(tonumber(redis.call('HGET', RELEASES, 'last')) or 0, newest_in('r')) + 1)
  redis.call('HSET', RELEASES, 'last', number, number, digits(changed_at) .. '\n' .. scope .. '\n' .. record)
  redis.call('ZADD', HISTORY, 0, list_member('r', number), 0, list_member('s' .. scope, number))
  for _, member in ipairs(all_but_newest('s' .. scope, KEPT_RELEASES)) do drop_release(member) end
  return digits(number + 0)
end
