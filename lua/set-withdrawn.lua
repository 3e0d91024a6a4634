-- set-withdrawn: take a version out of range picks, or put it back.
-- KEYS   see includes/app-write
-- ARGV   3 app id   4 caller's scope key   5 who and why   6 version   7 "1" to withdraw
-- Reply  {"ok"} | {"unknown_app"} | {"forbidden"} | {"unknown_version"} | {"is_latest"}
-- Log    one "withdrawn" record if the version changed
--- @include app-history
return write_app(function()
  local row, refusal = read_own_row()
  if not row then return refusal end
  local header, withdrawn = read_version(row, ARGV[6]), ARGV[7] == '1'
  if not header then return 'unknown_version' end
  if is_marked_withdrawn(header) == withdrawn then return 'ok' end
  if header.version == row.latest.version then return 'is_latest' end

  save_row('withdrawn', row, row.latest)
  mark_withdrawn(row, header, withdrawn)
  remember(withdrawn and 'withdrawn' or 'restored', row, nil, header.version)
  return 'ok'
end)
