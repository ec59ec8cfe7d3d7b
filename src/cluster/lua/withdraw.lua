--#include registry
-- Stops a start key from feeding a task. With `delete`, it also takes the task off every list but `deleting`.
-- input  { id, startKey, bundle, delete? }
redis.call('ZREM', key('listeners:' .. input.startKey), input.id)
refresh_feed(input.startKey)

local record = input.delete and redis.call('HGET', key('tasks'), input.id)
if not record then return end
redis.call('HSET', key('deleting'), input.id, record)
redis.call('HDEL', key('tasks'), input.id)
for _, list in ipairs({ 'task-ids', 'active', 'expiring' }) do redis.call('ZREM', key(list), input.id) end
local users = key('bundle-users:' .. input.bundle)
redis.call('SREM', users, input.id)
if redis.call('EXISTS', users) == 0 then redis.call('UNLINK', key('bundle:' .. input.bundle)) end
