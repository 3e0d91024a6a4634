-- The start of every script: the tip of the change log, and the form of a reply.
-- KEYS   1 tip (string "format revision hash changed-at")   2 change log (stream)
-- Reply  always {status, tip, Redis's clock if the script has read it, …}; times are microseconds
local TIP, LOG = KEYS[1], KEYS[2]
local FORMAT = '1'
local tip, now = false, 0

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

-- Gives the revision, the hash and the time of the last change; nothing for another format.
local function parse_tip()
  if not tip then return 0, '', 0 end
  local format, revision, hash, changed_at = tip:match('^(%d+) (%d+) (%x*) (%d+)$')
  if format == FORMAT then return tonumber(revision), hash, tonumber(changed_at) end
end

local function format_tip(revision, hash, changed_at)
  return table.concat({ FORMAT, digits(revision), hash, digits(changed_at) }, ' ')
end
