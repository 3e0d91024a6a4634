-- Storing and freeing bodies, code and icons. The hash "icons" holds each icon by its digest, the number of its
-- users under the digest and "#", and the digests that a version uses under its write id.
--- @include app-write
local CONTENT_ARGS, SWEPT_AT_ONCE = 7, 50

local function count_icon_user(digest, change)
  local users = (tonumber(redis.call('HGET', ICONS, digest .. '#')) or 0) + change
  if users > 0 then redis.call('HSET', ICONS, digest .. '#', users) else redis.call('HDEL', ICONS, digest, digest .. '#') end
end

-- From ARGV[at]: write id, body, code, then the digest and record of each of two icons. Some may be empty.
local function store_content(at)
  local write_id, digests = ARGV[at], ''
  redis.call('HSET', BODIES, write_id, ARGV[at + 1])
  if ARGV[at + 2] ~= '' then redis.call('HSET', CODE, write_id, ARGV[at + 2]) end
  for i = at + 3, at + 5, 2 do
    if ARGV[i] ~= '' then
      digests = digests .. ARGV[i] .. ' '
      redis.call('HSET', ICONS, ARGV[i], ARGV[i + 1], write_id, digests)
      count_icon_user(ARGV[i], 1)
    end
  end
end

local function free_content(write_id)
  for digest in (redis.call('HGET', ICONS, write_id) or ''):gmatch('%x+') do count_icon_user(digest, -1) end
  for _, key in ipairs({ BODIES, CODE, ICONS }) do redis.call('HDEL', key, write_id) end
end

local function delete_version(prefix, member)
  local version, write_id = parse_version_member(member)
  redis.call('ZREM', VERSION_ORDER, member)
  redis.call('HDEL', VERSIONS, version_field(prefix, version))
  free_content(write_id)
end

-- Content that waits for its release is filed like the versions of a removed app, under a prefix that starts with
-- \127 and the time at which it is given up.
local function upload_member(prefix, write_id)
  return prefix .. '\0' .. write_id
end

local function next_to_sweep()
  return redis.call('ZRANGEBYLEX', TO_SWEEP, '-', '(' .. PLACEHOLDER, 'LIMIT', 0, 1)[1]
    or redis.call('ZRANGEBYLEX', TO_SWEEP, '[\127', '(\127' .. digits(now), 'LIMIT', 0, 1)[1]
end

-- Deletes a slice of what is under `given`, or else of removed apps and given-up uploads. Gives '1' while more remains.
local function sweep(given)
  local prefix = given or next_to_sweep()
  if not prefix then return '' end
  local first, last = version_range(prefix)
  local members = redis.call('ZRANGEBYLEX', VERSION_ORDER, first, last, 'LIMIT', 0, SWEPT_AT_ONCE)
  for _, member in ipairs(members) do delete_version(prefix, member) end
  if #members == SWEPT_AT_ONCE then return '1' end
  redis.call('ZREM', TO_SWEEP, prefix)
  return not given and next_to_sweep() and '1' or ''
end
