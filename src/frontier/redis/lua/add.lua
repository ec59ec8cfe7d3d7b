--#include runs
-- Adds start or pushed requests. A pushed one starts a run if none is going.
-- input   { parcel, origin?: that of its requests, receipt? }
-- result  false if the task is cancelled
if state.phase == 'cancelled' then return reply(false) end

if input.receipt and not take_receipt(input.receipt.sender, input.receipt.serial) then return reply(true) end

-- What is pushed once runFinished is on its way belongs to the next run.
if input.origin == 'push' and state.closedPass == state.pass then state.followUp = true end
if input.origin and state.phase ~= 'running' then
  if input.origin ~= 'push' then return reply(false) end
  start_run()
end
open_and_ship(input.parcel)
sweep()
end_run_if_idle()
return reply(true)
