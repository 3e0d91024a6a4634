-- get-range: read the next rows of some scopes in one order, all at one moment.
-- KEYS   see includes/app-read   6 the order to read
-- ARGV   1 "1" for descending   2 position to start after, or empty   3 most rows a scope   4… scope keys
-- Reply  {"ok", tip, number of rows, number of members in the order, {members, their rows} of each scope…}
--- @include app-read
local ORDER = KEYS[6]
local descending, after, limit = ARGV[1] == '1', ARGV[2], ARGV[3]
check_keys()
local ranges = {}
for i = 4, #ARGV do
  local first, last = order_range(ARGV[i])
  local start = first .. after
  local members = descending
    and redis.call('ZREVRANGEBYLEX', ORDER, after == '' and last or start, first, 'LIMIT', 0, limit)
    or redis.call('ZRANGEBYLEX', ORDER, start, last, 'LIMIT', 0, limit)
  local ids = {}
  for m, member in ipairs(members) do ids[m] = id_of_order_member(member, ARGV[i]) end
  table.insert(ranges, { members, #ids > 0 and redis.call('HMGET', ROWS, unpack(ids)) or {} })
end
local placeholders = tip and 1 or 0
return reply('ok', redis.call('HLEN', ROWS) - placeholders, redis.call('ZCARD', ORDER) - placeholders, unpack(ranges))
