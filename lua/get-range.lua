-- get-range: read the next rows of some scopes in one order, all at one moment.
-- KEYS   see includes/app-read; 4 is the order to read
-- ARGV   1 "1" for descending   2 position to start after, or empty   3 most rows a scope   4… scope keys
-- Reply  {"ok", head, number of apps, rows of each scope…}
--- @include app-read
local descending, after, limit = ARGV[1] == '1', ARGV[2], ARGV[3]
local ranges = {}
for i = 4, #ARGV do
  local start, first, last = '(' .. ARGV[i] .. '\0' .. after, '(' .. ARGV[i] .. '\0', '(' .. ARGV[i] .. '\1'
  local members = descending
    and redis.call('ZREVRANGEBYLEX', ORDER, after == '' and last or start, first, 'LIMIT', 0, limit)
    or redis.call('ZRANGEBYLEX', ORDER, start, last, 'LIMIT', 0, limit)
  for m, member in ipairs(members) do members[m] = member:sub((member:find('\0', #ARGV[i] + 2, true) or 0) + 1) end
  table.insert(ranges, #members > 0 and redis.call('HMGET', ROWS, unpack(members)) or {})
end
return reply('ok', digits(count_apps()), unpack(ranges))
