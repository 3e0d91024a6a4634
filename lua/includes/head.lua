-- The start of every script: reads the head of the change log and Redis's clock.
-- KEYS   1 head (hash)   2 change log (stream)
-- Reply  always {status, "revision commit clock", …}; times are microseconds
local HEAD, LOG = KEYS[1], KEYS[2]
local FORMAT = '1'

local stored = redis.call('HMGET', HEAD, 'format', 'revision', 'commit', 'changedAt')
local revision, commit, changed_at = tonumber(stored[2]) or 0, stored[3] or '', tonumber(stored[4]) or 0
local time = redis.call('TIME')
local now = time[1] * 1000000 + time[2]

-- Lua's own conversion keeps only 14 digits.
local function digits(number)
  return string.format('%d', number)
end

local function reply(status, ...)
  return { status, string.format('%d %s %d', revision, commit, now), ... }
end

if stored[1] and stored[1] ~= FORMAT then return reply('unknown_format', stored[1]) end
