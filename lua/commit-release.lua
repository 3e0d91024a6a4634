-- commit-release: switch many apps at once, to versions that are stored or uploaded.
-- KEYS   see includes/app-write
-- ARGV   3 the upload's prefix   4 the release's scope key   5 who and why   6 id of that scope's newest release, or 0
--        7 the release's record, or empty   8 number of steps   9… the steps: app id, its stamp, its owner's scope key,
--        type, latest version, "r" if retired, adoption, overlay, versions to put back or,
--        followed by "!", to withdraw, number of new versions, their records;
--        then an id and a stamp for each app that must merely be unchanged
-- Reply  {"ok", tip, release id, time} | {"moved"} | {"swept"} if the upload is no longer whole | {"damaged", tip, app id}
-- Log    one record for each step, applied together
--- @include app-content
--- @include app-history
local upload, at = ARGV[3], 9

local function take()
  at = at + 1
  return ARGV[at - 1]
end

-- src/apps/model/standing.ts makes the same text.
local function stamp_of(row)
  return row and row.updated_at .. ' ' .. row.adoption or ''
end

local function require_version(step, version)
  step.headers[version] = step.headers[version] or read_version(step.row, version) or fail_damaged(version)
  return step.headers[version]
end

-- Reads all that the step will need. Gives nil if its app has changed.
local function read_step()
  examined_id = take()
  local row = read_row(examined_id)
  if stamp_of(row) ~= take() then return nil end
  local owner = take()
  local step = { row = row or new_row(examined_id, owner), added = {}, headers = {}, withdrawn = {} }
  step.kind = take()
  local latest = take()
  step.retired = take()
  step.adoption = take()
  step.overlay = take()
  local withdrawn = take()
  for i = 1, take() + 0 do
    step.added[i] = parse_version_record(take(), examined_id)
    step.headers[step.added[i].version] = step.added[i]
  end
  step.latest = require_version(step, latest)
  for version, mark in withdrawn:gmatch('([^ !]+)(!?)') do step.withdrawn[require_version(step, version)] = mark == '!' end
  return step
end

local function take_step(step, release)
  local row, kind = step.row, step.kind
  local from = kind ~= 'added' and row.latest and row.latest.version
  for _, header in ipairs(step.added) do
    changed_at = changed_at + 1
    save_version(row, header, digits(changed_at))
    redis.call('ZREM', VERSION_ORDER, upload_member(upload, header.write_id))
  end
  for header, withdrawn in pairs(step.withdrawn) do mark_withdrawn(row, header, withdrawn) end
  row.version_count, row.retired, row.adoption = digits(row.version_count + #step.added), step.retired, step.adoption
  if step.overlay ~= '' then row.maturity, row.visibility, row.successor = step.overlay:match('^(%S*) (%S*) (%S*)$') end
  changed_at = changed_at + 1
  save_row(kind == '' and 'adopted' or kind == 'retired' and kind or #step.added > 0 and 'registered' or 'latest', row, step.latest)
  if kind ~= '' then add_change(kind, row, from, kind ~= 'retired' and step.latest.version, release) end
end

return write_app(function()
  if newest_in('s' .. scope) ~= ARGV[6] + 0 then return 'moved' end
  local steps, added = {}, 0
  for i = 1, ARGV[8] + 0 do
    steps[i] = read_step()
    if not steps[i] then return 'moved' end
    added = added + #steps[i].added
  end
  while at < #ARGV do
    examined_id = take()
    if stamp_of(read_row(examined_id)) ~= take() then return 'moved' end
  end
  if redis.call('ZLEXCOUNT', VERSION_ORDER, version_range(upload)) ~= added then return 'swept' end

  if not tip then begin_registry() end
  released_at, records_due = changed_at, #steps
  local release = ARGV[7] ~= '' and add_release(ARGV[7]) or ''
  for _, step in ipairs(steps) do take_step(step, release) end
  trim_history()
  redis.call('ZREM', TO_SWEEP, upload)
  return 'ok', release, digits(released_at)
end)
