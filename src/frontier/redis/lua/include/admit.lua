--#include filter
--#include host-queues
--#include budgets
--#include category-visits
--#include incidents
-- Decides which requests enter a task.
--   failed     id -> JSON of the error with the packed entry, or of an InvalidInput
--   gone       the set of the failures that are `gone`, which counts them
--   roots      the seeds: id -> an entry that every run starts from
--   too-deep   id -> an entry past maxDepth, kept in case the limit is raised
--   lastmods   id -> the time up to which the page's changes have been fetched or queued

local function skip(entry, stat, reason)
  count(stat)
  if input.explain then skipped[#skipped + 1] = { entry.data, reason } end
end

-- Whether `failed` may hold anything. Most tasks have no failures, and then no link is looked up there.
local any_failed
local function failure_of(id)
  if any_failed == nil then any_failed = redis.call('EXISTS', key('failed')) == 1 end
  return any_failed and redis.call('HGET', key('failed'), id)
end

local function save_failure(id, failure)
  any_failed = true
  redis.call('HSET', key('failed'), id, cjson.encode(failure))
  redis.call(failure.gone and 'SADD' or 'SREM', key('gone'), id)
end

local function record_failure(id, failure)
  failure.run, failure.pass = state.run, state.pass
  save_failure(id, failure)
end

local function forget_failure(id)
  redis.call('HDEL', key('failed'), id)
  redis.call('SREM', key('gone'), id)
end

local hooks = rules.hooks or {}

local function system_request(queue, id, data)
  data = cjson.encode(data or {})
  return { id = id, queue = queue, host = '', priority = 0, depth = 0, filter = 'none', origin = 'link', data = data }
end

local function count_pending(entry, change)
  state.pending = state.pending + change
  local route = route_of(entry)
  if route then
    state.byRoute = state.byRoute or {}
    local pages = (state.byRoute[route] or 0) + change
    state.byRoute[route] = pages > 0 and pages or nil
  end
  if tracks_visits then track_list(entry, change) end
  if entry.queue == const.START_QUEUE then state.starting = change > 0 or nil end
  if entry.queue == const.EVENT_HOOK_QUEUE or entry.queue == const.SPOT_CHECK_QUEUE then
    state.eventHooks = (state.eventHooks or 0) + change
  end
  if entry.queue == const.REPARSE_QUEUE then state.reparsing = (state.reparsing or 0) + change end
  if entry.queue == const.RUN_HOOK_QUEUE then
    state.runHooks = (state.runHooks or 0) + change
    wake()
  end
end

-- A link to a page that was gone in an earlier run may mean that it is back.
local function may_be_back(entry, scope)
  local failure = scope == 'task' and failure_of(entry.id)
  failure = failure and cjson.decode(failure)
  return failure and failure.lasting and failure.pass ~= state.pass
end

-- Returns whether a page that is done has changed since. A sitemap's date is compared with its earlier one, so the
-- site's clock does not matter. A run is sure to see only the changes before its start, so no later time is kept.
local function note_lastmod(id, lastmod)
  local started_at, known = state.startedAt or 0, tonumber(redis.call('HGET', key('lastmods'), id))
  if lastmod == 0 then
    -- A link has led here first. This keeps a sitemap from having the page fetched twice in one run.
    if not known and not seen('task', id) then redis.call('HSET', key('lastmods'), id, integer_text(started_at)) end
    return false
  end
  local date = math.min(lastmod, started_at)
  local is_later = not known or date > known
  if is_later or known == started_at then redis.call('HSET', key('lastmods'), id, integer_text(date)) end
  -- In a shared filter, a page with no date is one that another task has fetched.
  return is_later and (known or not shared) and seen('task', id)
end

local function admit(entry)
  if entry.root then
    -- Later runs filter a seed as they filter a link.
    local seed = setmetatable({ origin = 'link' }, { __index = entry })
    redis.call(entry.origin == 'push' and 'HSET' or 'HSETNX', key('roots'), entry.id, pack_entry(seed))
  end
  if entry.lastmod and note_lastmod(entry.id, entry.lastmod) then entry.origin = 'revisit' end
  if redis.call('HEXISTS', key('pending'), entry.id) == 1 then
    if budgets and entry.origin == 'start' then rank_again(entry.id) end
    return skip(entry, const.STAT.duplicate, const.SKIP_REASON.queued)
  end
  local scope = entry.origin == 'link' and entry.filter or 'run'
  if scope ~= 'none' and (seen(scope, entry.id) or seen('skipped', entry.id)) then
    if may_be_back(entry, scope) then
      entry.origin = 'revisit'
    elseif entry.origin ~= 'push' then
      return skip(entry, const.STAT.duplicate, const.SKIP_REASON.fetched)
    elseif entry.root then
      state.followUp = true
      return skip(entry, const.STAT.held, const.SKIP_REASON.held)
    else
      entry.filter = 'none'
    end
  end
  local failure = failure_of(entry.id)
  if failure and entry.origin ~= 'push' and cjson.decode(failure).pass == state.pass then
    return skip(entry, const.STAT.duplicate, const.SKIP_REASON.failed)
  end
  if rules.adaptive and is_not_due(entry) then return skip(entry, const.STAT.notDue, const.SKIP_REASON.notDue) end
  if rules.maxDepth then
    if entry.depth > rules.maxDepth then
      if tracks_visits then track_list(entry, 0, 'shallow') end
      redis.call('HSET', key('too-deep'), entry.id, pack_entry(entry))
      return skip(entry, const.STAT.tooDeep, const.SKIP_REASON.tooDeep)
    end
    redis.call('HDEL', key('too-deep'), entry.id)
  end
  if failure then forget_failure(entry.id) end
  entry.attempts, entry.crashes = 0, 0
  count_pending(entry, 1)
  if is_page(entry) then count(const.STAT.enqueued) end
  enqueue(entry)
end
