-- mend-keys: give a registry each key that it lacks, and make every store accept it. Safe to repeat.
-- KEYS   1 tip   2 change log   3… the other keys
-- ARGV   1… the type of each key   then "begin", for a registry that the stores of a lost one do not accept yet
-- Reply  {"ok"}
-- Log    it starts anew if the tip is lost, so that every mirror is rebuilt
--- @include tip
--- @include keys
--- @include replicas
read_clock()
tip = redis.call('TYPE', TIP).ok == 'string' and redis.call('GET', TIP)
local has_tip = tip and parse_tip()
if format ~= '2' then return reply('other_format') end
count_replicas()
if not has_tip then
  last_changed_at = now
  if redis.call('EXISTS', unpack(KEYS, 2)) > 0 then
    revision, hash = 1, redis.sha1hex(digits(now)):sub(1, 16)
    redis.call('DEL', LOG)
  end
end
for i = 2, #KEYS do
  local kind = redis.call('TYPE', KEYS[i]).ok
  if kind ~= ARGV[i] then
    if kind ~= 'none' then redis.call('DEL', KEYS[i]) end
    create_key(KEYS[i], ARGV[i])
  end
end
begun_at = ARGV[#ARGV] == 'begin' and now or 0
save_tip()
return reply('ok')
