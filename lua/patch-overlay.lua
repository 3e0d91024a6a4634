-- patch-overlay: set or clear fields of one app's overlay.
-- KEYS   see includes/app-write
-- ARGV   3 app id   4 caller's scope key   5 who and why   6… field, value pairs; an empty value clears
-- Reply  {"ok", tip, maturity, visibility, successor} | {"unknown_app"} | {"forbidden"}
-- Log    one "overlay" record if a field changed
--- @include app-history
return write_app(function()
  local row, refusal = read_own_row()
  if not row then return refusal end

  local changed = false
  for i = 6, #ARGV, 2 do
    changed = changed or row[ARGV[i]] ~= ARGV[i + 1]
    row[ARGV[i]] = ARGV[i + 1]
  end
  if changed then
    save_row('overlay', row, row.latest)
    remember('overlay', row)
  end
  return 'ok', row.maturity, row.visibility, row.successor
end)
