-- sync: give the change log after a point.
-- KEYS   1 tip   2 change log
-- ARGV   1 revision   2 its hash   3 most records to give
-- Reply  {"ok", tip, records} | {"diverged", tip} when that point is not in the log's history
--- @include read
check_keys()
read_clock()
local known = tonumber(ARGV[1])
if known == revision and ARGV[2] == hash then return reply('ok', {}) end
if known >= revision then return reply('diverged') end
return reply('ok', redis.call('XRANGE', LOG, digits(known + 1), '+', 'COUNT', ARGV[3]))
