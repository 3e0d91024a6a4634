-- entries-read: give named records, stopping once the reply is long enough.
-- KEYS   1 tip   2 change log   3 records (hash)
-- ARGV   1… names
-- Reply  {"ok", tip, records of the first names}; a missing record is null
-- Cost   256 KiB and one record at most
--- @include read
local RECORDS = KEYS[3]
local REPLY_BYTES = 256 * 1024

check_keys()
local records, bytes = {}, 0
for i, name in ipairs(ARGV) do
  records[i] = redis.call('HGET', RECORDS, name)
  bytes = bytes + #(records[i] or '')
  if bytes >= REPLY_BYTES then break end
end
return reply('ok', records)
