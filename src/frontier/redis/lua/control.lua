--#include runs
--#include held
-- Carries out a user's command.
-- input   { action, token, fresh?, idempotencyKey?, reason?, run?, hasArchive? }. The last idempotency key is stored as
--         `state.tick`.
-- result  false if the task's state does not allow it; { name, tasks } if a fresh start would empty a shared filter
if state.lastCommand == input.token then return reply(true) end
if input.run and input.run ~= state.run then return reply(false) end
local is_decision = input.action == 'release' or input.action == 'discard'
if state.phase == 'cancelled' and not is_decision then return reply(input.action == 'cancel') end
if input.idempotencyKey and input.idempotencyKey <= (state.tick or 0) then return reply(true) end

local actions = {}

function actions.start()
  if state.phase == 'running' then return false end
  if not rules.seeded and state.phase == 'waiting' then return false end
  if input.fresh and shared and redis.call('SCARD', shared .. ':members') > 1 then
    return { name = state.shared, tasks = redis.call('SMEMBERS', shared .. ':members') }
  end
  if input.fresh then forget_pages(state.era + 1) end
  start_run(input.idempotencyKey)
end

function actions.retry()
  if state.discarded and state.phase ~= 'running' then return start_run(nil, nil, true) end
  state.followUp = state.followUp or state.discarded
  if state.run > 0 then return retry_failed() end
  -- No run has started, so any failures are pushed entries that were invalid.
  if redis.call('EXISTS', key('failed')) == 0 then return false end
  start_run(nil, nil, true)
end

function actions.reparse()
  if state.phase == 'running' or not input.hasArchive then return false end
  start_run(nil, true)
end

-- While `state.releasing`, the steps of the item stage store what is held, and the run does not end.
function actions.release()
  local failure = state.verdict and state.verdict.failure
  local needs_new_review = state.phase == 'running' and (state.reviewing or failure)
    or state.phase == 'failed' and state.reason == failure
  if not (needs_new_review or state.held) then return false end
  if needs_new_review then
    begin_pass({})
    state.releasedPass = state.pass
  end
  if state.phase ~= 'finished' then
    state.released = true
  elseif state.closedPass == state.pass then
    -- It takes no page, and ends again when the items' hooks have been called.
    state.phase, state.reason = 'running', nil
  end
  state.decided, state.releasing = state.held or 0, state.held and true
end

-- `held-pages` stays, so the next run fetches the pages again.
function actions.discard()
  if not state.held or state.releasing then return false end
  state.discarded, state.decided = true, state.held
  discard_held()
  -- With nothing left to release, the run can't become the one that later runs are compared with.
  if state.verdict and state.phase ~= 'running' then state.verdict.failure = nil end
end

function actions.cutOff()
  if state.phase ~= 'running' then return false end
  state.offline = true
end

function actions.pause() state.paused = input.reason or const.REASON.paused end

function actions.resume()
  state.paused = nil
  wake()
end

function actions.cancel()
  state.paused = nil
  end_run('cancelled', state.reason or const.REASON.cancelled)
end

function actions.abort() end_run('failed', input.reason) end

local denied = actions[input.action]()
if denied ~= nil then return reply(denied) end
state.lastCommand, state.tick = input.token, input.idempotencyKey or state.tick
new_version()
sweep()
end_run_if_idle()
return reply(true)
