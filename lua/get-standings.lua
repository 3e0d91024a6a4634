-- get-standings: read some apps with their versions, and all that have changed since a point, at one moment.
-- KEYS   see includes/app-read
-- ARGV   1 revision, or empty for no point   2 its hash   3… app ids
-- Reply  {"ok", tip, {id, row, lines} of each, as get-versions gives them} | {"diverged"}
--- @include app-read
check_keys()
local ids = { unpack(ARGV, 3) }
if ARGV[1] ~= '' and ARGV[2] ~= hash then
  local records = redis.call('XRANGE', LOG, digits(ARGV[1] + 1), '+')
  if not records[1] or records[1][2][2] ~= ARGV[2] then return reply('diverged') end
  for _, record in ipairs(records) do table.insert(ids, record[2][8]) end
end

local apps, met = {}, {}
for _, id in ipairs(ids) do
  if not met[id] then
    met[id] = true
    local record, row = read_row(id)
    table.insert(apps, { id, record, row and all_versions(row) })
  end
end
return reply('ok', apps)
