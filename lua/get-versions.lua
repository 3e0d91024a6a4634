-- get-versions: read an app's row and its versions, at one moment.
-- KEYS   see includes/app-read   5 version records   6 version order
-- ARGV   1 app id   2 one version, or empty for all
-- Reply  {"ok", head} for an unknown app | {"ok", head, row} for an unknown version
--        | {"ok", head, row, lines}: one "… \0 version \0 write id" for each version, highest first
--- @include app-read
--- @include app-row
local id, only = ARGV[1], ARGV[2]
check_keys()
local sealed = redis.call('HGET', ROWS, id)
if not sealed then
  count_apps()
  return reply('ok')
end

local family = family_of(parse_row(sealed, id))
if only == '' then
  local members = redis.call('ZREVRANGEBYLEX', KEYS[6], '(' .. family .. '\255', '[' .. family)
  return reply('ok', sealed, table.concat(members, '\n'))
end

local record = redis.call('HGET', KEYS[5], family .. only)
if not record then return reply('ok', sealed) end
local _, release = parse_version_record(record, id, only)
return reply('ok', sealed, release.version .. '\0' .. release.write_id)
