--#include runs
--#include leases
-- Ends leases and applies their effects. An outcome whose lease is gone changes nothing.
-- input   { outcomes, stats: their sum }, each with its first parcel inline. `rest` lists the places in ARGV of its other
--         parcels, which are shipped unread, so that a huge page does not hold Redis up.
--         The last of ARGV lists each outcome's own stats, and is read only if a lease was lost.
-- result  for each outcome, whether it was applied

local results = {}

function results.done(entry, outcome)
  settle(entry)
  if is_fetched(entry) then state.progress.pages = state.progress.pages + 1 end
  local first = first_visit(entry, entry.id)
  if outcome.elsewhere then
    return ship(outcome.elsewhere.to, ARGV[outcome.elsewhere.place], { id = outcome.landedOn, entry = entry })
  end
  if outcome.landedOn and outcome.landedOn ~= entry.id then first = first_visit(entry, outcome.landedOn) end
  if first then open_and_ship(outcome) else skip_repeat(entry) end
end

function results.skipped(entry)
  settle(entry)
  if is_page(entry) then state.spent = state.spent - 1 end
  if is_fetched(entry) then remember('skipped', entry.id) end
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
    redis.call('ZADD', key('resting'), 'GT', now + outcome.restMs, lane_of(entry.host, queue_of(entry)))
  end
  entry.queue = outcome.queue or entry.queue
  requeue(entry)
end

local function count_all(stats)
  for stat, amount in pairs(stats) do count(stat, amount) end
end

local applied, all_applied = {}, true
for i, outcome in ipairs(input.outcomes) do
  applied[i] = state.phase == 'running' and redis.call('ZREM', key('leases'), lease_name(outcome.lease)) == 1
  if applied[i] then
    results[outcome.result](end_lease(outcome.lease.id), outcome)
  else
    all_applied = false
  end
end
if all_applied then
  count_all(input.stats)
else
  for i, stats in ipairs(cjson.decode(ARGV[#ARGV])) do
    if applied[i] then count_all(stats) end
  end
end
end_run_if_idle()
return reply(applied)
