--#include leases
-- Extends leases.
-- input   { leases, leaseMs }
-- result  the tokens of those that are lost
local lost = {}
for _, lease in ipairs(input.leases) do
  if state.phase == 'running' and redis.call('ZSCORE', key('leases'), lease_name(lease)) then
    redis.call('ZADD', key('leases'), now + input.leaseMs, lease_name(lease))
  else
    lost[#lost + 1] = lease.token
  end
end
return reply(lost)
