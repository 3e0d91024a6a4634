-- entries-attach: store one slice of a checkpoint, unless its version has gone in a flush or a restore.
-- KEYS   1 tip   2 change log   3 results   4 records (hash)
-- ARGV   3 name of the version's record   4 name   5 record
-- Reply  {"ok"}
-- Log    nothing: a checkpoint changes no answer
--- @include write
local RECORDS = KEYS[4]

return write_once({ 'hash' }, function()
  if redis.call('HEXISTS', RECORDS, ARGV[3]) == 1 then redis.call('HSET', RECORDS, ARGV[4], ARGV[5]) end
  return 'ok'
end)
