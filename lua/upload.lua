-- upload: store content for a release, out of every reader's reach.
-- KEYS   see includes/app-write
-- ARGV   3 the upload's prefix   4… contents, as `store_content` takes them
-- Reply  {"ok"}
-- Log    none
--- @include app-content
return write_app(function()
  if not tip then begin_registry() end
  redis.call('ZADD', TO_SWEEP, 0, ARGV[3])
  for at = 4, #ARGV, CONTENT_ARGS do
    redis.call('ZADD', VERSION_ORDER, 0, upload_member(ARGV[3], ARGV[at]))
    store_content(at)
  end
  return 'ok'
end)
