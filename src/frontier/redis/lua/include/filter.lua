--#include task
--#include bloom
-- The pages that are done, by scope: 'task', 'run', or 'skipped' for those that this run chose not to fetch.
-- A scope with a layout in `state.blooms` is a Bloom filter, and any other is exact.
--
-- The exact filter: ids are 64-bit integers in many small sets, which Redis stores at 8 bytes a member for as
-- long as a set has at most 512. Linear hashing splits one set at a time, so there is never a big rehash.
local IDS_PER_SET = 190

local blooms = state.blooms

local function filter_name(scope) return scope == 'task' and 'seen:' .. state.era or scope .. ':' .. state.run end

local prefixes = {}
local function filter_prefix(scope)
  prefixes[scope] = prefixes[scope] or key(filter_name(scope) .. ':')
  return prefixes[scope]
end

local function sets_for(size) return math.floor(size / IDS_PER_SET) + 1 end

local function set_of(id, sets)
  local _, bits = math.frexp(sets)
  local index = tonumber(id:sub(-15)) % 2 ^ bits
  return index < sets and index or index - 2 ^ (bits - 1)
end

local function set_key(scope, index) return filter_prefix(scope) .. whole(index) end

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
  if blooms[scope] then
    local new = bloom_add(blooms[scope], filter_prefix(scope), id)
    if new then state.sizes[scope] = state.sizes[scope] + 1 end
    return new
  end
  local sets = sets_for(state.sizes[scope])
  if redis.call('SADD', set_key(scope, set_of(id, sets)), id) == 0 then return false end
  state.sizes[scope] = state.sizes[scope] + 1
  if sets_for(state.sizes[scope]) > sets then split(scope, sets) end
  return true
end

-- Leaves the filter's keys for tend to delete a few at a time. The caller then gives the filter a new name.
local function discard_filter(scope)
  local keys = blooms[scope] and blooms[scope].chunks or sets_for(state.sizes[scope])
  if state.sizes[scope] > 0 then redis.call('HSET', key('trash'), filter_name(scope), keys) end
  state.sizes[scope], prefixes[scope] = 0, nil
end
