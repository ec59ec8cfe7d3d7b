--#include outputs
-- Starts and ends runs. With several partitions, the first is the leader: it decides, and the others copy its state.
--
-- A run begins with a sweep, which queues what earlier runs left: seeds, failures, requests that were too deep, and
-- revisits. `state.sweep` holds its position, so that each script does one batch. A sweep for the `retry` command also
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

local function sweep_entry(table_name, id, value)
  if table_name == 'roots' or table_name == 'too-deep' then
    local entry = unpack_entry(id, value)
    if rules.maxDepth and entry.depth > rules.maxDepth then return end
    if table_name == 'too-deep' then redis.call('HDEL', key('too-deep'), id) end
    return admit(entry)
  end
  local failure = cjson.decode(value)
  if failure.pass == state.pass then return end
  if failure.keptUntil then return sweep_invalid_input(id, failure) end
  if not failure.entry or (failure.lasting and not state.sweep.lasting) then return end
  redis.call('HDEL', key('failed'), id)
  admit(unpack_entry(id, failure.entry))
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

-- The version comes from the clock, so that it still grows after a failover has lost the last few changes.
local function new_version()
  if state.index == 0 then state.version = math.max(now, state.version + 1) end
end

local function begin_pass(tables, retrying)
  new_version()
  state.phase, state.reason, state.finishedAt = 'running', nil, nil
  state.pass = state.pass + 1
  state.sweep = { tables = tables, cursor = '0', lasting = retrying }
  wake()
end

-- The times are those of `timesOfNextRun` in run-state.ts.
local function start_run(due_at)
  discard_filter('run')
  discard_filter('skipped')
  discard_filter('noticed')
  redis.call('UNLINK', key('revisits-ahead'))
  state.dueAt = math.min(due_at or now, now)
  state.horizon = now + math.floor(math.max(0, now - (state.startedAt or now)) * const.LOOK_AHEAD)
  state.run, state.startedAt, state.followUp, state.spent = state.run + 1, now, nil, 0
  state.progress = { pages = 0, items = 0, failures = 0 }
  if state.pending == 0 then state.sequence = 0 end
  begin_pass({ 'roots', 'failed', 'too-deep', 'revisits' })
  if state.index > 0 then return end
  if hooks.runStarted then admit(system_request(const.RUN_HOOK_QUEUE, const.SYSTEM_ID.runStarted)) end
  if rules.seeded then admit(system_request(const.START_QUEUE, const.SYSTEM_ID.start)) end
end

local function forget_pages(generation)
  discard_filter('task')
  discard_filter('listed')
  redis.call('UNLINK', key('item-keys'), key('revisits'), key('revisit-entries'))
  redis.call('UNLINK', key(const.KV_PREFIX .. const.REVALIDATION_NAMESPACE))
  state.era, state.freshRun = generation, state.run + 1
end

local function retry_failed()
  -- The failures that are retried already count against maxPages.
  state.spent = math.max(0, state.spent - state.progress.failures)
  state.progress.failures = 0
  local tables = { 'failed' }
  for _, unswept in ipairs(state.sweep and state.sweep.tables or {}) do
    if unswept ~= 'failed' then tables[#tables + 1] = unswept end
  end
  begin_pass(tables, true)
end

local function end_run(phase, reason)
  new_version()
  state.phase, state.reason, state.finishedAt, state.sweep = phase, reason, now, nil
end

local function out_of_pages() return rules.maxPages and state.spent >= rules.maxPages end

local function has_work_in_progress()
  if state.leased > 0 or state.sweep then return true end
  -- What is sent to other partitions after runFinished was queued belongs to the next run.
  if state.closedPass ~= state.pass and redis.call('XLEN', key('transit')) > 0 then return true end
  return redis.call('XLEN', key('outbox')) > 0
end

-- `others` holds the totals of the other partitions. A task with several partitions ends only when they are known.
local function end_run_if_idle(others)
  local closed = state.closedPass == state.pass
  -- Nothing is forwarded during runFinished, so the others are as they were, and the run can end along with the hook.
  others = others or closed and state.othersAtClose
  if state.phase ~= 'running' or (state.partitions > 1 and not others) then return end
  if (state.runHooks or 0) + (state.eventHooks or 0) > 0 then return end
  if (state.pending > 0 and not out_of_pages() and not closed) or has_work_in_progress() then return end
  others = others or { pages = 0, failures = 0 }
  local no_pages = state.progress.pages + others.pages == 0
  local failed = (rules.allOrNothing or no_pages) and state.progress.failures + others.failures > 0
  local failure = rules.allOrNothing and const.REASON.jobFailed or const.REASON.allPagesFailed
  local reason = failed and failure or state.pending > 0 and const.REASON.maxPages or const.REASON.finished
  if hooks.runFinished and not closed then
    state.closedPass, state.othersAtClose = state.pass, others
    admit(system_request(const.RUN_HOOK_QUEUE, const.SYSTEM_ID.runFinished, { reason = reason }))
    -- The hook is not queued again if it has failed in this pass.
    if (state.runHooks or 0) > 0 then return end
  end
  if state.followUp or others.followUp then
    start_run()
    return sweep()
  end
  end_run(failed and 'failed' or 'finished', reason)
end
