--#include admit
-- Parcels that are committed but not yet opened.
--   outbox    the stream of this partition's own, which tend opens one at a time
--   transit   the stream of those for other partitions, which workers carry over

-- `landing` is given when the parcel counts only if that page, where a redirect led, is not done yet.
local function ship(to, parcel, landing)
  if to == state.index then return redis.call('XADD', key('outbox'), '*', 'parcel', parcel) end
  -- So that whoever is checking whether the run has ended sees that something has happened.
  state.sequence = state.sequence + 1
  redis.call('XADD', key('transit'), '*', 'to', to, 'parcel', parcel, 'landing', landing and cjson.encode(landing) or '')
end

local function open_and_ship(parcel)
  open_parcel(parcel)
  for _, shipment in ipairs(parcel.rest or {}) do ship(shipment.to, shipment.parcel or ARGV[shipment.place]) end
end

-- Enters a page in the filters, and returns false if it had been done before; then whether it is new to the task.
local function first_visit(entry, id)
  if entry.filter == 'none' and entry.origin ~= 'start' then return true end
  local forced = entry.origin ~= 'link'
  local new_to_task = entry.filter == 'task' and remember('task', id)
  local new_to_run = (entry.filter == 'run' or forced or id ~= entry.id) and remember('run', id)
  if entry.filter == 'task' and not forced then return new_to_task, new_to_task end
  return new_to_run, new_to_task
end

local function skip_repeat(entry) skip(entry, 'dupefilter/filtered', 'the same page as one already fetched') end

-- Whether a sender's batch is new. Serials grow, and each sender's batches come in order.
local function take_receipt(sender, serial)
  if serial <= (redis.call('HGET', key('receipts'), sender) or '') then return false end
  redis.call('HSET', key('receipts'), sender, serial)
  return true
end
