--#include registry
-- Takes an idle task off the active list. A task's queues are in another slot, so one script can't both add work and
-- mark the task active. Whoever adds work therefore touches the task before and after. The task stays active if the
-- last touch is recent, or came after the caller read `touchedAt`.
-- input  { id, touchedAt, expiresAt? }
local MIN_ACTIVE_MS = 3000

if tonumber(redis.call('ZSCORE', key('active'), input.id)) ~= input.touchedAt then return end
if now - input.touchedAt < MIN_ACTIVE_MS then return end
redis.call('ZREM', key('active'), input.id)
if input.expiresAt then redis.call('ZADD', key('expiring'), input.expiresAt, input.id) end
