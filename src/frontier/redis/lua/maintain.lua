--#include partition-status
--#include leases
-- Does one bounded step of each kind of maintenance.
-- result  { more, state, failed, tooDeep, idle }
local BATCH = 200

local function reap_expired_leases()
  local expired = take_due('leases', BATCH)
  for _, name in ipairs(expired) do crash(end_lease(name:match('^%S+')), const.LEASE_EXPIRED) end
  return #expired == BATCH
end

local function apply_next_deferred()
  local message = redis.call('XRANGE', key('outbox'), '-', '+', 'COUNT', 1)[1]
  if not message then return false end
  apply_output(cjson.decode(message[2][2]))
  local category = message[2][4]
  if category and rules.adaptive then track_found({ category = category }, changed_items) end
  redis.call('XDEL', key('outbox'), message[1])
  return true
end

local function empty_trash()
  local name = redis.call('HKEYS', key('trash'))[1]
  if not name then return false end
  local left = redis.call('HINCRBY', key('trash'), name, -BATCH)
  for index = math.max(0, left), left + BATCH - 1 do redis.call('UNLINK', filter_key(name) .. ':' .. index) end
  if left <= 0 then redis.call('HDEL', key('trash'), name) end
  return true
end

local more = apply_next_deferred()
if state.phase == 'running' then
  more = reap_expired_leases() or more
  save_breakdown()
  sweep()
  end_run_if_idle()
end
more = empty_trash() or more or state.sweep ~= nil
local result = partition_status()
result.more = more
return reply(result)
