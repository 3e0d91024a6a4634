-- Counting Redis replicas. Needs includes/tip.
local LIVE_WITHIN_S = 3

-- Gives how many have acknowledged lately, or false where a script may not call INFO. It raises `replicas`.
local function count_replicas()
  local info = redis.pcall('INFO', 'replication')
  if type(info) ~= 'string' or not info:find('connected_slaves:', 1, true) then return false end
  -- With `replica-read-only no`, nothing else gives a Redis replica away.
  if info:find('role:slave', 1, true) then error('READONLY This server is a replica.', 0) end
  -- A tool such as `redis-cli --rdb` is listed too, with no port, and stays at offset 0. So does a Redis
  -- replica that joined before the stream's first byte.
  local from_start = info:find('repl_backlog_first_byte_offset:1\r', 1, true)
  local live = 0
  for port, offset, lag in info:gmatch('port=(%d+),state=online,offset=(%d+),lag=(%d+)') do
    if offset ~= '0' or (from_start and port ~= '0') then
      if lag + 0 < LIVE_WITHIN_S then live = live + 1 end
      replicas = math.max(replicas, live, 1)
    end
  end
  return live
end
