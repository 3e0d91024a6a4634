-- set-replicas: set how many Redis replicas the registry's writes wait for.
-- KEYS   1 tip   2 change log   3 results   4… the registry's own keys
-- ARGV   3 the count   4… the type of each of those
-- Reply  {"ok"}
-- Log    none
--- @include write
return write_once({ unpack(ARGV, 4) }, function()
  if not tip then begin_registry() end
  replicas, short_since = ARGV[3] + 0, 0
  count_replicas()
  return 'ok'
end)
