-- The app registry's records and sorted-set members. src/redis/format/apps.ts states the same for TypeScript.
local UNSCOPED = '\2'

-- A row or a version record is a checksum, its own lines, and a version's header. No line can hold a newline.
local LINE = '([^\n]*)\n'

local function add_checksum(text)
  return redis.sha1hex(text):sub(1, 8) .. text
end

local function strip_checksum(record, what)
  local text = record and record:sub(9)
  if not text or add_checksum(text) ~= record then fail_damaged(what) end
  return text
end

-- A row repeats the header of its latest version, so that `latest` moves without decoding the rest of `text`.
local function parse_header(text)
  local header = { text = text }
  header.version, header.write_id, header.precedence, header.name_key = text:match('^' .. LINE:rep(4))
  return header
end

-- Gives the digest and the header. With `version`, a sound record of another version is damage too.
local function parse_version_record(record, id, version)
  local what = 'a version record of ' .. id
  local own_id, digest, text = strip_checksum(record, what):match('^' .. LINE .. '([^\t\n]*)[^\n]*\n(.*)$')
  local header = parse_header(text)
  if own_id ~= id or header.version ~= (version or header.version) then fail_damaged(what) end
  return digest, header
end

local ROW_LINES = 8

local function parse_row(record, id)
  local row = {}
  row.id, row.scope, row.registered_at, row.updated_at, row.version_count,
    row.maturity, row.visibility, row.successor, row.latest =
    strip_checksum(record, 'the row of ' .. id):match('^' .. LINE:rep(ROW_LINES) .. '(.*)$')
  if row.id ~= id then fail_damaged('the row of ' .. id) end
  row.latest = parse_header(row.latest)
  return row
end

local function format_row(row)
  return add_checksum(table.concat({ row.id, row.scope, row.registered_at, row.updated_at, row.version_count,
    row.maturity, row.visibility, row.successor, row.latest.text }, '\n'))
end

-- Unchecked, for a row that its reader will check.
local function latest_write_id(record)
  return record:match('^' .. ('[^\n]*\n'):rep(ROW_LINES + 1) .. LINE)
end

-- An order holds each app twice: in its owner's range, and in the unscoped one.
local function order_members(row, sort_key)
  local tail = '\0' .. sort_key .. '\0' .. row.id
  return row.scope .. tail, UNSCOPED .. tail
end

-- Bounds for ZRANGEBYLEX. The first, followed by a sort key, is a bound within the range.
local function order_range(scope)
  return '(' .. scope .. '\0', '(' .. scope .. '\1'
end

local function id_of_order_member(member, scope)
  return member:sub((member:find('\0', #scope + 2, true) or 0) + 1)
end

-- Starts the fields and members of an app's versions. It differs each time that an id is registered anew, so
-- versions that still wait to be swept never mix with new ones.
local function version_prefix(row)
  return row.id .. '\0' .. row.registered_at .. '\0'
end

local function version_field(prefix, version)
  return prefix .. version
end

local function version_member(row, header)
  return version_prefix(row) .. header.precedence .. '\0' .. header.version .. '\0' .. header.write_id
end

-- Gives the version and the write id.
local function parse_version_member(member)
  local version, write_id = member:match('(%Z*)%z(%Z*)$')
  return version or '', write_id or ''
end

-- Bounds for ZRANGEBYLEX.
local function version_range(prefix)
  return '[' .. prefix, '(' .. prefix .. '\255'
end

-- Tells an app that has lost its row from an unknown one.
local function has_versions(id, version_order, to_sweep)
  local newest = redis.call('ZREVRANGEBYLEX', version_order, '(' .. id .. '\1', '[' .. id .. '\0', 'LIMIT', 0, 1)[1]
  local prefix = newest and newest:match('^%Z*%z%Z*%z')
  return prefix ~= nil and #redis.call('ZRANGEBYLEX', to_sweep, '[' .. prefix, '[' .. prefix) == 0
end
