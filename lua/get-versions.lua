-- get-versions: read an app's row and its versions, at one moment.
-- KEYS   see includes/app-read   6 version records
-- ARGV   1 app id   2 one version, or empty for all
-- Reply  {"ok", tip, null} for an unknown app | {"ok", tip, row} for an unknown version
--        | {"ok", tip, row, lines}: the versions' members of the version order, highest first
--        A record that is damaged gives an empty row.
--- @include app-read
local id, only = ARGV[1], ARGV[2]
check_keys()
local record, row = read_row(id)
if not row then return reply('ok', record) end
if only == '' then return reply('ok', record, all_versions(row)) end

-- The whole list will do for a version whose record is damaged.
local version_record = redis.call('HGET', KEYS[6], version_field(version_prefix(row), only))
local is_stored, header = pcall(parse_version_record, version_record, id, only)
return reply('ok', record, is_stored and version_member(row, header))
