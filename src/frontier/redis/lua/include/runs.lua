--#include sweep
-- Starts and ends runs. With several partitions, the first is the leader: it decides, and the others copy its state.
--   runs              a run's number -> JSON of how it ended

-- The version comes from the clock, so that it still grows after a failover has lost the last few changes.
-- A step of the item stage that began before it would work from a state that is gone.
local function new_version()
  if state.index == 0 then state.version = math.max(now, state.version + 1) end
  state.turn = nil
end

local function begin_pass(tables, retrying)
  new_version()
  state.phase, state.reason, state.errorStreak = 'running', nil, nil
  state.pass = state.pass + 1
  state.sweep = tables[1] and { tables = tables, cursor = '0', lasting = retrying }
  state.verdict, state.reviewing, state.lostCursor, state.gaveNothing = nil, nil, nil, nil
  wake()
end

-- A fresh run forgets pages but not their tracked items, so it must fetch those that nothing links to any more. It does
-- so last, since a link has the newer `meta`.
local function begin_recheck()
  new_version()
  state.rechecked, state.sweep = state.run, { tables = { 'revisit-entries' }, cursor = '0' }
  wake()
end

local function save_run(command)
  redis.call(command, key('runs'), integer_text(state.run), cjson.encode({
    phase = state.phase, reason = state.reason, startedAt = state.startedAt, finishedAt = state.finishedAt,
    progress = state.progress, verdict = state.verdict, failedBy = state.failedBy, incidents = state.incidents,
    gaveNothing = state.gaveNothing, maxFailedShare = rules.maxFailedShare,
    earlyWarnings = state.warned and redis.call('HVALS', key('warnings')),
  }))
  local forgotten = integer_text(state.run - const.PERIODS_KEPT.run)
  for _, hash in ipairs({ 'runs', 'refusals' }) do redis.call('HDEL', key(hash), forgotten) end
end

