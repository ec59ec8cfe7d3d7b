--#include task
-- Notes what the end of a run reports: see store/incidents.ts. The state holds it, so that it costs no command.
--   refusals   a run's number -> JSON of the Incident of its items that sinks refuse, which may be after the next has begun

local function add_incident(known, amount, example)
  local total = (known and known.count or 0) + amount
  return total > 0 and { count = total, example = known and known.example or example } or nil
end

-- `group` is 'failedBy' or 'incidents'.
local function note_incident(group, kind, amount, example)
  state[group] = state[group] or {}
  state[group][kind] = add_incident(state[group][kind], amount, example)
end

local function count_failure(kind, example)
  if kind ~= const.FAILURE_KIND.gone then state.progress.failures = state.progress.failures + 1 end
  note_incident('failedBy', kind, 1, example)
end

local function count_refusal(run, amount, example)
  local known = redis.call('HGET', key('refusals'), integer_text(run))
  local refusals = add_incident(known and cjson.decode(known), amount, example)
  if not refusals then return redis.call('HDEL', key('refusals'), integer_text(run)) end
  redis.call('HSET', key('refusals'), integer_text(run), cjson.encode(refusals))
end
