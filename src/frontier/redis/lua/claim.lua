--#include runs
-- Leases the best requests of some queues.
-- input   { queues, limit, leaseMs, token, quarantined?, revision? }
-- result  { run, ids, entries, readyInMs?, hasQuarantined? }, with the entries packed. The nth lease's token is "<token>.<n>".
local BATCH = 200

-- Only for a while, since a failover may have lost the record of the revision that workers are waiting to load.
local RELOAD_WITHIN_MS = 30000
local outdated = input.revision and input.revision < (state.revision or 0) and now < (state.revisedAt or 0) + RELOAD_WITHIN_MS

if state.phase ~= 'running' or state.paused or outdated then
  state.hungry = true
  return reply({ ids = {} })
end

for _, id in ipairs(take_due('delayed', BATCH)) do enqueue(load_entry(id)) end
for _, lane in ipairs(take_due('resting', BATCH)) do reopen(lane:match('^(%S*) (.+)$')) end

local sinks_behind, any_resting = backed_up(), redis.call('EXISTS', key('resting')) == 1
local ids, set_aside, has_quarantined = {}, 0, nil

local function gives_work(queue)
  if (state.runHooks or 0) > 0 then return queue.queue == RUN_HOOK_QUEUE end
  return not ((sinks_behind or out_of_pages()) and is_fetched(queue))
end

local queues = {}
for _, name in ipairs(input.queues) do
  local queue = { queue = name, name = input.quarantined and name .. '!alone' or name, closed = {} }
  queue.page, queues[#queues + 1] = is_page(queue), queue
  if state.crashed and gives_work(queue) and redis.call('EXISTS', key('ready:' .. name .. '!alone')) == 1 then
    has_quarantined = true
  end
end

-- The lanes at the front of each ready set, the best last. Past the horizon, one that was not read may be better.
local function best_lanes(wanted)
  local lanes, horizon, merged = {}, math.huge, 0
  for _, queue in ipairs(queues) do
    local ready = gives_work(queue) and redis.call('ZRANGE', key('ready:' .. queue.name), 0, wanted - 1, 'WITHSCORES') or {}
    for i = #ready - 1, 1, -2 do lanes[#lanes + 1] = { queue = queue, host = ready[i], rank = tonumber(ready[i + 1]) } end
    if ready[1] then merged = merged + 1 end
    if #ready == 2 * wanted then horizon = math.min(horizon, tonumber(ready[#ready])) end
  end
  if merged > 1 then table.sort(lanes, function(a, b) return a.rank > b.rank end) end
  return lanes, horizon
end

local function take_place(host, name)
  if any_resting and redis.call('ZSCORE', key('resting'), lane_of(host, name)) then return false end
  if redis.call('HINCRBY', key('busy'), host, '1') <= rules.hostConcurrency then return true end
  redis.call('HINCRBY', key('busy'), host, '-1')
  redis.call('SADD', key('full:' .. host), name)
  return false
end

-- Leases a lane's first request, and returns the score of its next, or nothing if the lane is no longer ready.
local function take_first(lane)
  if not take_place(lane.host, lane.queue.name) then
    set_aside = set_aside + 1
    return
  end
  local lane_key = key('lane:' .. lane_of(lane.host, lane.queue.name))
  local first = redis.call('ZRANGE', lane_key, '0', '1', 'WITHSCORES')
  redis.call('ZREM', lane_key, first[1])
  ids[#ids + 1] = first[1]
  if lane.queue.page then
    state.spent = state.spent + 1
    count('scheduler/dequeued')
  end
  return first[4]
end

local function wants_more() return #ids < input.limit and set_aside < BATCH end

while wants_more() do
  local lanes, horizon = best_lanes(math.min(input.limit - #ids, BATCH))
  if not lanes[1] then break end
  while lanes[1] and lanes[#lanes].rank <= horizon and wants_more() and gives_work(lanes[#lanes].queue) do
    local lane = table.remove(lanes)
    lane.score = take_first(lane)
    if lane.score then
      lane.rank = tonumber(lane.score)
      local place = 1
      while lanes[place] and lanes[place].rank > lane.rank do place = place + 1 end
      table.insert(lanes, place, lane)
    else
      table.insert(lane.queue.closed, lane.host)
    end
  end
  for _, queue in ipairs(queues) do
    if queue.closed[1] then redis.call('ZREM', key('ready:' .. queue.name), unpack(queue.closed)) end
    queue.closed = {}
  end
  for _, lane in ipairs(lanes) do
    if lane.score then redis.call('ZADD', key('ready:' .. lane.queue.name), lane.score, lane.host) end
  end
end

local result = { run = state.run, ids = ids, entries = {}, hasQuarantined = has_quarantined }
local expiry = whole(now + input.leaseMs)
for from = 1, #ids, BATCH do
  local to, leases = math.min(#ids, from + BATCH - 1), {}
  for i, packed in ipairs(redis.call('HMGET', key('pending'), unpack(ids, from, to))) do
    local n = from + i - 1
    result.entries[n], leases[2 * i - 1], leases[2 * i] = packed, expiry, string.format('%s %s.%d', ids[n], input.token, n)
  end
  redis.call('ZADD', key('leases'), unpack(leases))
end
state.leased = state.leased + #ids
if #ids == input.limit then return reply(result) end

state.hungry = true
if set_aside == BATCH then result.readyInMs = 0 end
for _, name in ipairs({ 'delayed', 'resting' }) do
  local due = redis.call('ZRANGE', key(name), 0, 0, 'WITHSCORES')[2]
  if due then result.readyInMs = math.min(result.readyInMs or math.huge, math.max(0, due - now)) end
end
return reply(result)
