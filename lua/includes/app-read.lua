-- What the app registry's reads share.
-- KEYS   1 tip   2 change log   3 rows (hash)   4 version order, 5 version prefixes to sweep (sorted sets)
--- @include read
--- @include app-format
local ROWS, VERSION_ORDER, TO_SWEEP = KEYS[3], KEYS[4], KEYS[5]

-- For an id without a row: false if the app is unknown, and an unreadable record if its row is lost.
local function absent_row(id)
  check_keys()
  return has_versions(id, VERSION_ORDER, TO_SWEEP) and ''
end
