-- put-version: store one version and advance `latest` if it is higher, in one step.
-- KEYS   see includes/app-write
-- ARGV   3 app id   4 owner's scope key   5 who and why   6 "1" to promote
--        7 "1" if this owner must have the id already   8 version record   9… as `store_content` takes them
-- Reply  {"ok", tip, "1" if latest moved} | {"exists", tip, write id}
--        | {"id_taken"} | {"version_conflict"} | {"unknown_app"}
-- Log    one "registered" record on "ok", none otherwise
--- @include app-content
--- @include app-history

-- Lua's `>` on strings follows the server's locale.
local function is_after(a, b)
  for i = 1, math.min(#a, #b) do
    if a:byte(i) ~= b:byte(i) then return a:byte(i) > b:byte(i) end
  end
  return #a > #b
end

return write_app(function()
  local header = parse_version_record(ARGV[8], ARGV[3])
  local row = read_row(ARGV[3]) or new_row(ARGV[3], scope)
  if ARGV[7] == '1' and not (row.latest and row.scope == scope) then return 'unknown_app' end
  if row.scope ~= scope then return 'id_taken' end

  local existing = read_version(row, header.version)
  if existing and existing.digest ~= header.digest then return 'version_conflict' end
  if existing then return 'exists', existing.write_id end

  local advances = not row.latest or (ARGV[6] == '1' and is_after(header.precedence, row.latest.precedence))
  local from = advances and row.latest and row.latest.version
  row.version_count = digits(row.version_count + 1)
  if advances then row.retired = '' end
  save_row('registered', row, advances and header or row.latest)
  save_version(row, header, digits(changed_at))
  store_content(9)
  remember('registered', row, from, header.version)
  return 'ok', advances and '1' or ''
end)
