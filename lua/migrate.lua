-- migrate: move a registry to format 2, which reads the records of format 1 as they are. Safe to repeat.
-- KEYS   1 tip   2 change log   3 results   4… the keys that format 2 adds
-- ARGV   1… the type of each of those
-- Reply  {"ok"}
--- @include tip
--- @include keys
--- @include replicas
tip = redis.call('GET', TIP)
if not parse_tip() or format == '2' then return reply('ok') end
count_replicas()
-- A delete comes first, so that a full server can be migrated, and then have data removed.
redis.call('ZREM', KEYS[3], '-')
for i = 4, #KEYS do
  if redis.call('EXISTS', KEYS[i]) == 0 then create_key(KEYS[i], ARGV[i - 3]) end
end
save_tip()
return reply('ok')
