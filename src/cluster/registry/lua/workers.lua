--#include registry
-- result  the latest heartbeat's JSON, for each live process
local live = {}
for _, name in ipairs(redis.call('ZRANGEBYSCORE', key('beats'), now, '+inf')) do
  live[#live + 1] = redis.call('HGET', key('workers'), name)
end
return live
