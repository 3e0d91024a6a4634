-- inspect: give the tip and the clock.
-- KEYS   1 tip   2 change log
-- Reply  {"ok"}
--- @include read
check_keys()
read_clock()
return reply('ok')
