--#include registry
-- Replaces a task's record with its next revision.
-- input   { id }; ARGV[2..4] are the record, the code and its source map
-- result  0 if the task is gone, or another revision came first
local stored = redis.call('HGET', key('tasks'), input.id)
if stored == ARGV[2] then return 1 end
local old, new = stored and cjson.decode(stored), cjson.decode(ARGV[2])
if not old or old.revision + 1 ~= new.revision then return 0 end
redis.call('HSET', key('tasks'), input.id, ARGV[2])
if old.bundle ~= new.bundle then
  use_bundle(new.bundle, input.id, ARGV[3], ARGV[4])
  release_bundle(old.bundle, input.id)
end
touch(input.id)
return 1
