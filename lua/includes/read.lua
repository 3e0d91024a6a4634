-- The start of the scripts that read, or write only what may be repeated or lost. It refuses to answer from a
-- Redis replica, which may lag.
--- @include tip

-- GETEX with no option changes nothing, yet a replica refuses it: the role comes free, and without INFO.
tip = redis.pcall('GETEX', TIP)
if type(tip) == 'table' then
  local info = tip.err:find('READONLY', 1, true) and 'role:slave' or redis.pcall('INFO', 'replication')
  if type(info) == 'string' and info:find('role:slave', 1, true) then
    return redis.error_reply('READONLY This server is a replica.')
  end
  tip = redis.call('GET', TIP)
end
if not parse_tip() then return reply('other_format') end

-- A lost key would pass for missing data.
local function check_keys()
  if redis.call('EXISTS', unpack(KEYS)) ~= (tip and #KEYS or 0) then fail_damaged('one of its keys') end
end
if not tip then check_keys() end
