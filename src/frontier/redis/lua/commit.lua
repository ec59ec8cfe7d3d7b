--#include runs
--#include leases
--#include history
--#include space
--#include page-notes
-- Ends leases and applies their results. A commit whose lease was lost changes nothing.
-- input   { commits, stats, tally: the sums of theirs, links? }. Each commit has these fields besides those of an AttemptResult:
--           rest           [{ to, argument }]: further parts of its output, as JSON in ARGV[argument]. They are
--                          deferred without being decoded, so that a huge page does not block Redis.
--           redirect       { to, argument }: its whole output, if the page redirected to one of another partition
--           uploaded       { name, parts }: further parts that upload.lua has stored
--           deferredItems  how many items all those parts hold, and deferredBytes their size
--           pageDeferred   one of those parts has its `page` too, and applies it
--           namesGroup     its note or one of its items has a `heldIn`
--           guess          { batch, place, about, parcel }: all of its output that waits for a spot check
--         The last of ARGV lists each commit's own { stats, tally }. It is read only if a lease was lost.
--         `links` is { sender, serial, follows? }: see sent-links.ts.
-- result  for each commit, a `CommitOutcome` of commit-batcher.ts. If the links that the commits leave out may be
--         missing, the result is false and nothing is applied.
--   links:<sender>   the serial of the sender's last batch, and the pass and revision in which it came
local LINKS_KEPT_MS = 3600000
local links = input.links
local links_key = links and key('links:' .. links.sender)
local period = links and string.format(' %d %d %d', state.run, state.pass, state.revision or 0)
if links and links.follows and redis.call('GET', links_key) ~= links.follows .. period then
  redis.call('DEL', links_key)
  return reply(false)
end

local results = {}

local function revisit_after(entry, ms)
  local again = setmetatable({ origin = 'revisit', attempts = 0, crashes = 0 }, { __index = entry })
  redis.call('HSET', key('revisit-entries'), entry.id, pack_entry(again))
  local due = (state.dueAt or state.startedAt) + ms
  redis.call('ZADD', key('revisits'), integer_text(due), entry.id)
  if state.sweep then redis.call('SADD', key('revisits-ahead'), entry.id) end
end

-- An id that this run was the first to see counts as new all run, because a list may shift while it is being paged.
local function has_new_ids(listed_ids)
  state.sizes.listed, state.sizes.noticed = state.sizes.listed or 0, state.sizes.noticed or 0
  local found_new = false
  for _, id in ipairs(listed_ids) do
    if remember('listed', id) then
      remember('noticed', id)
      found_new = true
    end
    found_new = found_new or seen('noticed', id)
  end
  return found_new
end

