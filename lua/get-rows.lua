-- get-rows: read apps by id, for a store without a mirror.
-- KEYS   1 head   2 change log   3 rows   4 bodies, only to read the first app's latest body too
-- ARGV   1… app ids, at most 1,000
-- Reply  {"ok", head, rows, body}; an unknown id gives a null row
--- @include read
local rows = redis.call('HMGET', KEYS[3], unpack(ARGV))
local write_id = KEYS[4] and rows[1] and rows[1]:match('^' .. ('[^\n]*\n'):rep(9) .. '([^\n]*)')
return reply('ok', rows, write_id and redis.call('HGET', KEYS[4], write_id) or false)
