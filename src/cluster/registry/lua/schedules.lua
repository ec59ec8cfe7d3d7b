--#include registry
-- Reads and changes schedules, starts that wait for parent tasks, and expiry times.
-- input   { action, id?, ... }, with the fields that each action reads
-- result  JSON
local id, actions = input.id, {}

local function exists() return redis.call('HEXISTS', key('tasks'), id) == 1 end

function actions.now() return now end

-- The due trigger of each task, or with `all` every trigger.
function actions.triggers()
  local found = as_map(redis.call('ZRANGEBYSCORE', key('firings'), '-inf', input.all and '+inf' or now, 'WITHSCORES'), tonumber)
  for task, due_at in pairs(found) do
    found[task] = { dueAt = due_at, schedule = cjson.decode(redis.call('HGET', key('schedules'), task)) }
  end
  return found
end

function actions.schedule()
  if exists() then schedule(id, cjson.encode(input.schedule), input.dueAt) end
end

function actions.unschedule() return unschedule(id) == 1 end

function actions.advance()
  if tonumber(redis.call('ZSCORE', key('firings'), id)) ~= input.from then return end
  if input.dueAt then redis.call('ZADD', key('firings'), input.dueAt, id) else unschedule(id) end
end

-- A blocked start stores its idempotency key in the field `tick`.
function actions.block()
  if not exists() then return end
  redis.call('HSETNX', key('blocked'), id, cjson.encode({ tick = input.idempotencyKey or now, fresh = input.fresh }))
end

function actions.unblock()
  local start = redis.call('HGET', key('blocked'), id)
  if not start or cjson.decode(start).tick ~= input.idempotencyKey then return end
  redis.call('HDEL', key('blocked'), id)
  touch(id)
end

function actions.postponeExpiry() redis.call('ZADD', key('expiring'), 'XX', now + input.ms, id) end

return cjson.encode(actions[input.action]() or false)
