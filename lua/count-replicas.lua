-- count-replicas: count the Redis replicas, and raise the registry's count if this user may.
-- KEYS   1 tip   2 change log
-- Reply  {"ok", tip, live Redis replicas or null}
--- @include read
--- @include replicas
read_clock()
local stored = replicas
local live = count_replicas()
if tip and format == '2' and replicas > stored then redis.pcall('SET', TIP, format_tip()) end
return reply('ok', live)
