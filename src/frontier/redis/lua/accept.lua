--#include leases
-- Does one bounded step of accepting a run. See `RunReview` in review.ts.
-- input   { lease, listsComplete }
-- result  whether there is more to do
if state.phase ~= 'running' or not redis.call('ZSCORE', key('leases'), lease_name(input.lease)) then
  return reply(false)
end

local function store_held_items()
  local stored_count = 0
  while stored_count < const.ACCEPT_BATCH do
    local message = redis.call('XRANGE', key('held'), '-', '+', 'COUNT', 1)[1]
    if not message then
      state.held = nil
      return
    end
    local output = cjson.decode(message[2][2])
    store_items(output)
    redis.call('XDEL', key('held'), message[1])
    state.held, stored_count = state.held - #output.items, stored_count + #output.items + 1
  end
end

-- Returns whether there is more to do. `state.lostCursor` is the position of the scan.
local function remove_lost_items()
  local page = redis.call('HSCAN', key('lost'), state.lostCursor or '0', 'COUNT', const.ACCEPT_BATCH)
  for i = 1, #page[2], 2 do remove_if_lost(page[2][i], page[2][i + 1] ~= '' and not input.listsComplete) end
  state.lostCursor = page[1] ~= '0' and page[1] or nil
  return state.lostCursor ~= nil
end

if state.held then
  store_held_items()
  return reply(true)
end
return reply(rules.changes ~= nil and remove_lost_items())
