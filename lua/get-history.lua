-- get-history: read one list of changes or of releases, newest first.
-- KEYS   1 tip   2 change log   3 history (sorted set)   4 releases (hash), only for a list of releases
-- ARGV   1 the list's name   2 the number to start below, 16 digits   3 most items
-- Reply  {"ok", tip, {number, the change's member or the release's record} of each}
-- Cost   256 KiB and one item at most
--- @include read
--- @include history-format
local HISTORY, RELEASES = KEYS[3], KEYS[4]
local REPLY_BYTES = 256 * 1024
if format ~= '2' then return reply('ok', {}) end

check_keys()
local list, items, bytes = ARGV[1], {}, 0
local members = redis.call('ZREVRANGEBYLEX', HISTORY, '(' .. list_member(list, ARGV[2]), '[' .. list .. '\0', 'LIMIT', 0, ARGV[3])
for i, member in ipairs(members) do
  local number = number_in(member)
  local item = RELEASES and redis.call('HGET', RELEASES, number) or find_change(HISTORY, number) or ''
  items[i] = { number, item }
  bytes = bytes + #item
  if bytes >= REPLY_BYTES then break end
end
return reply('ok', items)
