-- The start of every script: the tip of the change log, and the form of a reply.
-- KEYS   1 tip (string)   2 change log (stream)
-- Reply  always {status, tip, Redis's clock if the script has read it, …}; times are microseconds
local TIP, LOG = KEYS[1], KEYS[2]
local tip, now = false, 0
-- What `tip` says. src/redis/format/log.ts explains each.
local format, revision, hash, last_changed_at, begun_at, replicas, short_since, released_at = '2', 0, '', 0, 0, 0, 0, 0

-- Lua's own conversion keeps only 14 digits.
local function digits(number)
  return string.format('%d', number)
end

local function read_clock()
  local time = redis.call('TIME')
  now = time[1] * 1000000 + time[2]
end

local function reply(status, ...)
  return { status, tip, now, ... }
end

-- A string, because Redis 6.2 cannot report an error that is a table.
local function fail_damaged(what)
  error('DAMAGED ' .. what, 0)
end

-- Gives false for a newer format, for damage, and for the marker of a vanished registry.
local function parse_tip()
  if not tip then return true end
  local whole = tip:sub(1, 1) == '1' and tip .. ' 0 0 0 0' or tip
  local f, r, h, c, b, n, s, a = whole:match('^([12]) (%d+) (%x*) (%d+) (%d+) (%d+) (%d+) (%d+)$')
  if not f then return false end
  format, revision, hash, last_changed_at, begun_at, replicas, short_since, released_at =
    f, r + 0, h, c + 0, b + 0, n + 0, s + 0, a + 0
  return true
end

local function format_tip()
  return string.format('2 %d %s %d %d %d %d %d',
    revision, hash, last_changed_at, begun_at, replicas, short_since, released_at)
end

local function save_tip()
  tip = format_tip()
  redis.call('SET', TIP, tip)
end
