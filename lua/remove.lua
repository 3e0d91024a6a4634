-- remove: remove one version, or a whole app. Works on a full server.
-- KEYS   see includes/app-write
-- ARGV   3 app id   4 caller's scope key   5 who and why   6 version, or empty for all
-- Reply  {"ok", tip, versions removed, "1" if some wait for sweep.lua}
--        | {"unknown_app"} | {"forbidden"} | {"unknown_version"} | {"no_versions_remaining"}
-- Log    one "removed" record on "ok", with an empty row if the app is gone
-- Cost   an app is gone at once, however many versions it has; their space is freed in slices
--- @include app-content
--- @include app-history

local function remove_app(row)
  log_app_change('removed', row, '')
  redis.call('HDEL', ROWS, row.id)
  move(BY_NAME, row, row.latest.name_key, nil)
  move(BY_RECENCY, row, row.updated_at, nil)
  redis.call('ZADD', TO_SWEEP, 0, version_prefix(row))
  remember('removed', row)
  return 'ok', row.version_count, sweep()
end

-- The highest that is not withdrawn, or else the highest.
local function next_latest(row, leaving)
  local first, last = version_range(version_prefix(row))
  local best
  repeat
    local members = redis.call('ZREVRANGEBYLEX', VERSION_ORDER, last, first, 'LIMIT', 0, 20)
    for _, member in ipairs(members) do
      if member ~= leaving and (not best or is_withdrawn(best) and not is_withdrawn(member)) then best = member end
      last = '(' .. member
    end
  until #members == 0 or best and not is_withdrawn(best)
  return read_version(row, (parse_version_member(best or ''))) or fail_damaged('a version record of ' .. row.id)
end

local function remove_version(row, version)
  local header = read_version(row, version)
  if not header then return 'unknown_version' end
  if row.version_count == '1' then return 'no_versions_remaining' end

  local member = version_member(row, header)
  local latest = row.latest.version == version and next_latest(row, member) or row.latest
  row.version_count = digits(row.version_count - 1)
  save_row('removed', row, latest)
  delete_version(version_prefix(row), member)
  remember('removed', row, version)
  return 'ok', '1', sweep()
end

return write_app(function()
  local row, refusal = read_own_row()
  if not row then return refusal end
  allow_when_full()
  if ARGV[6] == '' then return remove_app(row) end
  return remove_version(row, ARGV[6])
end)
