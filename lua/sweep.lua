-- sweep: free a slice of the versions that remove.lua left behind, or of an upload. No reader can reach them.
-- KEYS   see includes/app-write
-- ARGV   3 the prefix of an upload to give up, or empty
-- Reply  {"ok", tip, "1" while more remain}
-- Log    none
--- @include app-content
return write_app(function()
  allow_when_full()
  return 'ok', sweep(ARGV[3] ~= '' and ARGV[3])
end)
