-- Making a registry's keys. Needs includes/tip.
-- Keeps each key in existence: Cluster refuses a script with an absent key while its slot moves.
local PLACEHOLDER = '~'

local function create_key(key, kind)
  if kind == 'stream' then redis.call('XADD', key, 'MAXLEN', 0, '0-1', PLACEHOLDER, '')
  elseif kind == 'hash' then redis.call('HSET', key, PLACEHOLDER, '')
  else redis.call('ZADD', key, 0, PLACEHOLDER) end
end
