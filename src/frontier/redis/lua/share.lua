-- Joins or leaves the filter that the tasks of one hash tag share. It runs while the task has no state.
--   shared           { terms: the settings that all must have, founder, era, size }
--   shared:members   the tasks
--   shared:<founder>:<era>:<n>   the filter's sets or chunks. A filter that is founded anew has new keys, so it can't
--                                lose any to the deletion of the last one.
-- KEYS     as in include/task.lua
-- ARGV[1]  { task, terms? }: with terms it joins, and without them it leaves
-- result   on joining, the terms in force; on leaving last, the founder whose keys are now to be deleted
local input = cjson.decode(ARGV[1])
local shared = KEYS[1]:match('^.-}:') .. 'shared'
local members, orphan = shared .. ':members', KEYS[1]:sub(1, -#'state' - 1) .. 'orphan'

if input.terms then
  if redis.call('EXISTS', shared) == 0 then
    redis.call('HSET', shared, 'terms', input.terms, 'founder', input.task, 'era', 0, 'size', 0)
  end
  local terms = redis.call('HGET', shared, 'terms')
  if terms == input.terms then redis.call('SADD', members, input.task) end
  return cjson.encode({ result = terms })
end

if redis.call('SREM', members, input.task) == 1 and redis.call('EXISTS', members) == 0 then
  -- Kept among the task's keys, so that whoever finishes an interrupted deletion gets the same answer.
  redis.call('SET', orphan, redis.call('HGET', shared, 'founder'))
  redis.call('DEL', shared)
end
return cjson.encode({ result = redis.call('GET', orphan) })
