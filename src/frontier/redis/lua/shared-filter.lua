-- Joins or leaves the filter that the tasks of one hash tag share. It runs while the task has no state.
--   shared           { terms: the settings of all its tasks, founder: the first task, era: the generation, size }
--   shared:members   the tasks
--   shared:<founder>:<generation>:<n>   the filter's sets or chunks. A new filter has a new founder, so deleting the
--                                       previous filter can't delete the new one's keys.
-- KEYS     as in include/task.lua
-- ARGV[1]  { task, settings? }: with settings the task joins, and without them it leaves
-- result   on joining, the settings in force; if the last task leaves, the founder whose keys are now to be deleted
local input = cjson.decode(ARGV[1])
local shared = KEYS[1]:match('^.-}:') .. 'shared'
local members, orphan = shared .. ':members', KEYS[1]:sub(1, -#'state' - 1) .. 'orphan'

if input.settings then
  if redis.call('EXISTS', shared) == 0 then
    redis.call('HSET', shared, 'terms', input.settings, 'founder', input.task, 'era', 0, 'size', 0)
  end
  local settings = redis.call('HGET', shared, 'terms')
  if settings == input.settings then redis.call('SADD', members, input.task) end
  return cjson.encode({ result = settings })
end

if redis.call('SREM', members, input.task) == 1 and redis.call('EXISTS', members) == 0 then
  -- Kept among the task's keys, so that whoever finishes an interrupted deletion gets the same answer.
  redis.call('SET', orphan, redis.call('HGET', shared, 'founder'))
  redis.call('DEL', shared)
end
return cjson.encode({ result = redis.call('GET', orphan) })
