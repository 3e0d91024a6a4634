-- Deleting versions with their bodies and code.
--- @include app-write
local SWEPT_AT_ONCE = 50

local function delete_version(prefix, member)
  local version, write_id = parse_version_member(member)
  redis.call('ZREM', VERSION_ORDER, member)
  redis.call('HDEL', VERSIONS, version_field(prefix, version))
  redis.call('HDEL', BODIES, write_id)
  redis.call('HDEL', CODE, write_id)
end

local function next_to_sweep()
  return redis.call('ZRANGEBYLEX', TO_SWEEP, '-', '(' .. PLACEHOLDER, 'LIMIT', 0, 1)[1]
end

-- Deletes a slice of the versions of removed apps. Gives '1' while more remain, else ''.
local function sweep()
  local prefix = next_to_sweep()
  if not prefix then return '' end
  local first, last = version_range(prefix)
  local members = redis.call('ZRANGEBYLEX', VERSION_ORDER, first, last, 'LIMIT', 0, SWEPT_AT_ONCE)
  for _, member in ipairs(members) do delete_version(prefix, member) end
  if #members < SWEPT_AT_ONCE then redis.call('ZREM', TO_SWEEP, prefix) end
  return next_to_sweep() and '1' or ''
end
