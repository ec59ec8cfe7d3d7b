--#include registry
-- Removes everything that could start a task again. With `delete`, it also moves the task from every list to
-- `deleting`.
-- input  { id, startKey, delete? }
local id = input.id
local listened = redis.call('ZREM', key('listeners:' .. input.startKey), id) == 1
local successor = refresh_feed(input.startKey)
-- It may have to take a batch that this task left in the intake stream.
if listened and successor and tonumber(successor) < id then touch(successor) end
redis.call('HDEL', key('blocked'), id)
unschedule(id)

local stored = input.delete and redis.call('HGET', key('tasks'), id)
if not stored then return end
local record = cjson.decode(stored)
redis.call('HSET', key('deleting'), id, stored)
redis.call('HDEL', key('tasks'), id)
for _, list in ipairs({ 'task-ids', 'active', 'touches', 'expiring', 'named:' .. record.name }) do
  redis.call('ZREM', key(list), id)
end
for _, parent in ipairs(record.after or {}) do redis.call('SREM', key('dependants:' .. parent), id) end
redis.call('UNLINK', key('dependants:' .. id))
release_bundle(record.bundle, id)
