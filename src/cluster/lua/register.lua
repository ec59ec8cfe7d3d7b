--#include registry
-- Makes a task known to the fleet.
-- input  { id, startKey, bundle, format }; ARGV[2..4] are the record, the code and its source map
redis.call('SET', KEYS[1], input.format, 'NX')
if redis.call('HSETNX', key('tasks'), input.id, ARGV[2]) == 0 then return end
redis.call('ZADD', key('task-ids'), input.id, input.id)
redis.call('HSET', key('bundle:' .. input.bundle), 'code', ARGV[3], 'sourceMap', ARGV[4])
redis.call('SADD', key('bundle-users:' .. input.bundle), input.id)
redis.call('ZADD', key('listeners:' .. input.startKey), input.id, input.id)
refresh_feed(input.startKey)
touch(input.id)
