--#include task
-- Writes to a task's key-value store, unless the task was deleted.
--   notes:<namespace>   key -> value
-- input   { namespace, values, swap? }, where a null value deletes, and swap is { key, expected? }
-- result  false if swap's key holds neither what was expected nor the new value
local hash, swap = key(const.KV_PREFIX .. input.namespace), input.swap
if swap then
  local current = redis.call('HGET', hash, swap.key) or nil
  if current ~= swap.expected then return reply(current == input.values[swap.key]) end
end
for name, value in pairs(input.values) do
  if value == cjson.null then redis.call('HDEL', hash, name) else redis.call('HSET', hash, name, value) end
end
return reply(true)
