-- The app registry's records. src/redis/format/apps.ts states the same for TypeScript.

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
local HEADER = '^' .. LINE:rep(4)
local function parse_header(text)
  local header = { text = text }
  header.version, header.write_id, header.precedence, header.name_key = text:match(HEADER)
  return header
end

-- Gives the header, with the record's own fields. With `version`, a sound record of another version is damage too.
-- `marks` is when the version was stored, which format 1 does not say, and then '!' if it is withdrawn.
local VERSION_RECORD = '^' .. LINE .. '([^\t\n]*)\t?([^\t\n]*)\t?' .. LINE .. '(.*)$'
local function parse_version_record(record, id, version)
  local what = 'a version record of ' .. id
  local own_id, digest, origin, marks, text = strip_checksum(record, what):match(VERSION_RECORD)
  local header = parse_header(text)
  if own_id ~= id or header.version ~= (version or header.version) then fail_damaged(what) end
  header.digest, header.origin, header.marks = digest, origin, marks
  return header
end

local function format_version_record(id, header)
  return add_checksum(id .. '\n' .. header.digest .. '\t' .. header.origin .. '\t' .. header.marks .. '\n' .. header.text)
end

local ROW_LINES = 8
local ROW = '^' .. LINE:rep(4) .. '(%d*)(r?)' .. LINE:rep(4) .. '(.*)$'

local function parse_row(record, id)
  local row = {}
  row.id, row.scope, row.registered_at, row.updated_at, row.version_count, row.retired, row.adoption,
    row.maturity, row.visibility, row.successor, row.latest = strip_checksum(record, 'the row of ' .. id):match(ROW)
  if row.id ~= id then fail_damaged('the row of ' .. id) end
  row.latest = parse_header(row.latest)
  return row
end

local function format_row(row)
  return add_checksum(table.concat({ row.id, row.scope, row.registered_at, row.updated_at,
    row.version_count .. row.retired .. row.adoption, row.maturity, row.visibility, row.successor, row.latest.text }, '\n'))
end

-- Unchecked, for a row that its reader will check.
local function latest_write_id(record)
  return record:match('^' .. ('[^\n]*\n'):rep(ROW_LINES + 1) .. LINE)
end
