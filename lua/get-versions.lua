-- get-versions: read an app's row and its versions, at one moment.
-- KEYS   1 head   2 change log   3 rows   4 version records   5 version order
-- ARGV   1 app id   2 one version, or empty for all
-- Reply  {"ok", head} for an unknown app
--        | {"ok", head, row, lines}: one "… \0 version \0 write id" for each version, highest first
--- @include read
--- @include app-row
local id, only = ARGV[1], ARGV[2]
local sealed = redis.call('HGET', KEYS[3], id)
if not sealed or id == '~' then return reply('ok') end

local family = family_of(parse_row(sealed, id))
if only == '' then
  local members = redis.call('ZREVRANGEBYLEX', KEYS[5], '(' .. family .. '\255', '[' .. family)
  return reply('ok', sealed, table.concat(members, '\n'))
end

local record = redis.call('HGET', KEYS[4], family .. only)
if not record then return reply('ok', sealed, '') end
local _, release = parse_version_record(record, id)
return reply('ok', sealed, release.version .. '\0' .. release.write_id)
