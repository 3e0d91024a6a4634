-- What the app registry's writes share.
-- KEYS   4 rows (hash)   5 by name, 6 by recency (sorted sets)   7 version records (hash)
--        8 version order (sorted set)   9 bodies, 10 code (hashes)   11 version prefixes to sweep (sorted set)
-- ARGV   3 app id   4 scope key of the owner or caller
-- Reply  any of them may be {"damaged"}
--- @include write
--- @include app-format
local ROWS, BY_NAME, BY_RECENCY, VERSIONS, VERSION_ORDER, BODIES, CODE, TO_SWEEP = unpack(KEYS, 4)
local id, scope = ARGV[3], ARGV[4]

local function read_row()
  local record = redis.call('HGET', ROWS, id)
  return (record or has_versions(id, VERSION_ORDER, TO_SWEEP)) and parse_row(record, id)
end

-- Gives the row if the caller may change it, else nil and the refusal.
local function read_own_row()
  local row = read_row()
  if not row then return nil, 'unknown_app' end
  if scope == UNSCOPED or scope == row.scope then return row end
  local in_scope = row.scope == '' or row.scope == scope:match('^[^\1]*')
  return nil, in_scope and 'forbidden' or 'unknown_app'
end

local function move(order, row, old_key, new_key)
  if old_key == new_key then return end
  if old_key then redis.call('ZREM', order, order_members(row, old_key)) end
  if new_key then
    local own, unscoped = order_members(row, new_key)
    redis.call('ZADD', order, 0, own, 0, unscoped)
  end
end

local function log_app_change(change, row, record)
  log_change('type', change, 'id', id, 'scope', row.scope, 'at', digits(changed_at), 'row', record)
end

-- Logs the change, stores the row with the header `latest`, and moves it in both orders.
local function save_row(change, row, latest)
  local old_name_key, old_updated_at = row.latest and row.latest.name_key, row.updated_at
  row.latest, row.updated_at = latest, digits(changed_at)
  local record = format_row(row)
  log_app_change(change, row, record)
  redis.call('HSET', ROWS, id, record)
  move(BY_NAME, row, old_name_key, latest.name_key)
  move(BY_RECENCY, row, old_updated_at, row.updated_at)
end

-- As `write_once`. Damage to one app's records, which is found before anything is written, is a refusal.
local function write_app(decide)
  return write_once({ 'hash', 'zset', 'zset', 'hash', 'zset', 'hash', 'hash', 'zset' }, function()
    local result = { pcall(decide) }
    if result[1] then return unpack(result, 2) end
    if type(result[2]) == 'string' and result[2]:find('^DAMAGED ') then return 'damaged' end
    error(result[2], 0)
  end)
end
