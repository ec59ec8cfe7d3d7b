--#include runs
--#include leases
-- Ends leases and applies their effects. An outcome whose lease is gone changes nothing.
-- input   { outcomes }, each with its first parcel inline. `rest` lists the places in ARGV of its other
--         parcels, which go to the outbox unread, so that a huge page does not hold Redis up.
-- result  for each outcome, whether it was applied

-- Enters a page in the filters, and returns false if it had been done before.
local function first_visit(entry, id)
  if entry.filter == 'none' and entry.origin ~= 'start' then return true end
  local forced = entry.origin ~= 'link'
  local new_to_task = entry.filter == 'task' and remember('task', id)
  local new_to_run = (entry.filter == 'run' or forced or id ~= entry.id) and remember('run', id)
  if entry.filter == 'task' and not forced then return new_to_task end
  return new_to_run
end

local results = {}

function results.done(entry, outcome)
  settle(entry)
  if is_fetched(entry) then state.progress.pages = state.progress.pages + 1 end
  local first = first_visit(entry, entry.id)
  if outcome.landedOn and outcome.landedOn ~= entry.id then first = first_visit(entry, outcome.landedOn) end
  if not first then return skip(entry, 'dupefilter/filtered', 'the same page as one already fetched') end
  open_parcel(outcome)
  for _, place in ipairs(outcome.rest or {}) do redis.call('XADD', key('outbox'), '*', 'parcel', ARGV[place]) end
end

function results.skipped(entry)
  settle(entry)
  if is_page(entry) then state.spent = state.spent - 1 end
  if remember('run', entry.id) then state.skips = true end
end

function results.retry(entry, outcome)
  entry.attempts = entry.attempts + 1
  save_entry(entry)
  redis.call('ZADD', key('delayed'), now + outcome.afterMs, entry.id)
  count('retry/count')
end

results.failed = fail

function results.crashed(entry, outcome) crash(entry, outcome.error) end

function results.released(entry, outcome)
  if is_page(entry) then count('scheduler/dequeued', -1) end
  if outcome.restMs then
    redis.call('ZADD', key('resting'), 'GT', now + outcome.restMs, lane_of(entry.host, entry.queue))
  end
  requeue(entry)
end

local applied = {}
for i, outcome in ipairs(input.outcomes) do
  applied[i] = state.phase == 'running' and redis.call('ZREM', key('leases'), lease_name(outcome.lease)) == 1
  if applied[i] then
    for stat, amount in pairs(outcome.stats or {}) do count(stat, amount) end
    results[outcome.result](end_lease(outcome.lease.id), outcome)
  end
end
end_run_if_idle()
return reply(applied)
