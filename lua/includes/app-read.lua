-- What the app registry's reads share.
-- KEYS   1 tip   2 change log   3 rows (hash)   4 version order, 5 version prefixes to sweep (sorted sets)
--- @include read
--- @include app-format
--- @include app-members
local ROWS, VERSION_ORDER, TO_SWEEP = KEYS[3], KEYS[4], KEYS[5]

-- For an id without a row: false if the app is unknown, and an unreadable record if its row is lost.
local function absent_row(id)
  check_keys()
  return has_versions(id, VERSION_ORDER, TO_SWEEP) and ''
end

-- Gives the row as `absent_row` does, or empty if it is damaged; and the row parsed, if it is sound.
local function read_row(id)
  local record = redis.call('HGET', ROWS, id)
  if not record then return absent_row(id) end
  local is_sound, row = pcall(parse_row, record, id)
  if is_sound then return record, row end
  return ''
end

-- Lines of members, highest first.
local function all_versions(row)
  local first, last = version_range(version_prefix(row))
  return table.concat(redis.call('ZREVRANGEBYLEX', VERSION_ORDER, last, first), '\n')
end
