-- set-latest: point `latest` at a stored version.
-- KEYS   see includes/app-write
-- ARGV   3 app id   4 caller's scope key   5 who and why   6 version
-- Reply  {"ok"} | {"unknown_app"} | {"forbidden"} | {"unknown_version"}
-- Log    one "latest" record if the pointer moved
--- @include app-history
return write_app(function()
  local row, refusal = read_own_row()
  if not row then return refusal end
  local from = row.latest.version
  if from == ARGV[6] then return 'ok' end

  local header = read_version(row, ARGV[6])
  if not header then return 'unknown_version' end
  save_row('latest', row, header)
  remember('latest', row, from, header.version)
  return 'ok'
end)
