-- get-range: read the next rows of some scopes in one order, all at one moment.
-- KEYS   1 head   2 change log   3 rows   4 the order (sorted set)
-- ARGV   1 "1" for descending   2 position to start after, or empty   3 most rows a scope   4… scope keys
-- Reply  {"ok", head, number of apps, rows of each scope…}
--- @include read
local descending, after, limit = ARGV[1] == '1', ARGV[2], ARGV[3]
local ranges = {}
for i = 4, #ARGV do
  local start, first, last = '(' .. ARGV[i] .. '\0' .. after, '(' .. ARGV[i] .. '\0', '(' .. ARGV[i] .. '\1'
  local members = descending
    and redis.call('ZREVRANGEBYLEX', KEYS[4], after == '' and last or start, first, 'LIMIT', 0, limit)
    or redis.call('ZRANGEBYLEX', KEYS[4], start, last, 'LIMIT', 0, limit)
  for m, member in ipairs(members) do members[m] = member:match('^%Z*%z%Z*%z(.*)') or '' end
  table.insert(ranges, #members > 0 and redis.call('HMGET', KEYS[3], unpack(members)) or {})
end

-- Each key also holds a placeholder, and the order holds each app twice.
local apps = math.max(redis.call('HLEN', KEYS[3]) - 1, 0)
if stored[1] and redis.call('ZCARD', KEYS[4]) ~= 2 * apps + 1 then
  return reply('damaged', KEYS[4] .. ' does not match the rows')
end
return reply('ok', digits(apps), unpack(ranges))
