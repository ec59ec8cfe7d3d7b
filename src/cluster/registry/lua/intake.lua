-- Moves a batch of pushed entries from a start key to its intake stream. The stream gives the batch an id, and keeps it
-- until a task has accepted it. A batch that is still in the stream is returned first.
-- KEYS    the start key, and the intake stream
-- result  the batch as a stream message, or nothing
local BATCH = 250

local function oldest() return redis.call('XRANGE', KEYS[2], '-', '+', 'COUNT', 1)[1] end

local waiting = oldest()
if waiting then return waiting end

local key_type, entries = redis.call('TYPE', KEYS[1]).ok, {}
if key_type == 'list' then
  entries = redis.call('RPOP', KEYS[1], BATCH)
elseif key_type == 'set' then
  entries = redis.call('SPOP', KEYS[1], BATCH)
elseif key_type == 'zset' then
  local scored = redis.call('ZPOPMAX', KEYS[1], BATCH)
  for i = 1, #scored, 2 do entries[#entries + 1] = scored[i] end
end
if not entries[1] then return false end
redis.call('XADD', KEYS[2], '*', 'entries', cjson.encode(entries))
return oldest()
