-- migrate: move a registry to format 2, which reads the records of format 1 as they are. Safe to repeat.
-- KEYS   1 tip   2 change log   3 results
-- Reply  {"ok"}
--- @include tip
--- @include replicas
tip = redis.call('GET', TIP)
if not parse_tip() or format == '2' then return reply('ok') end
count_replicas()
-- A delete comes first, so that a full server can be migrated, and then have data removed.
redis.call('ZREM', KEYS[3], '-')
save_tip()
return reply('ok')
