--#include runs
--#include leases
--#include history
-- Ends leases and applies their effects. An outcome whose lease is gone changes nothing.
-- input   { outcomes, stats: their sum }, each with its first parcel inline. `rest` lists the places in ARGV of its other
--         parcels, which are shipped unread, so that a huge page does not hold Redis up. `shippedItems` counts theirs.
--         The last of ARGV lists each outcome's own stats, and is read only if a lease was lost.
-- result  for each outcome, whether it was applied

local results = {}

local function revisit_after(entry, ms)
  local again = setmetatable({ origin = 'revisit', attempts = 0, crashes = 0 }, { __index = entry })
  redis.call('HSET', key('revisit-entries'), entry.id, pack(again))
  local due = (state.dueAt or state.startedAt) + ms
  redis.call('ZADD', key('revisits'), whole(due), entry.id)
  if state.sweep then redis.call('SADD', key('revisits-ahead'), entry.id) end
end

-- What this run was the first to see stays news, since a list may shift while it is being paged.
local function holds_news(marks)
  state.sizes.listed, state.sizes.noticed = state.sizes.listed or 0, state.sizes.noticed or 0
  local news = false
  for _, mark in ipairs(marks) do
    if remember('listed', mark) then
      remember('noticed', mark)
      news = true
    end
    news = news or seen('noticed', mark)
  end
  return news
end

local function stop_paging(entry, outcome)
  local round = keeps_rounds and round_of(entry)
  if not (round and round.run == state.run and round.mayStop) then return end
  local kept = {}
  for _, link in ipairs(outcome.entries or {}) do
    if link.paging then skip(link, 'paging/stopped', 'the list holds nothing new') else kept[#kept + 1] = link end
  end
  outcome.entries = kept
end

-- Returns whether the page's parcels count.
local function finish_page(entry, outcome)
  settle(entry)
  local fetched = is_fetched(entry)
  if fetched then state.progress.pages = state.progress.pages + 1 end
  if outcome.revisitMs and entry.filter == 'task' then revisit_after(entry, outcome.revisitMs) end
  local first, new = first_visit(entry, entry.id)
  if outcome.elsewhere then
    tally(entry.category, 1, 0)
    ship(outcome.elsewhere.to, ARGV[outcome.elsewhere.place], { id = outcome.landedOn, entry = entry })
    return true
  end
  if outcome.landedOn and outcome.landedOn ~= entry.id then first, new = first_visit(entry, outcome.landedOn) end
  new = new and 1 or 0
  if fetched then tally(entry.category, 1, new) end
  if not first then return skip_repeat(entry) end
  if outcome.listedIds and not holds_news(outcome.listedIds) then stop_paging(entry, outcome) end
  changed_items = 0
  open_and_ship(outcome)
  if rules.adaptive then note_found(entry, entry.filter == 'run' and changed_items or new) end
  return true
end

function results.done(entry, outcome)
  local items_before = state.progress.items
  local shipped = finish_page(entry, outcome) and outcome.shippedItems or 0
  credit(entry, 1, state.progress.items - items_before + shipped, 0)
end

function results.skipped(entry)
  settle(entry)
  if is_page(entry) then state.spent = state.spent - 1 end
  if is_fetched(entry) then remember('skipped', entry.id) end
  if entry.origin == 'revisit' then revisit_after(entry, 1) end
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
  if outcome.backoffMs then
    redis.call('ZADD', key('resting'), 'GT', now + outcome.backoffMs, lane_of(entry.host, queue_of(entry)))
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
save_breakdown()
end_run_if_idle()
return reply(applied)
