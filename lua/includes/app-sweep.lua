-- Deleting versions with their bodies and code.
--- @include app-write
local SWEPT_AT_ONCE = 50

local function version_of(member)
  return member:match('(%Z*)%z(%Z*)$')
end

local function delete_version(family, member)
  local version, write_id = version_of(member)
  redis.call('ZREM', VERSION_ORDER, member)
  redis.call('HDEL', VERSIONS, family .. (version or ''))
  redis.call('HDEL', BODIES, write_id or '')
  redis.call('HDEL', CODE, write_id or '')
end

local function next_to_sweep()
  return redis.call('ZRANGEBYLEX', TO_SWEEP, '-', '(' .. PLACEHOLDER, 'LIMIT', 0, 1)[1]
end

-- Deletes a slice of the versions of removed apps. Gives '1' while more remain, else ''.
local function sweep()
  local family = next_to_sweep()
  if not family then return '' end
  local members =
    redis.call('ZRANGEBYLEX', VERSION_ORDER, '[' .. family, '(' .. family .. '\255', 'LIMIT', 0, SWEPT_AT_ONCE)
  for _, member in ipairs(members) do delete_version(family, member) end
  if #members < SWEPT_AT_ONCE then redis.call('ZREM', TO_SWEEP, family) end
  return next_to_sweep() and '1' or ''
end
