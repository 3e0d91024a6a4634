-- get-rows: read apps by id, for a store without a mirror.
-- KEYS   see includes/app-read   5 bodies, only to read the first app's latest body too
-- ARGV   1… app ids, at most 1,000
-- Reply  {"ok", tip, rows, body}; an unknown id gives a null row
--- @include app-read
local rows = redis.call('HMGET', ROWS, unpack(ARGV))
if #rows > 1 or not rows[1] then count_apps() end
local write_id = KEYS[5] and rows[1] and latest_write_id(rows[1])
return reply('ok', rows, write_id and redis.call('HGET', KEYS[5], write_id) or false)
