-- sync: give the change log after a position.
-- KEYS   1 head   2 change log
-- ARGV   1 revision   2 its commit id   3 most records to give
-- Reply  {"ok", head, records} | {"diverged", head} when that position is not in the log's history
--- @include read
check_keys()
read_clock()
local known = tonumber(ARGV[1])
if known == revision and ARGV[2] == commit then return reply('ok', {}) end
if known >= revision then return reply('diverged') end
return reply('ok', redis.call('XRANGE', LOG, digits(known + 1), '+', 'COUNT', ARGV[3]))
