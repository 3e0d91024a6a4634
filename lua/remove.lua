-- remove: remove one version, or a whole app. Works on a full server.
-- KEYS   see includes/app-write
-- ARGV   3 app id   4 caller's scope key   5 version, or empty for all
-- Reply  {"ok", tip, versions removed, "1" if some wait for sweep.lua}
--        | {"unknown_app"} | {"forbidden"} | {"unknown_version"} | {"no_versions_remaining"}
-- Log    one "removed" record on "ok", with an empty row if the app is gone
-- Cost   an app is gone at once, however many versions it has; their space is freed in slices
--- @include app-sweep

local function remove_app(row)
  log_app_change('removed', row, '')
  redis.call('HDEL', ROWS, id)
  move(BY_NAME, row, row.latest.name_key, nil)
  move(BY_RECENCY, row, row.updated_at, nil)
  redis.call('ZADD', TO_SWEEP, 0, version_prefix(row))
  return 'ok', row.version_count, sweep()
end

local function highest_header_but(prefix, member)
  local first, last = version_range(prefix)
  local top = redis.call('ZREVRANGEBYLEX', VERSION_ORDER, last, first, 'LIMIT', 0, 2)
  local version = parse_version_member(top[top[1] == member and 2 or 1] or '')
  local _, header = parse_version_record(redis.call('HGET', VERSIONS, version_field(prefix, version)), id, version)
  return header
end

local function remove_version(row, version)
  local prefix = version_prefix(row)
  local record = redis.call('HGET', VERSIONS, version_field(prefix, version))
  if not record then return 'unknown_version' end
  if row.version_count == '1' then return 'no_versions_remaining' end

  local _, header = parse_version_record(record, id, version)
  local member = version_member(row, header)
  local latest = row.latest.version == version and highest_header_but(prefix, member) or row.latest
  row.version_count = digits(row.version_count - 1)
  save_row('removed', row, latest)
  delete_version(prefix, member)
  return 'ok', '1', sweep()
end

return write_app(function()
  local row, refusal = read_own_row()
  if not row then return refusal end
  allow_when_full()
  if ARGV[5] == '' then return remove_app(row) end
  return remove_version(row, ARGV[5])
end)
