-- What the app registry's writes share.
-- KEYS   4 rows (hash)   5 by name, 6 by recency (sorted sets)   7 version records (hash)
--        8 version order (sorted set)   9 bodies, 10 code (hashes)   11 version prefixes to sweep (sorted set)
--        12 icons, 13 releases (hashes)   14 history (sorted set)
-- ARGV   3 app id   4 scope key of the owner or caller   5 who and why, as one line
-- Reply  any of them may be {"damaged", tip, app id}
--- @include write
--- @include app-format
--- @include app-members
local ROWS, BY_NAME, BY_RECENCY, VERSIONS, VERSION_ORDER, BODIES, CODE, TO_SWEEP, ICONS, RELEASES, HISTORY = unpack(KEYS, 4)
local examined_id, scope, attribution = ARGV[3], ARGV[4], ARGV[5]

local function read_row(id)
  local record = redis.call('HGET', ROWS, id)
  return (record or has_versions(id, VERSION_ORDER, TO_SWEEP)) and parse_row(record, id)
end

local function new_row(id, owner)
  return {
    id = id, scope = owner, registered_at = digits(changed_at), version_count = 0, retired = '', adoption = '',
    maturity = '', visibility = '', successor = '',
  }
end

-- Gives the row if the caller may change it, else nil and the refusal.
local function read_own_row()
  local row = read_row(ARGV[3])
  if not row then return nil, 'unknown_app' end
  if scope == UNSCOPED or scope == row.scope then return row end
  local in_scope = row.scope == '' or row.scope == scope:match('^[^\1]*')
  return nil, in_scope and 'forbidden' or 'unknown_app'
end

-- Gives its header, or false.
local function read_version(row, version)
  local record = redis.call('HGET', VERSIONS, version_field(version_prefix(row), version))
  return record and parse_version_record(record, row.id, version)
end

local function save_version(row, header, marks)
  header.marks = marks
  redis.call('HSET', VERSIONS, version_field(version_prefix(row), header.version), format_version_record(row.id, header))
  redis.call('ZADD', VERSION_ORDER, 0, version_member(row, header))
end

local function is_marked_withdrawn(header)
  return header.marks:sub(-1) == '!'
end

local function mark_withdrawn(row, header, withdrawn)
  if is_marked_withdrawn(header) == withdrawn then return end
  redis.call('ZREM', VERSION_ORDER, version_member(row, header))
  save_version(row, header, withdrawn and header.marks .. '!' or header.marks:sub(1, -2))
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
  log_change('type', change, 'id', row.id, 'scope', row.scope, 'at', digits(changed_at), 'row', record)
end

-- Logs the change, stores the row with the header `latest`, and moves it in both orders. A version that
-- becomes the latest is no longer withdrawn.
local function save_row(change, row, latest)
  local old_name_key, old_updated_at = row.latest and row.latest.name_key, row.updated_at
  row.latest = latest
  if change ~= 'adopted' then row.updated_at = digits(changed_at) end
  local record = format_row(row)
  log_app_change(change, row, record)
  redis.call('HSET', ROWS, row.id, record)
  move(BY_NAME, row, old_name_key, latest.name_key)
  move(BY_RECENCY, row, old_updated_at, row.updated_at)
  if latest.marks then mark_withdrawn(row, latest, false) end
end

-- As `write_once`. Damage to one app's records, which is found before anything is written, is a refusal.
local function write_app(decide)
  local own_types = { 'hash', 'zset', 'zset', 'hash', 'zset', 'hash', 'hash', 'zset', 'hash', 'hash', 'zset' }
  return write_once(own_types, function()
    local result = { pcall(decide) }
    if result[1] then return unpack(result, 2) end
    if type(result[2]) == 'string' and result[2]:find('^DAMAGED ') then return 'damaged', examined_id end
    error(result[2], 0)
  end)
end
