-- get-rows: read apps by id.
-- KEYS   see includes/app-read   6 bodies, only to read the first app's latest body too
-- ARGV   1… app ids, at most 1,000
-- Reply  {"ok", tip, rows, body}; an unknown id gives a null row
--- @include app-read
local rows = redis.call('HMGET', ROWS, unpack(ARGV))
for i, id in ipairs(ARGV) do rows[i] = rows[i] or absent_row(id) end
local write_id = KEYS[6] and rows[1] and latest_write_id(rows[1])
return reply('ok', rows, write_id and redis.call('HGET', KEYS[6], write_id) or false)
