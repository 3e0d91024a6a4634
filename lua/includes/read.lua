-- The start of every script that only reads. It refuses to answer from a Redis replica, which may lag,
-- and from a registry that has lost a key, which would look like missing apps.
--- @include head

-- Deleting a field that never exists is the cheapest way to learn the role, and needs no INFO.
local function is_replica()
  local attempt = redis.pcall('HDEL', HEAD, '-')
  if type(attempt) == 'number' then return false end
  if attempt.err:find('READONLY', 1, true) then return true end
  local info = redis.pcall('INFO', 'replication')
  return type(info) == 'string' and info:find('role:slave', 1, true) ~= nil
end

if is_replica() then return redis.error_reply('READONLY This server is a replica.') end
if redis.call('EXISTS', unpack(KEYS)) ~= (stored[1] and #KEYS or 0) then
  return reply('damaged', 'one of its keys is missing')
end
