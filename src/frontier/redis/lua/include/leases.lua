--#include admit
--#include breakdown
-- The ways in which a lease ends.
--   leases   "<id> <token>" by the time at which it expires

local function lease_name(lease) return lease.id .. ' ' .. lease.token end

-- Frees the host slot that a lease took, and returns the lease's entry.
local function end_lease(id)
  local entry = load_entry(id)
  state.leased = state.leased - 1
  if is_page(entry) then state.spent = math.max(0, state.spent - 1) end
  if budgets then end_budget_lease(entry) end
  local busy = redis.call('HINCRBY', key('busy'), entry.host, '-1')
  if busy == 0 then redis.call('HDEL', key('busy'), entry.host) end
  if busy + 1 < rules.hostConcurrency and not (budgets and budgets.perHost) then return entry end
  for _, queue in ipairs(redis.call('SPOP', key('full:' .. entry.host), 1000)) do
    refresh_ready(entry.host, queue)
    wake()
  end
  return entry
end

local function remove_pending(entry)
  redis.call('HDEL', key('pending'), entry.id)
  count_pending(entry, -1)
  if is_page(entry) then state.spent = state.spent + 1 end
  if budgets then charge_budgets(entry, 1) end
end

local function classify_failure(entry, permanent)
  if entry.queue == const.START_QUEUE then return const.FAILURE_KIND.start end
  if not is_fetched(entry) then
    return entry.queue == const.REPARSE_QUEUE and const.FAILURE_KIND.page or const.FAILURE_KIND.system
  end
  local is_gone = permanent and entry.origin ~= 'start' and entry.origin ~= 'push'
  return is_gone and const.FAILURE_KIND.gone or const.FAILURE_KIND.page
end

local function list_as_failed(entry, cause)
  local kind = classify_failure(entry, cause.permanent)
  local gone = kind == const.FAILURE_KIND.gone or nil
  if tracks_visits then track_list(entry, 0, 'broken') end
  local was_seed = cause.permanent and redis.call('HDEL', key('roots'), entry.id) == 1 or nil
  -- A failed run hook is permanent, because the next run queues hooks of its own. `permanent` is stored as `lasting`.
  local permanent, attempts = cause.permanent or entry.queue == const.RUN_HOOK_QUEUE, entry.attempts + 1
  record_failure(entry.id, {
    entry = pack_entry(entry), error = cause.error, detail = cause.detail, lasting = permanent, attempts = attempts,
    root = was_seed, landing = cause.landing, lease = cause.lease and cause.lease.token, gone = gone,
  })
  if hooks.requestFailed and is_fetched(entry) then
    local failure = {
      data = entry.data, queue = entry.queue, error = cause.error, detail = cause.detail,
      attempts = attempts, run = state.run, gone = gone,
    }
    local id = const.SYSTEM_ID.requestFailed .. entry.id .. ':' .. state.pass .. ':' .. state.sequence
    admit(system_request(const.EVENT_HOOK_QUEUE, id, { failure = failure }))
  end
  count_failure(kind, cause.example or cause.error)
  count(gone and const.STAT.gone or const.STAT.failed)
  if not gone then add_to_breakdown(entry, 0, 0, 1) end
end

local function fail(entry, cause)
  remove_pending(entry)
  list_as_failed(entry, cause)
end

local function crash(entry, cause)
  entry.crashes = entry.crashes + 1
  count(const.STAT.recovered)
  state.crashed = true
  if entry.crashes < const.MAX_CRASHES then return requeue(entry) end
  fail(entry, { error = const.TOO_MANY_CRASHES .. cause })
end
