--#include registry
-- Tells the fleet that a task may have work.
-- input  { id }
if redis.call('HEXISTS', key('tasks'), input.id) == 1 then touch(input.id) end
