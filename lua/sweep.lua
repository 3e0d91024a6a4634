-- sweep: free a slice of the versions that remove.lua left behind. No reader can reach them any more.
-- KEYS   see includes/app-write
-- Reply  {"ok", tip, "1" while more remain}
-- Log    none
--- @include app-sweep
return write_app(function()
  return 'ok', sweep()
end)
