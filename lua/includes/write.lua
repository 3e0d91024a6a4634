-- The frame of the writes that must not be repeated: runs each at most once, not after its deadline, and not
-- while too few Redis replicas are there.
-- KEYS   3 results of recent operations (sorted set)   4… the registry's own keys
-- ARGV   1 operation id   2 the terms below, between spaces; all but the first may be empty
-- Reply  {status, tip, clock, live Redis replicas or null, the last log record or null, …}
-- Every check comes before the first write: Redis does not undo a script that fails midway.
--- @include tip
--- @include keys
--- @include replicas
tip = redis.call('GET', TIP)
if not parse_tip() or format ~= '2' then return reply('other_format') end
read_clock()

local RESULTS = KEYS[3]
local operation = ARGV[1]
local deadline, -- on Redis's clock, 16 digits
  known_begun_at, -- of the registry that the store has seen
  min_replicas, -- in place of the registry's own count
  confirmed, -- what WAIT said after an earlier send; for a first change, what the store has met
  lasting_since -- a shortage that has lasted long enough for the count to fall
  = ARGV[2]:match('^(%d+) (%d*) (%d*) (%d*) (%d*)$')
local LOG_LENGTH, PRUNED_AT_ONCE = 10000, 100
local types, logged = nil, false
-- Set by a write that logs several records, which followers then apply together.
local records_due = 1

-- Strictly after the last change, even if the clock went back.
local changed_at = math.max(now, last_changed_at + 1)

-- Only a change begins a registry. One that a refusal began could pass for the end of a loss.
local function begin_registry()
  begun_at, last_changed_at = changed_at, changed_at
  save_tip()
  for i = 2, #KEYS do create_key(KEYS[i], types[i]) end
end

-- Appends one record. Call it before changing data: it allocates, so a full server
-- refuses the script here, whole. The hash covers all history, so equal hashes mean equal states.
local function log_change(...)
  if not tip then begin_registry() end
  local previous = hash
  revision, last_changed_at = revision + 1, changed_at
  hash = redis.sha1hex(previous .. operation .. digits(changed_at)):sub(1, 16)
  logged = { digits(revision) .. '-0', { 'previous', previous, 'commit', hash, ... } }
  records_due = records_due - 1
  if records_due > 0 then logged[2][1] = 'continued' end
  redis.call('XADD', LOG, 'MAXLEN', '~', LOG_LENGTH, logged[1], unpack(logged[2]))
end

-- A full server lets a script through once its first write is a delete.
local function allow_when_full()
  redis.call('ZREM', RESULTS, '-')
end

local function follow_replicas(live)
  replicas = math.max(replicas, live)
  if tonumber(lasting_since) == short_since then replicas = math.min(replicas, math.max(live, 1)) end
  short_since = live >= replicas and 0 or short_since > 0 and short_since or now
end

-- Stores the tip, and `result` if it is given.
local function finish(result)
  if not tip then return end
  allow_when_full()
  if tip ~= format_tip() then save_tip() end
  if not result then return end
  local expired = redis.call('ZLEXCOUNT', RESULTS, '-', '(' .. digits(now))
  if expired > 0 then redis.call('ZREMRANGEBYRANK', RESULTS, 0, math.min(expired, PRUNED_AT_ONCE) - 1) end
  redis.call('ZADD', RESULTS, 0, result)
end

-- `own_types` gives 'hash' or 'zset' for each of KEYS[4…]. `decide` returns a status and strings.
local function write_once(own_types, decide)
  types = { 'string', 'stream', 'zset', unpack(own_types) }
  for i, key in ipairs(KEYS) do
    if redis.call('TYPE', key).ok ~= (tip and types[i] or 'none') then
      fail_damaged('the key ' .. (tip and key or TIP))
    end
  end
  if known_begun_at ~= '' and not (tip and known_begun_at + 0 == begun_at) then return reply('other_registry') end
  if not tip then replicas = tonumber(confirmed) or 0 end
  local live = count_replicas()
  if live or confirmed ~= '' then follow_replicas(live or confirmed + 0) end
  local function answer(status, ...) return reply(status, live, logged, ...) end

  local prefix = deadline .. operation .. ' '
  local earlier = redis.call('ZRANGEBYLEX', RESULTS, '[' .. prefix, '(' .. prefix .. '\255', 'LIMIT', 0, 1)[1]
  if earlier then
    -- Written again, so that a WAIT on this connection covers the first run.
    redis.call('ZREM', RESULTS, earlier)
    finish(earlier)
    return answer(unpack(cmsgpack.unpack(earlier:sub(#prefix + 1))))
  end
  if now > tonumber(deadline) then return answer('expired') end
  local needed = tonumber(min_replicas) or replicas
  if live and live < needed then
    finish()
    return answer('too_few', digits(needed))
  end

  local result = { decide() }
  -- Refusals are kept too: a delayed first attempt must not succeed after its repeat was refused.
  finish(prefix .. cmsgpack.pack(result))
  return answer(unpack(result))
end
