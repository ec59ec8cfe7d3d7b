--#include task
--#include bloom
-- The duplicate filters. Each scope is a set of ids:
--   task      pages that are done, in any run
--   run       pages that are done in this run
--   skipped   requests that this run chose not to fetch
--   listed    for `stopEarly`: the ids of all that list pages have held
--   noticed   those of `listed` that this run added
-- A scope with a layout in `state.blooms` is a Bloom filter, and any other is exact. The keys of `task` and `listed`
-- hold the generation, which a fresh start increases. It is stored as `era`.
--
-- An exact filter keeps its ids as 64-bit integers in many small sets. Redis stores a set of up to 512 integers at 8
-- bytes each. Linear hashing splits one set at a time, so there is never a big rehash.
local IDS_PER_SET = 190

local blooms = state.blooms

-- A filter that several tasks share has its keys in the same slot as the task's own. See shared-filter.lua.
local shared = state.shared and prefix:match('^.-}:') .. 'shared'
local shared_name
if shared then
  local founder, generation, size = unpack(redis.call('HMGET', shared, 'founder', 'era', 'size'))
  shared_name, state.sizes.task = ':' .. founder .. ':' .. generation, tonumber(size)
end

local function filter_name(scope)
  if scope == 'task' then return shared_name or 'seen:' .. state.era end
  return scope .. ':' .. (scope == 'listed' and state.era or state.run)
end

local function filter_key(name) return (name:sub(1, 1) == ':' and shared or prefix) .. name end

local prefixes = {}
local function filter_prefix(scope)
  prefixes[scope] = prefixes[scope] or filter_key(filter_name(scope)) .. ':'
  return prefixes[scope]
end

local function sets_for(size) return math.floor(size / IDS_PER_SET) + 1 end

local function set_of(id, sets)
  local _, bits = math.frexp(sets)
  local index = tonumber(id:sub(-15)) % 2 ^ bits
  return index < sets and index or index - 2 ^ (bits - 1)
end

local function set_key(scope, index) return filter_prefix(scope) .. integer_text(index) end

local function split(scope, new)
  local _, bits = math.frexp(new)
  local old, moved = set_key(scope, new - 2 ^ (bits - 1)), {}
  for _, id in ipairs(redis.call('SMEMBERS', old)) do
    if tonumber(id:sub(-15)) % 2 ^ bits == new then moved[#moved + 1] = id end
  end
  if not moved[1] then return end
  redis.call('SADD', set_key(scope, new), unpack(moved))
  redis.call('SREM', old, unpack(moved))
end

local function seen(scope, id)
  if state.sizes[scope] == 0 then return false end
  if blooms[scope] then return bloom_has(blooms[scope], filter_prefix(scope), id) end
  return redis.call('SISMEMBER', set_key(scope, set_of(id, sets_for(state.sizes[scope]))), id) == 1
end

-- Returns false if the filter held the id already.
local function remember(scope, id)
  local size = state.sizes[scope]
  if blooms[scope] then
    if not bloom_add(blooms[scope], filter_prefix(scope), id) then return false end
  else
    local sets = sets_for(size)
    if redis.call('SADD', set_key(scope, set_of(id, sets)), id) == 0 then return false end
    if sets_for(size + 1) > sets then split(scope, sets) end
  end
  state.sizes[scope] = size + 1
  if shared and scope == 'task' then redis.call('HINCRBY', shared, 'size', '1') end
  return true
end

-- Lists the filter's keys in `trash`, which maintain.lua deletes a few at a time. The caller must then change the run
-- or the generation, so that the filter gets new keys.
local function discard_filter(scope)
  if not state.sizes[scope] then return end
  local keys = blooms[scope] and blooms[scope].chunks or sets_for(state.sizes[scope])
  if state.sizes[scope] > 0 then redis.call('HSET', key('trash'), filter_name(scope), keys) end
  state.sizes[scope], prefixes[scope] = 0, nil
  if not shared or scope ~= 'task' then return end
  redis.call('HSET', shared, 'size', 0)
  shared_name = shared_name:match('^:%d+:') .. redis.call('HINCRBY', shared, 'era', 1)
end
