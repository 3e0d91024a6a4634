-- entries-commit: compare the entry registry's head, and replace it together with new records.
-- KEYS   1 tip   2 change log   3 results   4 records (hash)
-- ARGV   3 stamp that the head must have   4 new stamp   5 new head   6 "1" to pass on a full server
--        7 the id of the writer's turn, "" for none, or "*" to pass any   8… name, record pairs
-- Reply  {"ok"} | {"moved"} | {"not_your_turn"}
-- Log    one record on "ok": the new head
-- Cost   one HSET for each 128 KiB of the changeset
--- @include write
--- @include entries-turns
local RECORDS = KEYS[4]

return write_once({ 'hash' }, function()
  if (redis.call('HGET', RECORDS, 'stamp') or '') ~= ARGV[3] then return 'moved' end
  local line = read_line(RECORDS)
  local holder = line[1] and line[1][3] == '1' and line[1][1]
  if holder and holder ~= ARGV[7] and ARGV[7] ~= '*' then return 'not_your_turn' end
  if ARGV[6] == '1' then allow_when_full() end
  log_change('head', ARGV[5])
  for i = 8, #ARGV, 2 do redis.call('HSET', RECORDS, ARGV[i], ARGV[i + 1]) end
  redis.call('HSET', RECORDS, 'stamp', ARGV[4], 'head', ARGV[5])
  if holder then
    table.remove(line, 1)
    save_line(RECORDS, line)
  end
  return 'ok'
end)
