-- mend-app: put a damaged app right, or remove it, unless its row has changed since it was examined.
-- KEYS   see includes/app-write
-- ARGV   3 app id   4 its scope key   5 who and why   6 its row as examined, or empty
--        7 type of change, or empty for none   8 version record of its latest version, or empty to remove it
--        9 registered at   10 version count   11 "r" if retired   12 adoption   13-15 overlay
--        16… edits of four: HSET, HDEL, ZADD, ZREM or FREE; the key's index; a field, member or write id; a value
-- Reply  {"ok"} | {"changed"}
-- Log    one record, if there is a type of change
--- @include app-content
--- @include app-history
return write_app(function()
  local id, change = ARGV[3], ARGV[7]
  if (redis.call('HGET', ROWS, id) or '') ~= ARGV[6] then return 'changed' end
  local latest = ARGV[8] ~= '' and parse_version_record(ARGV[8], id)
  local row = new_row(id, scope)
  row.registered_at, row.version_count, row.retired, row.adoption, row.maturity, row.visibility, row.successor =
    unpack(ARGV, 9, 15)
  allow_when_full()
  for i = 16, #ARGV, 4 do
    local command, key, name = ARGV[i], KEYS[ARGV[i + 1] + 0], ARGV[i + 2]
    if command == 'HSET' then redis.call(command, key, name, ARGV[i + 3])
    elseif command == 'ZADD' then redis.call(command, key, 0, name)
    elseif command == 'FREE' then free_content(name)
    else redis.call(command, key, name) end
  end
  if latest then save_row(change, row, latest)
  elseif change ~= '' then
    log_app_change(change, row, '')
    redis.call('HDEL', ROWS, id)
  end
  if change == 'removed' then remember(change, row) end
  return 'ok'
end)
