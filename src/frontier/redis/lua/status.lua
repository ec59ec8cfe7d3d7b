--#include task
-- result  { state, failed, tooDeep }
return reply({ state = state, failed = redis.call('HLEN', key('failed')), tooDeep = redis.call('HLEN', key('too-deep')) })
