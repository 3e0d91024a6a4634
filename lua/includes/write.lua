-- The frame of every script that writes: runs it at most once, and not after its deadline.
-- KEYS   3 results of recent operations (sorted set)   4… the registry's own keys
-- ARGV   1 operation id   2 deadline on Redis's clock, 16 digits
-- Every check comes before the first write: Redis does not undo a script that fails midway.
--- @include tip
tip = redis.call('GET', TIP)
local revision, hash, last_changed_at = parse_tip()
if not revision then return reply('unknown_format') end
read_clock()

local RESULTS = KEYS[3]
local operation, deadline = ARGV[1], ARGV[2]
local LOG_LENGTH, PRUNED_AT_ONCE = 10000, 100
-- Keeps each key in existence: Cluster refuses a script with an absent key while its slot moves.
local PLACEHOLDER = '~'

-- Strictly after the last change, even if the clock went back.
local changed_at = math.max(now, last_changed_at + 1)

local function save_tip()
  tip = format_tip(revision, hash, changed_at)
  redis.call('SET', TIP, tip)
end

-- Appends one record and moves the tip. Call it before changing data: it allocates, so a full server
-- refuses the script here, whole. The hash covers all history, so equal hashes mean equal states.
local function log_change(...)
  local previous = hash
  revision, hash = revision + 1, redis.sha1hex(previous .. operation .. digits(changed_at)):sub(1, 16)
  redis.call('XADD', LOG, 'MAXLEN', '~', LOG_LENGTH, digits(revision) .. '-0',
    'previous', previous, 'commit', hash, ...)
  save_tip()
end

-- A full server lets a script through once its first write is a delete.
local function allow_when_full()
  redis.call('ZREM', RESULTS, '-')
end

local function create_keys(types)
  save_tip()
  redis.call('XADD', LOG, 'MAXLEN', 0, '0-1', PLACEHOLDER, '')
  for i = 3, #KEYS do
    if types[i] == 'hash' then redis.call('HSET', KEYS[i], PLACEHOLDER, '')
    else redis.call('ZADD', KEYS[i], 0, PLACEHOLDER) end
  end
end

local function remember(result)
  local expired = redis.call('ZLEXCOUNT', RESULTS, '-', '(' .. digits(now))
  if expired > 0 then redis.call('ZREMRANGEBYRANK', RESULTS, 0, math.min(expired, PRUNED_AT_ONCE) - 1) end
  redis.call('ZADD', RESULTS, 0, result)
end

-- `own_types` gives 'hash' or 'zset' for each of KEYS[4…]. `decide` returns a status and strings.
local function write_once(own_types, decide)
  local types = { 'string', 'stream', 'zset', unpack(own_types) }
  for i, key in ipairs(KEYS) do
    if redis.call('TYPE', key).ok ~= (tip and types[i] or 'none') then
      fail_damaged('the key ' .. (tip and key or TIP))
    end
  end

  local prefix = deadline .. operation .. ' '
  local earlier = redis.call('ZRANGEBYLEX', RESULTS, '[' .. prefix, '(' .. prefix .. '\255', 'LIMIT', 0, 1)[1]
  if earlier then
    -- Written again, so that a WAIT on this connection covers the first run.
    redis.call('ZREM', RESULTS, earlier)
    remember(earlier)
    return reply(unpack(cmsgpack.unpack(earlier:sub(#prefix + 1))))
  end
  if now > tonumber(deadline) then return reply('expired') end

  if not tip then create_keys(types) end
  local result = { decide() }
  -- Refusals are kept too: a delayed first attempt must not succeed after its repeat was refused.
  allow_when_full()
  remember(prefix .. cmsgpack.pack(result))
  return reply(unpack(result))
end
