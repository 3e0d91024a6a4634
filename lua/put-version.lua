-- put-version: store one version and advance `latest` if it is higher, in one step.
-- KEYS   see includes/app-write
-- ARGV   3 app id   4 owner's scope key   5 "1" to promote   6 version record   7 body   8 code, or empty
--        9 "1" if this owner must have the id already
-- Reply  {"ok", tip, "1" if latest moved} | {"exists", tip, write id}
--        | {"id_taken"} | {"version_conflict"} | {"unknown_app"}
-- Log    one "registered" record on "ok", none otherwise
--- @include app-write

-- Lua's `>` on strings follows the server's locale.
local function is_after(a, b)
  for i = 1, math.min(#a, #b) do
    if a:byte(i) ~= b:byte(i) then return a:byte(i) > b:byte(i) end
  end
  return #a > #b
end

return write_app(function()
  local digest, header = parse_version_record(ARGV[6], id)
  local row = read_row() or {
    id = id, scope = scope, registered_at = digits(changed_at), version_count = 0,
    maturity = '', visibility = '', successor = '',
  }
  if ARGV[9] == '1' and not (row.latest and row.scope == scope) then return 'unknown_app' end
  if row.scope ~= scope then return 'id_taken' end

  local field = version_field(version_prefix(row), header.version)
  local existing = redis.call('HGET', VERSIONS, field)
  if existing then
    local stored_digest, stored_header = parse_version_record(existing, id, header.version)
    if stored_digest ~= digest then return 'version_conflict' end
    return 'exists', stored_header.write_id
  end

  local advances = not row.latest or (ARGV[5] == '1' and is_after(header.precedence, row.latest.precedence))
  row.version_count = digits(row.version_count + 1)
  save_row('registered', row, advances and header or row.latest)
  redis.call('HSET', VERSIONS, field, ARGV[6])
  redis.call('ZADD', VERSION_ORDER, 0, version_member(row, header))
  redis.call('HSET', BODIES, header.write_id, ARGV[7])
  if ARGV[8] ~= '' then redis.call('HSET', CODE, header.write_id, ARGV[8]) end
  return 'ok', advances and '1' or ''
end)
