-- mend-app: put a damaged app right, or remove it, unless its row has changed since it was examined.
-- KEYS   see includes/app-write
-- ARGV   3 app id   4 its scope key   5 its row as examined, or empty   6 type of change, or empty for none
--        7 version record of its latest version, or empty to remove it
--        8 registered at   9 version count   10-12 overlay
--        13… edits of four: HSET, HDEL, ZADD or ZREM; the key's index; a field or member; a value
-- Reply  {"ok"} | {"changed"}
-- Log    one record, if there is a type of change
--- @include app-write
return write_app(function()
  if (redis.call('HGET', ROWS, id) or '') ~= ARGV[5] then return 'changed' end
  local change, latest = ARGV[6], ARGV[7] ~= '' and select(2, parse_version_record(ARGV[7], id))
  local row = {
    id = id, scope = scope, registered_at = ARGV[8], version_count = ARGV[9],
    maturity = ARGV[10], visibility = ARGV[11], successor = ARGV[12],
  }
  allow_when_full()
  for i = 13, #ARGV, 4 do
    local command, key, name = ARGV[i], KEYS[ARGV[i + 1] + 0], ARGV[i + 2]
    if command == 'HSET' then redis.call(command, key, name, ARGV[i + 3])
    elseif command == 'ZADD' then redis.call(command, key, 0, name)
    else redis.call(command, key, name) end
  end
  if latest then save_row(change, row, latest)
  elseif change ~= '' then
    log_app_change(change, row, '')
    redis.call('HDEL', ROWS, id)
  end
  return 'ok'
end)
