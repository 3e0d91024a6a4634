-- The members of the app registry's sorted sets. src/redis/format/members.ts states the same for TypeScript.
local UNSCOPED = '\2'

-- An order holds each app twice: in its owner's range, and in the unscoped one.
local function order_members(row, sort_key)
  local tail = '\0' .. sort_key .. '\0' .. row.id
  return row.scope .. tail, UNSCOPED .. tail
end

-- Bounds for ZRANGEBYLEX. The first, followed by a sort key, is a bound within the range.
local function order_range(scope)
  return '(' .. scope .. '\0', '(' .. scope .. '\1'
end

local function id_of_order_member(member, scope)
  return member:sub((member:find('\0', #scope + 2, true) or 0) + 1)
end

-- Starts the fields and members of an app's versions. It differs each time that an id is registered anew, so
-- versions that still wait to be swept never mix with new ones.
local function version_prefix(row)
  return row.id .. '\0' .. row.registered_at .. '\0'
end

local function version_field(prefix, version)
  return prefix .. version
end

local function version_member(row, header)
  -- Of equal precedence, the one stored last sorts highest.
  local marks = header.marks == '' and '' or '~' .. header.marks .. '\0'
  return version_prefix(row) .. header.precedence .. '\0' .. marks .. header.version .. '\0' .. header.write_id
end

-- Gives the version and the write id.
local function parse_version_member(member)
  local version, write_id = member:match('(%Z*)%z(%Z*)$')
  return version or '', write_id or ''
end

-- Bounds for ZRANGEBYLEX.
local function version_range(prefix)
  return '[' .. prefix, '(' .. prefix .. '\255'
end

local function is_withdrawn(member)
  return member:find('%z~%d*!%z') ~= nil
end

-- Tells an app that has lost its row from an unknown one.
local function has_versions(id, version_order, to_sweep)
  local newest = redis.call('ZREVRANGEBYLEX', version_order, '(' .. id .. '\1', '[' .. id .. '\0', 'LIMIT', 0, 1)[1]
  local prefix = newest and newest:match('^%Z*%z%Z*%z')
  return prefix ~= nil and #redis.call('ZRANGEBYLEX', to_sweep, '[' .. prefix, '[' .. prefix) == 0
end