local function stop_paging(entry, commit)
  local visit = tracks_visits and visit_of(entry)
  if not (visit and visit.run == state.run and visit.mayStop) then return end
  local kept = {}
  for _, link in ipairs(commit.entries or {}) do
    if link.paging then
      skip(link, const.STAT.pagingStopped, const.SKIP_REASON.nothingNew)
    else
      kept[#kept + 1] = link
    end
  end
  commit.entries = kept
end

--   moved   id -> JSON of the packed entry and its landing, for the pages of this run that left their route
local function note_move(entry, moved)
  redis.call('HSET', key('moved'), entry.id, cjson.encode({ entry = pack_entry(entry), landing = moved.landing }))
  if not moved.mayReturn then return mark_done(entry, entry.id) end
  remember('skipped', entry.id)
  return true
end

-- Returns whether the page's output is kept.
local function finish_page(entry, commit)
  remove_pending(entry)
  local fetched = is_fetched(entry)
  if fetched or entry.queue == const.REPARSE_QUEUE then state.progress.pages = state.progress.pages + 1 end
  if commit.revisitMs and entry.filter == 'task' then revisit_after(entry, commit.revisitMs) end
  local first, new
  if commit.moved then first, new = note_move(entry, commit.moved) else first, new = mark_done(entry, entry.id) end
  local from = trace_page(entry, commit)
  if commit.redirect then
    count_in_history(entry.category, 1, 0)
    apply_and_defer({ uploaded = commit.uploaded })
    defer(commit.redirect.to, ARGV[commit.redirect.argument], { id = commit.landedOn, entry = entry, from = from })
    return true
  end
  if commit.landedOn and commit.landedOn ~= entry.id then first, new = mark_done(entry, commit.landedOn) end
  new = new and 1 or 0
  if fetched then count_in_history(entry.category, 1, new) end
  if not first then return drop_duplicate_page(entry, commit.page, from) end
  if commit.listedIds and not has_new_ids(commit.listedIds) then stop_paging(entry, commit) end
  keep_page(entry, commit, from, describe_source(entry))
  if rules.adaptive and entry.filter ~= 'run' then track_found(entry, new) end
  return true
end

function results.done(entry, commit)
  -- A failover has lost steps in which the review stored the held items, so it is made again.
  if commit.verdict and not commit.verdict.failure and state.holding then return requeue(entry) end
  state.verdict = commit.verdict or state.verdict
  local items_before = state.progress.items
  local kept = finish_page(entry, commit)
  local deferred = kept and commit.deferredItems or 0
  add_to_breakdown(entry, 1, state.progress.items - items_before + deferred, 0)
  return kept and not commit.redirect and 'kept'
end

function results.skipped(entry)
  remove_pending(entry)
  if is_page(entry) then state.spent = state.spent - 1 end
  if budgets then charge_budgets(entry, -1) end
  if is_fetched(entry) then remember('skipped', entry.id) end
  if entry.origin == 'revisit' then revisit_after(entry, 1) end
end

function results.retry(entry, commit)
  entry.attempts = entry.attempts + 1
  save_entry(entry)
  redis.call('ZADD', key('delayed'), now + commit.afterMs, entry.id)
  count(const.STAT.retried)
end

function results.postponed(entry, commit)
  if is_page(entry) then count(const.STAT.dequeued, -1) end
  redis.call('ZADD', key('delayed'), now + commit.afterMs, entry.id)
end

function results.failed(entry, commit)
  fail(entry, commit)
  note_archived(entry, commit.page)
  if commit.page and commit.page.gone then apply_output({ page = commit.page, from = trace_page(entry, commit) }) end
end

function results.crashed(entry, commit) crash(entry, commit.error) end

function results.released(entry, commit)
  if is_page(entry) then count(const.STAT.dequeued, -1) end
  if commit.backoffMs then
    local name = host_queue_name(entry.host, stored_queue_of(entry))
    redis.call('ZADD', key('resting'), 'GT', now + commit.backoffMs, name)
  end
  entry.queue = commit.queue or entry.queue
  requeue(entry)
end

local function count_all(counts)
  for stat, amount in pairs(counts.stats) do count(stat, amount) end
  count_tally(counts.tally)
end

local function track_errors(commit)
  if commit.result == 'done' then
    state.errorStreak = nil
  elseif commit.error and not commit.permanent and commit.result ~= 'crashed' then
    state.errorStreak = { attempts = (state.errorStreak and state.errorStreak.attempts or 0) + 1, error = commit.error }
  end
end

local function apply(commit)
  local uploaded, name = commit.uploaded, lease_name(commit.lease)
  if state.phase ~= 'running' then return 'lost' end
  if uploaded and redis.call('HLEN', key('staged:' .. uploaded.name)) ~= 2 * uploaded.parts then
    return redis.call('ZSCORE', key('leases'), name) and 'incomplete' or 'lost'
  end
  if redis.call('ZREM', key('leases'), name) == 0 then return 'lost' end
  local entry, pending = end_lease(commit.lease.id), state.pending
  if is_fetched(entry) then track_errors(commit) end
  state.gave = commit.gave or state.gave
  if commit.incidents then
    for kind, incident in pairs(commit.incidents) do note_incident('incidents', kind, incident.count, incident.example) end
  end
  local outcome = results[commit.result](entry, commit)
  if state.space then count_growth(entry, commit, state.pending - pending) end
  return outcome == 'kept' and outcome or 'applied'
end

local outcomes, applied = {}, {}
for i, commit in ipairs(input.commits) do
  outcomes[i] = apply(commit)
  if outcomes[i] == 'kept' or outcomes[i] == 'applied' then applied[#applied + 1] = i end
end
if links then redis.call('SET', links_key, links.serial .. period, 'PX', LINKS_KEPT_MS) end
if #applied == #outcomes then
  count_all(input)
else
  local counts = cjson.decode(ARGV[#ARGV])
  for _, i in ipairs(applied) do count_all(counts[i]) end
end
save_breakdown()
if applied[1] then end_run_if_idle() end
return reply(outcomes)
