--#include runs
-- Adds start or pushed requests. A pushed request starts a run if none is running.
-- input   { output, origin?: the origin of its requests, receipt? }
-- result  false if the task is cancelled, or if start requests arrive when no run is running
if state.phase == 'cancelled' then return reply(false) end

if input.receipt and not take_receipt(input.receipt.sender, input.receipt.serial) then return reply(true) end

-- A push that arrives during a reparse, or after the run has closed, belongs to the next run.
if input.origin == 'push' and (state.offline or state.closedPass == state.pass) then state.followUp = true end
if input.origin and state.phase ~= 'running' then
  if input.origin ~= 'push' then return reply(false) end
  start_run()
end
apply_and_defer(input.output)
sweep()
end_run_if_idle()
return reply(true)
