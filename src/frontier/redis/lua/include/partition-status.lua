--#include runs
local function partition_status()
  return {
    state = state,
    failed = redis.call('HLEN', key('failed')) + redis.call('HLEN', key('refused')),
    gone = redis.call('SCARD', key('gone')),
    refusals = redis.call('HGET', key('refusals'), integer_text(state.run)) or nil,
    tooDeep = redis.call('HLEN', key('too-deep')),
    warnings = state.warned and redis.call('HVALS', key('warnings')),
    idle = is_idle(),
  }
end
