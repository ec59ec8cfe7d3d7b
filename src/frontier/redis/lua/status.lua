--#include task
-- result  { state, failed, tooDeep }
return reply({ state = state, failed = redis.call('HLEN', key('failed')) + redis.call('HLEN', key('refused')), tooDeep = redis.call('HLEN', key('too-deep')) })
