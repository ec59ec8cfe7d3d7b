--#include task
-- Writes shared notes, unless the task is gone.
-- input   { book, values, swap? }, where a null value deletes, and swap is { key, expected? }
-- result  false if swap's key holds neither what was expected nor the new value
local book, swap = key('notes:' .. input.book), input.swap
if swap then
  local current = redis.call('HGET', book, swap.key) or nil
  if current ~= swap.expected then return reply(current == input.values[swap.key]) end
end
for name, value in pairs(input.values) do
  if value == cjson.null then redis.call('HDEL', book, name) else redis.call('HSET', book, name, value) end
end
return reply(true)
