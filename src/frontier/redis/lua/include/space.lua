--#include host-queues
-- Keeps a task from filling Redis, and lets it go on with the work that frees memory.
--
-- While Redis is short of memory, `state.space` is { pressure: 'nearlyFull' or 'full', room, growth }. `growth` holds
-- the bytes by which each route's pages have grown the store since the pressure last changed. It is negative for a route
-- whose pages take more out of the queue than they leave behind. `room` is how far they may all grow it when it is full.
local CHECK_MS = { limited = 100, unlimited = 1000 }
local LEAST_ROOM = 256 * 2 ^ 10
-- Estimates of what Redis spends on a queued request besides its data, and on a key or a filter's id.
local REQUEST_BYTES, KEY_BYTES, SEEN_BYTES = 250, 100, 10
-- A route that has this many pages waiting is worth waiting for.
local WORTH_PREFERRING = 100
-- Routes that may grow a full store are fetched this few at a time, since their links and items can't be refused.
local FEW_LEASES = 2

-- Returns the memory in use and its limit, or nothing if no limit applies. It must come before the script's writes.
local function memory_use()
  -- This sets nothing, but Redis refuses it at its limit. That tells even where INFO is denied.
  local probe = not input.full and redis.pcall('SET', KEYS[2], '', 'XX')
  if input.full or (type(probe) == 'table' and (probe.err or ''):find('OOM')) then
    redis.call('DEL', KEYS[2])
    return 1, 1
  end
  local info = redis.pcall('INFO', 'memory')
  -- A server that evicts only expiring keys may be a cache too, which is always near its limit.
  if type(info) ~= 'string' or info:find('maxmemory_policy:volatile', 1, true) then return end
  local function field(name) return tonumber(info:match('\n' .. name .. ':(%d+)')) or 0 end
  if field('maxmemory') > 0 then return field('used_memory') - field('mem_not_counted_for_evict'), field('maxmemory') end
end

local function check_space()
  if now < (state.spaceCheckAt or 0) and not input.full then return end
  local used, limit = memory_use()
  state.spaceCheckAt = now + (limit and CHECK_MS.limited or CHECK_MS.unlimited)
  local fill = limit and used / limit or 0
  local pressure = fill >= const.FILL.full and 'full' or fill >= const.FILL.nearlyFull and 'nearlyFull'
  local last = state.space
  if last and last.pressure ~= pressure then wake() end
  state.space = pressure and {
    pressure = pressure,
    room = math.max(LEAST_ROOM, math.floor((limit - used) / 4)),
    growth = last and last.pressure == pressure and last.growth or {},
  } or nil
end

local function growth_name(entry) return route_of(entry) or entry.queue end

-- Whether there is the memory to lease another request of a queue, with `leased` in flight.
local function has_space_for(queue, leased)
  local space = state.space
  if not space then return true end
  -- A sitemap queues its pages before its commit, so `growth` does not show them.
  if queue.queue == const.SITEMAP_QUEUE then
    local pages = -(state.parked or 0)
    for _, waiting in pairs(state.byRoute or {}) do pages = pages + waiting end
    return pages < const.QUEUED_WHEN_SHORT and leased < FEW_LEASES
  end
  local own = space.growth[growth_name(queue)] or 0
  if own < 0 then return true end
  if space.pressure == 'full' then
    local total = 0
    for _, bytes in pairs(space.growth) do total = total + bytes end
    -- A route that has had no turn yet may be the one that frees memory.
    return (total < space.room or own == 0) and leased < FEW_LEASES
  end
  -- Pages that are past a budget will not be fetched, so they can't be waited for.
  for route, waiting in pairs(own > 0 and not state.parked and state.byRoute or {}) do
    if waiting >= WORTH_PREFERRING and (space.growth[route] or 0) < 0 then return false end
  end
  return true
end

-- Going deep first keeps a queue short. With maxDepth it would find pages at a greater depth than they have.
local function takes_newest_first() return state.space and rules.order == 'priority' and not rules.maxDepth end

local function bytes_kept_of(item)
  local is_held = (rules.hold or item.heldIn) and not state.released
  local leaves = (item.to or (rules.sinks or {})[1]) and not (rules.keepItems or is_held)
    and not (state.anyUntaken and redis.call('HGET', key('item-types'), item.type) == 'untaken')
  local tracked = item.tracking and 2 * (#item.json + 2 * KEY_BYTES) or 0
  return (leaves and 0 or #item.json + KEY_BYTES) + (item.key and KEY_BYTES or 0) + tracked
end

-- Counts what a commit did to the store. `queued` is the change in the number of pending requests.
local function count_growth(entry, commit, queued)
  local request_bytes = #entry.data + REQUEST_BYTES
  local stays = commit.result == 'failed' or commit.revisitMs
  local bytes = (queued + (stays and 1 or 0)) * request_bytes + (commit.deferredBytes or 0)
  if commit.result == 'done' then bytes = bytes + SEEN_BYTES end
  for _, item in ipairs(commit.items or {}) do bytes = bytes + bytes_kept_of(item) end
  local growth, name = state.space.growth, growth_name(entry)
  growth[name] = (growth[name] or 0) + bytes
end
