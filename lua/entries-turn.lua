-- entries-turn: join the line of writers, keep a place in it, or leave it. The first in line gets the turn.
-- KEYS   1 tip   2 change log   3 records (hash)
-- ARGV   1 the turn's id   2 milliseconds to keep the place or the turn; 0 leaves
--        3 milliseconds to pause for each writer ahead
-- Reply  {"ok", milliseconds to pause before asking again}; 0 once the turn has begun
-- Log    nothing: a turn changes no answer
-- Cost   grows with the length of the line
--- @include read
--- @include entries-turns
local RECORDS = KEYS[3]
local MAX_PAUSE_MS = 1000

-- Only a change begins a registry, and an older format is only read.
if not tip or format ~= '2' then return reply('ok', 0) end
check_keys()
read_clock()

local line, mine = read_line(RECORDS), 1
while line[mine] and line[mine][1] ~= ARGV[1] do mine = mine + 1 end
local pause_ms = math.min((mine - 1) * ARGV[3], MAX_PAUSE_MS)
if ARGV[2] == '0' then table.remove(line, mine)
else line[mine] = { ARGV[1], digits(now + (pause_ms + ARGV[2]) * 1000), mine == 1 and '1' or '0' } end
-- A full server lets a script through once its first write is a delete.
redis.call('HDEL', RECORDS, 'turns')
save_line(RECORDS, line)
return reply('ok', pause_ms)
