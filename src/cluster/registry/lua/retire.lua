--#include registry
-- Takes an idle task off the active list. Whoever gives a task work touches it before and after, and those
-- keys are in another slot; so a touch counts for a while, and one that came after `touchedAt` was read wins.
-- input  { id, touchedAt, expiresAt? }
local TOUCH_COUNTS_MS = 3000

if tonumber(redis.call('ZSCORE', key('active'), input.id)) ~= input.touchedAt then return end
if now - input.touchedAt < TOUCH_COUNTS_MS then return end
redis.call('ZREM', key('active'), input.id)
if input.expiresAt then redis.call('ZADD', key('expiring'), input.expiresAt, input.id) end
