-- get-range: read the next rows of some scopes in one order, all at one moment.
-- KEYS   see includes/app-read; 4 is the order to read
-- ARGV   1 "1" for descending   2 position to start after, or empty   3 most rows a scope   4… scope keys
-- Reply  {"ok", tip, number of apps, rows of each scope…}
--- @include app-read
local descending, after, limit = ARGV[1] == '1', ARGV[2], ARGV[3]
local ranges = {}
for i = 4, #ARGV do
  local first, last = order_range(ARGV[i])
  local start = first .. after
  local members = descending
    and redis.call('ZREVRANGEBYLEX', ORDER, after == '' and last or start, first, 'LIMIT', 0, limit)
    or redis.call('ZRANGEBYLEX', ORDER, start, last, 'LIMIT', 0, limit)
  for m, member in ipairs(members) do members[m] = id_of_order_member(member, ARGV[i]) end
  table.insert(ranges, #members > 0 and redis.call('HMGET', ROWS, unpack(members)) or {})
end
return reply('ok', digits(count_apps()), unpack(ranges))
