--#include runs
--#include leases
-- Leases the best requests of some queues.
-- input   { queues, limit, leaseMs, token, alone? }
-- result  { leases, readyInMs?, suspects? }
local BATCH = 200

if state.phase ~= 'running' or state.paused then
  state.hungry = true
  return reply({ leases = {} })
end

for _, id in ipairs(take_due('delayed', BATCH)) do enqueue(load_entry(id)) end
for _, lane in ipairs(take_due('resting', BATCH)) do reopen(lane:match('^(%S*) (.+)$')) end

local heads = {}
local function look(queue, name)
  local first = redis.call('ZRANGE', key('ready:' .. name), 0, 0, 'WITHSCORES')
  heads[queue] = first[1] and { queue = queue, name = name, host = first[1], rank = tonumber(first[2]) }
end
local suspects
for _, queue in ipairs(input.queues) do
  if (state.runHooks or 0) == 0 or queue == RUN_HOOK_QUEUE then
    look(queue, input.alone and queue .. '!alone' or queue)
    if state.crashed and redis.call('EXISTS', key('ready:' .. queue .. '!alone')) == 1 then suspects = true end
  end
end

local sinks_behind = backed_up()
local function best_lane()
  local best
  for _, head in pairs(heads) do
    local held_back = is_fetched(head) and (out_of_pages() or sinks_behind)
    if not held_back and (not best or head.rank < best.rank) then best = head end
  end
  return best
end

local leases = {}
local function lease_first(host, queue)
  local entry = load_entry(redis.call('ZPOPMIN', key('lane:' .. lane_of(host, queue)))[1])
  local lease = {
    id = entry.id, token = input.token .. '.' .. #leases, run = state.run, queue = entry.queue, host = host,
    depth = entry.depth, attempts = entry.attempts, crashes = entry.crashes, data = entry.data,
  }
  redis.call('ZADD', key('leases'), now + input.leaseMs, lease_name(lease))
  redis.call('HINCRBY', key('busy'), host, 1)
  reopen(host, queue)
  state.leased = state.leased + 1
  if is_page(entry) then
    state.spent = state.spent + 1
    count('scheduler/dequeued')
  end
  leases[#leases + 1] = lease
end

local set_aside = 0
while #leases < input.limit and set_aside < BATCH do
  local lane = best_lane()
  if not lane then break end
  local resting = redis.call('ZSCORE', key('resting'), lane_of(lane.host, lane.name))
  if resting or tonumber(redis.call('HGET', key('busy'), lane.host) or 0) >= rules.hostConcurrency then
    if not resting then redis.call('SADD', key('full:' .. lane.host), lane.name) end
    redis.call('ZREM', key('ready:' .. lane.name), lane.host)
    set_aside = set_aside + 1
  else
    lease_first(lane.host, lane.name)
  end
  look(lane.queue, lane.name)
end
if #leases == input.limit then return reply({ leases = leases, suspects = suspects }) end

state.hungry = true
local ready_in = set_aside == BATCH and 0 or nil
for _, name in ipairs({ 'delayed', 'resting' }) do
  local due = redis.call('ZRANGE', key(name), 0, 0, 'WITHSCORES')[2]
  if due then ready_in = math.min(ready_in or math.huge, math.max(0, due - now)) end
end
return reply({ leases = leases, suspects = suspects, readyInMs = ready_in })
