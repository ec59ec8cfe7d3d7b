--#include runs
-- Adds start or pushed requests. A pushed one starts a run if none is going.
-- input   { parcel, receipt? }
-- result  false if the task is cancelled
if state.phase == 'cancelled' then return reply(false) end

local receipt = input.receipt
if receipt then
  if receipt.serial <= (redis.call('HGET', key('receipts'), receipt.sender) or '') then return reply(true) end
  redis.call('HSET', key('receipts'), receipt.sender, receipt.serial)
end

local first = (input.parcel.entries or {})[1]
-- What is pushed once runFinished is on its way belongs to the next run.
if first and first.origin == 'push' and state.closedPass == state.pass then state.followUp = true end
if first and state.phase ~= 'running' then
  if first.origin ~= 'push' then return reply(false) end
  start_run()
end
open_parcel(input.parcel)
sweep()
end_run_if_idle()
return reply(true)
