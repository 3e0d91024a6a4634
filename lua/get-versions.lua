-- get-versions: read an app's row and its versions, at one moment.
-- KEYS   see includes/app-read   5 version records   6 version order
-- ARGV   1 app id   2 one version, or empty for all
-- Reply  {"ok", tip} for an unknown app | {"ok", tip, row} for an unknown version
--        | {"ok", tip, row, lines}: the versions' members of the version order, highest first
--- @include app-read
local id, only = ARGV[1], ARGV[2]
check_keys()
local record = redis.call('HGET', ROWS, id)
if not record then
  count_apps()
  return reply('ok')
end

local row = parse_row(record, id)
if only == '' then
  local first, last = version_range(version_prefix(row))
  return reply('ok', record, table.concat(redis.call('ZREVRANGEBYLEX', KEYS[6], last, first), '\n'))
end

local version_record = redis.call('HGET', KEYS[5], version_field(version_prefix(row), only))
if not version_record then return reply('ok', record) end
local _, header = parse_version_record(version_record, id, only)
return reply('ok', record, version_member(row, header))
