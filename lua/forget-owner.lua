-- forget-owner: drop a slice of the history and the releases of an owner and its users. Works on a full server.
-- KEYS   see includes/app-write
-- ARGV   3 "1" if an earlier slice found some   4 the owner's scope key   5 who and why
-- Reply  {"ok", tip, "1" while more may remain}
-- Log    none
--- @include app-history
local AT_ONCE = 500

local function members_under(kind)
  return redis.call('ZRANGEBYLEX', HISTORY, '[' .. kind .. scope .. '\0', '(' .. kind .. scope .. '\2', 'LIMIT', 0, AT_ONCE)
end

return write_app(function()
  local changes, releases = members_under('o'), members_under('s')
  allow_when_full()
  for _, member in ipairs(releases) do drop_release(member) end
  for _, member in ipairs(changes) do
    local change = find_change(HISTORY, number_in(member))
    if change then drop_change(change) end
    redis.call('ZREM', HISTORY, member)
  end
  if #changes + #releases > 0 then return 'ok', '1' end
  if ARGV[3] == '1' then
    last_changed_at = changed_at
    remember('owner-removed', { id = '', scope = UNSCOPED })
  end
  return 'ok', ''
end)
