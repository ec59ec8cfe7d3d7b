-- The gate of one host, by the rules of host-state.ts. Run twice, it grants and releases nothing more.
-- key     the host's state, as JSON: it holds little more than the permits, so one read and one write cost least
-- input   { releases, renewals, pauseMs, asks, permitMs, roll } and the values of TIMING
-- result  an answer for each ask
local input = cjson.decode(ARGV[1])
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local stored = redis.call('GET', KEYS[1])
local host = stored and cjson.decode(stored) or {
  tenants = {}, permits = {}, line = {}, lanes = {},
  tickets = 0, lastStart = 0, roll = 0, pausedUntil = 0, latencyMs = 0,
}

local function delay_of(tenant) return math.max(tenant.limits.delayMs, tenant.learnedMs) end

local function stay(tenant, from)
  tenant.endsAt = math.max(tenant.endsAt, from + delay_of(tenant) * (1 + tenant.limits.jitter) + input.lingerMs)
end

local function release(id, report)
  local permit = host.permits[id]
  host.permits[id] = nil
  if not permit or not report then return end
  local tenant = host.tenants[permit.task]
  host.latencyMs = (host.latencyMs + report.latencyMs) / 2
  local throttle = tenant.limits.autoThrottle
  if throttle then
    local learned = (tenant.learnedMs + report.latencyMs / throttle.targetConcurrency) / 2
    if report.result ~= 'served' then learned = math.max(learned, tenant.learnedMs) end
    if report.result == 'failed' then learned = math.max(learned, 2 * permit.learnedMs, input.backOffMs) end
    tenant.learnedMs = math.floor(math.min(learned, throttle.maxDelayMs))
  end
  stay(tenant, now)
end

local in_use = 0

local function forget()
  local holding = {}
  for id, permit in pairs(host.permits) do
    if permit.endsAt <= now then
      host.permits[id] = nil
    else
      holding[permit.task] = true
      in_use = in_use + 1
    end
  end
  for task, tenant in pairs(host.tenants) do
    if tenant.endsAt <= now and not holding[task] then host.tenants[task] = nil end
  end
  for task, turn in pairs(host.line) do
    if turn.endsAt <= now then host.line[task] = nil end
  end
  for lane, opens_at in pairs(host.lanes) do
    if opens_at <= now then host.lanes[lane] = nil end
  end
end

local function strictest()
  local concurrency, gap = math.huge, 0
  for _, tenant in pairs(host.tenants) do
    concurrency = math.min(concurrency, tenant.limits.concurrency)
    gap = math.max(gap, delay_of(tenant) * (1 + tenant.limits.jitter * host.roll))
  end
  return concurrency, math.ceil(gap)
end

local function count(members, test)
  local found = 0
  for _, member in pairs(members) do
    if test(member) then found = found + 1 end
  end
  return found
end

-- Returns the wait, and the reason if the permit is refused.
local function decide(ask, task, tenant)
  local held = host.permits[ask.id]
  if host.pausedUntil > now then
    host.permits[ask.id] = nil
    return host.pausedUntil - now, 'paused'
  end
  if held then return math.max(0, held.startsAt - now) end

  local concurrency, gap = strictest()
  local poll = math.min(math.max(host.latencyMs / 4, input.minPollMs), input.maxPollMs)
  local starts_at = gap > 0 and math.max(now, host.lastStart + gap) or now

  local route = ask.route
  local lane = route and task .. ' ' .. route.name
  if lane then
    local opens_at = host.lanes[lane] or 0
    if opens_at > starts_at and not ask.inProgress then return opens_at - now, 'delay' end
    local busy = count(host.permits, function(permit) return permit.lane == lane end)
    if route.concurrency and busy >= route.concurrency then return poll, 'full' end
    starts_at = math.max(starts_at, opens_at)
  end

  local ticket = host.line[task] and host.line[task].ticket or host.tickets + 1
  local ahead = ask.inProgress and 0 or count(host.line, function(turn) return turn.ticket < ticket end)
  local early = starts_at + ahead * gap - now - ask.maxWaitMs
  if early > 0 or in_use + ahead >= concurrency then
    local wait = early > 0 and early or poll
    host.tickets = math.max(host.tickets, ticket)
    host.line[task] = { ticket = ticket, endsAt = now + wait + input.turnMs }
    return wait, early > 0 and 'delay' or 'full'
  end

  host.line[task] = nil
  host.permits[ask.id] = {
    task = task, lane = lane, startsAt = starts_at, learnedMs = tenant.learnedMs, endsAt = now + input.permitMs,
  }
  in_use = in_use + 1
  host.lastStart = math.max(host.lastStart, starts_at)
  -- Steps of the golden ratio spread one random number over all the permits of a batch.
  host.roll = (input.roll + in_use * 0.618034) % 1
  if lane and route.delayMs then
    host.lanes[lane] = starts_at + math.ceil(route.delayMs * (1 + ask.limits.jitter * host.roll))
  end
  return starts_at - now
end

for _, ended in ipairs(input.releases) do release(ended.id, ended.report) end
for _, id in ipairs(input.renewals) do
  if host.permits[id] then host.permits[id].endsAt = now + input.permitMs end
end
if input.pauseMs > 0 then host.pausedUntil = math.max(host.pausedUntil, now + input.pauseMs) end
forget()

local answers = {}
for i, ask in ipairs(input.asks) do
  local task = tostring(ask.task)
  local tenant = host.tenants[task] or { learnedMs = 0, endsAt = 0 }
  tenant.limits = ask.limits
  host.tenants[task] = tenant
  local wait, refused = decide(ask, task, tenant)
  stay(tenant, now + wait)
  answers[i] = { waitMs = math.ceil(wait), refused = refused }
end

local ends_at = math.max(now + input.permitMs, host.pausedUntil)
for _, tenant in pairs(host.tenants) do ends_at = math.max(ends_at, tenant.endsAt) end
for _, opens_at in pairs(host.lanes) do ends_at = math.max(ends_at, opens_at) end
redis.call('SET', KEYS[1], cjson.encode(host), 'PX', math.ceil(ends_at - now))
return cjson.encode(answers)
