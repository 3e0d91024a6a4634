-- inspect: give the tip, and what the server that holds this registry says about itself.
-- KEYS   1 tip   2 change log
-- ARGV   1… INFO sections
-- Reply  {"ok", tip, text of each section}; a section that is denied is empty
--- @include read
check_keys()
read_clock()
local sections = {}
for i, section in ipairs(ARGV) do
  local info = redis.pcall('INFO', section)
  sections[i] = type(info) == 'string' and info or ''
end
return reply('ok', unpack(sections))
