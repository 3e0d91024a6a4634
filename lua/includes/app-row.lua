-- The layout of rows and version records, which src/redis/apps/records.ts also knows.
-- Fields end in a newline, which none can hold. A card is opaque here.
local function seal(text)
  return redis.sha1hex(text):sub(1, 8) .. text
end

local function unseal(sealed, what)
  local text = sealed and sealed:sub(9)
  if not text or seal(text) ~= sealed then fail_damaged(what) end
  return text
end

local FIELD = '([^\n]*)\n'
local ROW_PATTERN, RELEASE_PATTERN = '^' .. FIELD:rep(8) .. '(.*)$', '^' .. FIELD:rep(4)

-- A release is what a row repeats of its latest version, so that `latest` moves without decoding.
local function parse_release(text)
  local release = { text = text }
  release.version, release.write_id, release.precedence, release.name_key = text:match(RELEASE_PATTERN)
  return release
end

-- Gives the digest and the release. With `version`, a sound record of another version is damage too.
local function parse_version_record(sealed, id, version)
  local what = 'a version record of ' .. id
  local own_id, digest, text = unseal(sealed, what):match('^' .. FIELD:rep(2) .. '(.*)$')
  local release = parse_release(text)
  if own_id ~= id or release.version ~= (version or release.version) then fail_damaged(what) end
  return digest, release
end

local function parse_row(sealed, id)
  local row = {}
  row.id, row.scope, row.registered_at, row.updated_at, row.version_count,
    row.maturity, row.visibility, row.successor, row.latest =
    unseal(sealed, 'the row of ' .. id):match(ROW_PATTERN)
  if row.id ~= id then fail_damaged('the row of ' .. id) end
  row.latest = parse_release(row.latest)
  return row
end

local function format_row(row)
  return seal(table.concat({ row.id, row.scope, row.registered_at, row.updated_at, row.version_count,
    row.maturity, row.visibility, row.successor, row.latest.text }, '\n'))
end

-- Starts the keys of an app's versions. It differs each time an id is registered anew, so versions that
-- still wait to be swept never mix with new ones.
local function family_of(row)
  return row.id .. '\0' .. row.registered_at .. '\0'
end