local function start_run(due_at, reparse, retrying)
  -- A follower may not have heard that its run has ended, and an earlier release saved no runs.
  if state.run > 0 then save_run(state.phase == 'running' and 'HSET' or 'HSETNX') end
  -- With no record of visits, the run reads all lists whole, and so those that were held.
  if state.held or state.discarded then redis.call('UNLINK', key('rounds')) end
  state.inheritsHeld = (state.held or state.inbox) and true
  state.holding, state.heldHere, state.released, state.discarded = nil, nil, nil, nil
  discard_filter('run')
  discard_filter('skipped')
  discard_filter('noticed')
  redis.call('UNLINK', key('revisits-ahead'), key('tally'), key('spent'), key('warnings'), key('moved'), key('held-here'))
  state.warned, state.cutOffBy = nil, nil
  if rules.changes then
    redis.call('XTRIM', key('changes'), 'MINID', integer_text(math.max(0, now - rules.changes.keepMs)))
  end
  state.tallied, state.changes, state.reparse, state.offline = nil, nil, reparse, reparse
  state.dueAt = math.min(due_at or now, now)
  state.horizon = now + math.floor(math.max(0, now - (state.startedAt or now)) * const.LOOK_AHEAD)
  state.run, state.startedAt, state.followUp, state.spent = state.run + 1, now, nil, 0
  state.progress, state.finishedAt = { pages = 0, items = 0, failures = 0 }, nil
  state.failedBy, state.incidents, state.gave = nil, nil, nil
  if state.pending == 0 then state.sequence = 0 end
  local tables = { 'roots', 'failed', 'too-deep', 'held-pages' }
  if state.run ~= state.freshRun then table.insert(tables, #tables, 'revisits') end
  if state.parked then table.insert(tables, 1, 'parked') end
  begin_pass(reparse and { 'archive' } or tables, retrying)
  state.startedByRetry = retrying
  if state.index > 0 then return end
  if hooks.runStarted then admit(system_request(const.RUN_HOOK_QUEUE, const.SYSTEM_ID.runStarted)) end
  if rules.seeded and not reparse then admit(system_request(const.START_QUEUE, const.SYSTEM_ID.start)) end
end

local function forget_pages(generation)
  discard_filter('task')
  discard_filter('listed')
  redis.call('UNLINK', key('item-keys'), key('lastmods'))
  if not rules.changes then redis.call('UNLINK', key('revisits'), key('revisit-entries')) end
  redis.call('UNLINK', key(const.KV_PREFIX .. const.REVALIDATION_NAMESPACE))
  state.era, state.freshRun = generation, state.run + 1
end

local function retry_failed()
  -- The failures that are retried already count against maxPages.
  local gone = state.failedBy and state.failedBy[const.FAILURE_KIND.gone]
  state.spent = math.max(0, state.spent - state.progress.failures - (gone and gone.count or 0))
  state.progress.failures, state.failedBy, state.offline = 0, nil, nil
  local tables = { 'failed' }
  for _, unswept in ipairs(state.sweep and state.sweep.tables or {}) do
    if unswept ~= 'failed' then tables[#tables + 1] = unswept end
  end
  if state.parked then tables[#tables + 1], state.cutOffBy = 'parked', nil end
  begin_pass(tables, true)
end

local function end_run(phase, reason)
  local was_running = state.phase == 'running'
  -- An earlier release saved no runs.
  if not was_running and state.run > 0 then save_run('HSETNX') end
  new_version()
  state.phase, state.reason, state.sweep = phase, reason, nil
  state.finishedAt, state.stoppedAt = state.finishedAt or now, now
  if was_running then save_run('HSET') end
end

local function out_of_pages() return rules.maxPages and state.spent >= rules.maxPages end

-- Whether pages may be claimed. If not, those that are pending wait for the next run.
local function takes_pages() return not (out_of_pages() or state.offline or state.closedPass == state.pass) end

local function has_work_in_progress()
  if state.leased > 0 or state.sweep or state.inbox or state.releasing then return true end
  -- What is sent to other partitions after the run has closed belongs to the next run.
  if state.closedPass ~= state.pass and redis.call('XLEN', key('transit')) > 0 then return true end
  return redis.call('XLEN', key('outbox')) > 0
end

-- Whether this partition has nothing more to do in this run.
local function is_idle()
  if (state.runHooks or 0) + (state.eventHooks or 0) + (state.reparsing or 0) > 0 then return false end
  return not ((state.pending > (state.parked or 0) and takes_pages()) or has_work_in_progress())
end

-- Queues a request that closes the run. It is not queued again if it has failed in this pass.
local function queue_closing(id, data, others)
  state.closedPass, state.othersAtClose = state.pass, others
  admit(system_request(const.RUN_HOOK_QUEUE, id, data))
  return (state.runHooks or 0) > 0
end

-- A check is not queued again if it has failed in this pass.
local function queue_spot_checks(batches)
  for _, batch in ipairs(batches or redis.call('SMEMBERS', key('batches'))) do
    local check = system_request(const.SPOT_CHECK_QUEUE, const.SYSTEM_ID.spotCheck .. batch)
    check.host = batch:match('@(.*)')
    admit(check)
  end
  return (state.eventHooks or 0) > 0
end

-- A run that is paused as it ends is not kept open for warnings alone.
local function needs_review(others)
  if rules.checks or state.held or (rules.changes and redis.call('EXISTS', key('lost')) == 1) then return true end
  return (state.tallied or others.tallied) and not state.paused
end

-- A later run may just have nothing new, and so may one that the user has cut off or released.
local function gave_nothing(others, cut_off)
  if not rules.mustGive or (state.run > 1 and state.run ~= state.freshRun) or state.gave or others.gave then return end
  local too_deep = others.tooDeep or redis.call('EXISTS', key('too-deep')) == 1
  return not (cut_off or state.offline or too_deep or state.released) or nil
end

-- `others` holds the totals of the other partitions. A task with several partitions ends only when they are known.
local function end_run_if_idle(others, batches)
  local closed = state.closedPass == state.pass
  -- No partition gives out a page once the run has closed, so the others are as they were.
  others = others or closed and state.othersAtClose
  if state.phase ~= 'running' or (state.partitions > 1 and not others) or not is_idle() then return end
  if not closed and queue_spot_checks(batches) then return end
  if rules.changes and state.run == state.freshRun and state.rechecked ~= state.run and takes_pages() then
    begin_recheck()
    sweep()
    if state.partitions > 1 or not is_idle() then return end
  end
  if state.cutOffBy and not closed then count(const.STAT.overBudget, state.parked or 0) end
  others = others or { pages = 0, failures = 0 }
  if not closed and needs_review(others) then
    state.reviewing, state.verdict = true, rules.checks and { failure = const.NOT_REVIEWED } or nil
    if queue_closing(const.SYSTEM_ID.review, { released = state.released or false }, others) then return end
  end
  local pages, failures = state.progress.pages + others.pages, state.progress.failures + others.failures
  local cause = rules.allOrNothing and const.REASON.jobFailed or pages == 0 and const.REASON.allPagesFailed
  local cut_off = state.pending > 0 and (out_of_pages() or state.cutOffBy)
  state.gaveNothing = gave_nothing(others, cut_off)
  local failure = state.verdict and state.verdict.failure or failures > 0 and cause
    or state.gaveNothing and const.REASON.gaveNothing
  local reason = failure or cut_off and const.REASON.maxPages or const.REASON.finished
  local calls_hook = hooks.runFinished and (state.reviewing or not closed)
  state.reviewing = nil
  if calls_hook and queue_closing(const.SYSTEM_ID.runFinished, { reason = reason }, others) then return end
  end_run(failure and 'failed' or 'finished', reason)
  if state.followUp or others.followUp then
    start_run()
    sweep()
  end
end
