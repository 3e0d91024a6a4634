-- set-latest: point `latest` at a stored version.
-- KEYS   see includes/app-write
-- ARGV   3 app id   4 caller's scope key   5 version
-- Reply  {"ok"} | {"unknown_app"} | {"forbidden"} | {"unknown_version"}
-- Log    one "latest" record if the pointer moved
--- @include app-write
return write_app(function()
  local row, refusal = read_own_row()
  if not row then return refusal end
  if row.latest.version == ARGV[5] then return 'ok' end

  local record = redis.call('HGET', VERSIONS, version_field(version_prefix(row), ARGV[5]))
  if not record then return 'unknown_version' end
  local _, header = parse_version_record(record, id, ARGV[5])
  save_row('latest', row, header)
  return 'ok'
end)
