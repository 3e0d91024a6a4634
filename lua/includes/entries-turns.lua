-- The line of writers that wait for a turn at the entry head. Needs includes/tip, and the clock read.
-- It is the field "turns" of the records hash: for each writer its id, when its place expires, and 1 once it is
-- first and knows so. No commit's safety rests on it, so whatever cannot be read is dropped.
local MAX_PLACE_US = 120 * 1000000

local function read_line(records)
  local line = {}
  for id, expires_at, has_turn in (redis.call('HGET', records, 'turns') or ''):gmatch('(%S+) (%d+) ([01]);') do
    -- A place too far ahead was taken on another clock.
    local left = expires_at - now
    if left > 0 and left <= MAX_PLACE_US then line[#line + 1] = { id, expires_at, has_turn } end
  end
  return line
end

local function save_line(records, line)
  if #line == 0 then return redis.call('HDEL', records, 'turns') end
  local places = {}
  for i, place in ipairs(line) do places[i] = table.concat(place, ' ') end
  redis.call('HSET', records, 'turns', table.concat(places, ';') .. ';')
end
