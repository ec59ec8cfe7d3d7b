--#include runs
--#include breakdown
--#include page-notes
-- Reads the last guess of a batch, or decides on some of its first. `keep_guess` in page-notes.lua stores them.
-- input   { batch, decision?, upTo? }
-- result  a `WaitingGuess` or false; with a decision, { decided, more }
local STEP_BYTES = 256 * 2 ^ 10
local batch_key = key('guesses:' .. input.batch)

local function unpack_guess(member)
  local head_end = member:find('\n', 1, true)
  local head = cjson.decode(member:sub(1, head_end))
  return head, unpack_entry(head.id, head.entry), member:sub(head_end + 1)
end

local function read_last()
  local last = redis.call('ZRANGE', batch_key, -1, -1, 'WITHSCORES')
  if not last[1] then return false end
  local head, entry = unpack_guess(last[1])
  return {
    id = entry.id, queue = entry.queue, depth = entry.depth, data = entry.data,
    place = tonumber(last[2]), about = head.about,
  }
end

local function release(entry, output)
  local items_before = state.progress.items
  count_tally(output.tally or {})
  keep_page(entry, output, trace_page(entry, output), describe_source(entry))
  add_to_breakdown(entry, 0, state.progress.items - items_before + (output.deferredItems or 0), 0)
end

local function withdraw(entry, run)
  if run == state.run then
    state.progress.pages, state.spent = state.progress.pages - 1, math.max(0, state.spent - 1)
    if budgets then charge_budgets(entry, -1) end
  end
  entry.queue, entry.filter, entry.origin = route_of(entry) .. const.REDO_SUFFIX, 'none', 'link'
  apply_in(partition_of(entry.id), { entries = { entry } })
end

if not input.decision then return reply(read_last()) end
local decided, bytes = 0, 0
while state.phase == 'running' and bytes < STEP_BYTES do
  local member = redis.call('ZRANGEBYSCORE', batch_key, '-inf', input.upTo, 'LIMIT', 0, 1)[1]
  if not member then break end
  redis.call('ZREMRANGEBYRANK', batch_key, 0, 0)
  local head, entry, parcel = unpack_guess(member)
  if input.decision == 'release' and head.run == state.run then
    release(entry, cjson.decode(parcel))
  else
    withdraw(entry, head.run)
  end
  decided, bytes = decided + 1, bytes + #member
end
if redis.call('EXISTS', batch_key) == 0 then redis.call('SREM', key('batches'), input.batch) end
save_breakdown()
return reply({ decided = decided, more = bytes >= STEP_BYTES })
