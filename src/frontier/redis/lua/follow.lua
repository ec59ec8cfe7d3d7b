--#include runs
--#include history
-- Brings a partition into step with the first one, which leads, and opens parcels that were shipped to it.
-- input   { lead: the first partition's state, sender?, shipments?: [{ serial, parcel, landing }] }
local lead = input.lead
if state.index > 0 and lead.version > state.version then
  if lead.era ~= state.era then forget_pages(lead.era) end
  if lead.run ~= state.run then
    start_run()
    state.dueAt, state.horizon = lead.dueAt, lead.horizon
  elseif lead.pass ~= state.pass then
    retry_failed()
  end
  state.version, state.run, state.pass, state.paused = lead.version, lead.run, lead.pass, lead.paused
  if lead.phase ~= 'running' then end_run(lead.phase, lead.reason) end
  wake()
end

for _, shipment in ipairs(input.shipments or {}) do
  if take_receipt(input.sender, shipment.serial) then
    local landing = shipment.landing ~= '' and cjson.decode(shipment.landing)
    local first, new = true, false
    if landing then first, new = first_visit(landing.entry, landing.id) end
    if new then tally(landing.entry.category, 0, 1) end
    if first then
      open_and_ship(cjson.decode(shipment.parcel))
    else
      skip_repeat(landing.entry)
    end
  end
end
sweep()
return reply(true)
