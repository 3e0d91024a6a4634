-- What the app registry's reads share.
-- KEYS   1 tip   2 change log   3 rows (hash)   4 an order (sorted set)
--- @include read
--- @include app-format
local ROWS, ORDER = KEYS[3], KEYS[4]

-- Fails if a row or a member has been lost, which would otherwise pass for an unknown app.
-- Each key also holds a placeholder, and an order holds each app twice.
local function count_apps()
  check_keys()
  if not tip then return 0 end
  local apps = redis.call('HLEN', ROWS) - 1
  if redis.call('ZCARD', ORDER) ~= 2 * apps + 1 then fail_damaged('a row or its place in ' .. ORDER) end
  return apps
end
