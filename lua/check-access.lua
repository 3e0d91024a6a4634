-- check-access: name the commands that writes need and this user may not run, so that no write is
-- refused halfway. Each attempt is malformed or a no-op: Redis checks access before arguments.
-- KEYS   1 tip   2 change log
-- Reply  {"ok", tip, denied commands…}
--- @include tip
tip = redis.call('GET', TIP)
local attempts = {
  { 'XADD', LOG, 'no id', '-', '-' },
  { 'HSET', TIP, '-', '-', '-' },
  { 'SET', TIP, '-', 'no option' },
  { 'HGET', TIP, '-' },
  { 'HDEL', TIP, '-' },
  { 'ZADD', TIP, 'no score', '-' },
  { 'ZREM', TIP, '-' },
  { 'ZREMRANGEBYRANK', TIP, 'no rank', '-' },
  { 'ZLEXCOUNT', TIP, '+', '-' },
  { 'ZRANGEBYLEX', TIP, '+', '-' },
  { 'ZREVRANGEBYLEX', TIP, '-', '+' },
}
local denied = {}
for _, attempt in ipairs(attempts) do
  local result = redis.pcall(unpack(attempt))
  local problem = type(result) == 'table' and result.err or ''
  for _, sign in ipairs({ 'NOPERM', 'ACL', 'The user executing', 'Unknown' }) do
    if problem:find(sign, 1, true) then
      table.insert(denied, attempt[1])
      break
    end
  end
end
return reply('ok', unpack(denied))
