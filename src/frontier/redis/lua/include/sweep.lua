--#include outputs
-- A run begins with a sweep, which queues what earlier runs left: seeds, failures, requests that were too deep,
-- revisits, pages that were held, and parked host queues. A reparse sweeps only the archive.
--
-- `state.sweep` holds its position, so that each script does one batch. A sweep for the `retry` command also
-- queues permanent failures; that flag is stored as `state.sweep.lasting`.
--   revisits          ids by the time from which a run fetches them again
--   revisit-entries   id -> entry
--   revisits-ahead    ids that were done during this run's sweep, which must leave them for the next run
local SWEEP_BATCH = 200

local function sweep_invalid_input(id, invalid)
  local fresh = state.freshRun == state.run
  local retried = state.sweep.lasting or (fresh and invalid.keptUntil == 'retry')
  if retried or fresh or invalid.keptUntil == 'run' then redis.call('HDEL', key('failed'), id) end
  if retried and invalid.retry then admit(invalid.retry) end
end

local function sweep_held_page(id, held)
  if held.run == state.run then return end
  redis.call('HDEL', key('held-pages'), id)
  local entry = unpack_entry(held.id, held.entry)
  entry.origin = 'revisit'
  apply_in(partition_of(entry.id), { entries = { entry } })
end

-- Older records go first, so that the newest has the last word on an item that several pages gave.
local function sweep_archived_page(id, value)
  local fetched_in, fields = value:match('^(%d+) {(.*)$')
  local entry = system_request(const.REPARSE_QUEUE, const.SYSTEM_ID.reparse .. id)
  entry.data = string.format('{"run":%d,"fetchedIn":%s,', state.run, fetched_in) .. fields
  entry.host = 'archive-' .. tonumber(id:sub(-4)) % const.REPARSE_HOSTS
  entry.priority = state.run - fetched_in
  admit(entry)
end

-- Format 1 took every 4xx as permanent, and dropped the page from the seeds without noting that it was one.
local function was_only_refused(failure, entry)
  local status = failure.lasting and is_fetched(entry) and failure.error:match('^HTTP (4%d%d)')
  return status and status ~= '404' and status ~= '410'
end

local function sweep_failure(id, failure)
  local entry = unpack_entry(id, failure.entry)
  if was_only_refused(failure, entry) then
    entry.root = entry.filter == 'run' and entry.origin ~= 'start'
  elseif failure.lasting and not state.sweep.lasting then
    if failure.gone or not is_fetched(entry) then return end
    failure.gone = true
    return save_failure(id, failure)
  end
  entry.root = entry.root or failure.root
  forget_failure(id)
  if budgets and failure.run == state.run then charge_budgets(entry, -1) end
  admit(entry)
end

local function sweep_unreached(id, value)
  if seen('task', id) then return end
  redis.call('HDEL', key('revisit-entries'), id)
  redis.call('ZREM', key('revisits'), id)
  admit(unpack_entry(id, value))
end

local function sweep_entry(table_name, id, value)
  if table_name == 'revisit-entries' then return sweep_unreached(id, value) end
  if table_name == 'parked' then
    if redis.call('HDEL', key('parked'), id) == 0 then return end
    state.parked = state.parked > tonumber(value) and state.parked - value or nil
    refresh_ready(id:match('^(%S*) (.+)$'))
    return wake()
  end
  if table_name == 'held-pages' then return sweep_held_page(id, cjson.decode(value)) end
  if table_name == 'archive' then return sweep_archived_page(id, value) end
  if table_name == 'roots' or table_name == 'too-deep' then
    local entry = unpack_entry(id, value)
    if rules.maxDepth and entry.depth > rules.maxDepth then return end
    if table_name == 'too-deep' then redis.call('HDEL', key('too-deep'), id) end
    return admit(entry)
  end
  local failure = cjson.decode(value)
  if failure.pass == state.pass then return end
  if failure.keptUntil then return sweep_invalid_input(id, failure) end
  if failure.entry then sweep_failure(id, failure) end
end

-- This and `sweep_hash` return how many entries they examined, and whether the table is finished.
local function sweep_revisits()
  local passed = state.sweep.passed or 0
  local page = redis.call('ZRANGE', key('revisits'), passed, passed + SWEEP_BATCH - 1, 'WITHSCORES')
  for i = 1, #page, 2 do
    local id = page[i]
    if tonumber(page[i + 1]) > (state.horizon or state.startedAt) then return (i - 1) / 2, true end
    if redis.call('SISMEMBER', key('revisits-ahead'), id) == 1 then
      state.sweep.passed = (state.sweep.passed or 0) + 1
    else
      admit(unpack_entry(id, redis.call('HGET', key('revisit-entries'), id)))
      redis.call('HDEL', key('revisit-entries'), id)
      redis.call('ZREM', key('revisits'), id)
    end
  end
  return #page / 2, #page / 2 < SWEEP_BATCH
end

local function sweep_hash(table_name)
  local page = redis.call('HSCAN', key(table_name), state.sweep.cursor, 'COUNT', SWEEP_BATCH)
  for i = 1, #page[2], 2 do sweep_entry(table_name, page[2][i], page[2][i + 1]) end
  state.sweep.cursor = page[1]
  return #page[2] / 2, page[1] == '0'
end

local function sweep()
  local swept = 0
  while state.sweep and swept < SWEEP_BATCH do
    local tables = state.sweep.tables
    local examined, finished = (tables[1] == 'revisits' and sweep_revisits or sweep_hash)(tables[1])
    swept = swept + examined + 1
    if finished then table.remove(tables, 1) end
    if not tables[1] then state.sweep = nil end
  end
end
