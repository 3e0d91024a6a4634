-- entries-commit: compare the entry registry's head, and replace it together with new records.
-- KEYS   1 tip   2 change log   3 results   4 records (hash)
-- ARGV   3 stamp that the head must have   4 new stamp   5 new head   6 "1" to pass on a full server
--        7… name, record pairs
-- Reply  {"ok"} | {"moved"}
-- Log    one record on "ok": the new head
-- Cost   one HSET for each 128 KiB of the changeset
--- @include write
local RECORDS = KEYS[4]

return write_once({ 'hash' }, function()
  if (redis.call('HGET', RECORDS, 'stamp') or '') ~= ARGV[3] then return 'moved' end
  if ARGV[6] == '1' then allow_when_full() end
  log_change('head', ARGV[5])
  for i = 7, #ARGV, 2 do redis.call('HSET', RECORDS, ARGV[i], ARGV[i + 1]) end
  redis.call('HSET', RECORDS, 'stamp', ARGV[4], 'head', ARGV[5])
  return 'ok'
end)
