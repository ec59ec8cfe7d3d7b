--#include admit
--#include items
-- Applies what pages have given, at once or later. An output that waits is stored in the field `parcel`.
--   outbox    the stream of this partition's deferred outputs, which maintain.lua applies one at a time
--   transit   the stream of outputs for other partitions, which workers forward

-- Stores an output for partition `to`. With `redirect`, which is stored as `landing`, the output is kept only if the
-- page that the redirect led to is not done yet.
local function defer(to, output, redirect)
  if to == state.index then return redis.call('XADD', key('outbox'), '*', 'parcel', output) end
  -- A worker that is checking whether the run has ended sees from the sequence that something has happened.
  state.sequence, any_sent = state.sequence + 1, true
  redis.call('XADD', key('transit'), '*',
    'to', to, 'parcel', output, 'landing', redirect and cjson.encode(redirect) or '')
end

-- The twin of `pickPartition` in routing.ts.
local function partition_of(id) return state.partitions == 1 and 0 or tonumber(id:sub(1, 9)) % state.partitions end

-- Format 1 held only what `checks.hold` had of the latest run, with no index. The next steps of the stage add one.
if state.held and not state.heldSerial then state.heldSerial, state.holding, state.unindexedRun = 0, true, state.run end

local function is_holding() return rules.hold or state.holding end

-- Items never overtake those that pass through the inbox. Those that will be held there hold up no others.
local function needs_stage(items, page)
  if (state.inbox and state.inbox.flows) or rules.changes or is_holding() or (page and page.heldIn) then return true end
  for _, item in ipairs(items) do
    if item.key or item.job or item.heldIn then return true end
  end
end

-- Only the leader has an item stage, since one key may come from the pages of every partition. See stage.lua.
local function take_items(items, page, from, source)
  if not (from and from.replaces) then
    if not (items[1] or page) then return end
    if not needs_stage(items, page) then
      for _, item in ipairs(items) do append_item(item, state.run) end
      return count_stored(#items)
    end
  end
  local json = cjson.encode({ items = items[1] and items, page = page, from = from, source = source })
  if state.index > 0 then return defer(0, json) end
  redis.call('XADD', key('inbox'), '*', 'output', json)
  local inbox = state.inbox or { items = 0, bytes = 0 }
  for _, item in ipairs(items) do
    inbox.items, inbox.bytes = inbox.items + 1, inbox.bytes + #item.json
    inbox.flows = inbox.flows or state.released or not item.heldIn
  end
  state.inbox, state.gathers = inbox, state.partitions > 1 or nil
end

-- `source` is { queue?, host?, category? }: the rows of the breakdown, and the visit, that its items count for.
local function apply_output(output, source)
  for _, entry in ipairs(output.entries or {}) do admit(entry) end
  take_items(output.items or {}, output.page, output.from, source or output.source)
  for _, invalid in ipairs(output.rejects or {}) do
    record_failure(invalid.id, {
      data = invalid.data, error = invalid.error, attempts = 0, keptUntil = invalid.keptUntil, retry = invalid.retry,
    })
    if state.phase == 'running' then
      count_failure(invalid.kind or const.FAILURE_KIND.url, invalid.example or invalid.error)
    end
  end
  local row = output.row
  if row then redis.call(row.value and 'HSET' or 'HDEL', key(row.hash), row.field, unpack({ row.value })) end
end

local function apply_in(partition, output)
  if partition == state.index then apply_output(output) else defer(partition, cjson.encode(output)) end
end

-- The changed items of the deferred parts count for the visit too. Only a task with one partition tracks visits.
local function apply_and_defer(output, source)
  apply_output(output, source)
  local category = source and source.category
  for _, part in ipairs(output.rest or {}) do
    local parcel = part.parcel or ARGV[part.argument]
    if category then
      redis.call('XADD', key('outbox'), '*', 'parcel', parcel, 'category', category)
    else
      defer(part.to, parcel)
    end
  end
  if not output.uploaded then return end
  redis.call('PERSIST', key('staged:' .. output.uploaded.name))
  redis.call('XADD', key('outbox'), '*', 'staged', output.uploaded.name, unpack(category and { 'category', category } or {}))
end

-- Adds a page to the filters. Returns false if it was already done, and then whether it is new to the task.
local function mark_done(entry, id)
  if entry.filter == 'none' and entry.origin ~= 'start' then return true end
  local forced = entry.origin ~= 'link'
  local new_to_task = entry.filter == 'task' and remember('task', id)
  local new_to_run = (entry.filter == 'run' or forced or id ~= entry.id or state.starting) and remember('run', id)
  if entry.filter == 'task' and not forced then return new_to_task, new_to_task end
  return new_to_run, new_to_task
end

-- Lua's own comparison of text follows Redis's locale.
local function is_later_serial(serial, last)
  for at = 1, #serial do
    local byte, last_byte = serial:byte(at), last:byte(at) or -1
    if byte ~= last_byte then return byte > last_byte end
  end
  return false
end

-- Whether a sender's batch is new. Serials grow, and each sender's batches come in order.
local function take_receipt(sender, serial)
  if not is_later_serial(serial, redis.call('HGET', key('receipts'), sender) or '') then return false end
  redis.call('HSET', key('receipts'), sender, serial)
  return true
end
