--#include forget
--#include incidents
-- Records what a sink did.
--   delivered    the last few items that have left the outbox, kept as a sample for the user
--   item-types   a type -> 'taken' once a sink has taken an item of it, or 'untaken' while sinks have only passed them
-- input  { action, sink, ... }, with the fields that each action reads
local sink = state.sinks[input.sink]
local actions = {}

local function keep_sample()
  local ITEMS, MAX_ITEM_BYTES = 20, 64 * 2 ^ 10
  local last = redis.call('XREVRANGE', key('delivered'), '+', '-', 'COUNT', 1)[1]
  local taken = redis.call('XREVRANGE', key('items'), input.cursor, last and '(' .. last[1] or '-', 'COUNT', ITEMS)
  for i = #taken, 1, -1 do
    local id, fields = unpack(taken[i])
    if #fields[8] <= MAX_ITEM_BYTES then redis.call('XADD', key('delivered'), 'MAXLEN', ITEMS, id, unpack(fields)) end
  end
end

function actions.acknowledge()
  if not sink or sink.epoch ~= input.epoch or sink.cursor ~= input.from then return end
  if not has_item(input.cursor, input.lastId) then return end
  local was_backed_up = sinks_backed_up()
  sink.cursor, sink.error = input.cursor, nil
  sink.backlog, sink.bytes = sink.backlog - input.items, math.max(0, sink.bytes - input.bytes)
  for _, each in ipairs(input.rejected) do
    if redis.call('HSET', key('refused'), each.name, each.json) == 1 then count_refusal(each.run, 1, each.example) end
  end
  for stat, amount in pairs(input.stats) do count(stat, amount) end
  for _, name in ipairs(input.takenTypes) do redis.call('HSET', key('item-types'), name, 'taken') end
  for _, item in ipairs(has_declared_sinks() and input.untaken or {}) do
    state.anyUntaken = true
    redis.call('HSETNX', key('item-types'), item.type, 'untaken')
    if is_before(state.forgottenTo or '0-0', item.cursor) then redis.call('SADD', key('untaken'), item.cursor) end
  end
  if (has_declared_sinks() or input.takenTypes[1]) and not rules.keepItems then keep_sample() end
  forget_delivered()
  if was_backed_up then wake() end
end

function actions.reportError()
  if sink and sink.backlog > 0 then sink.error = input.error end
end

function actions.redeliver()
  if not sink or redis.call('HDEL', key('refused'), input.name) == 0 then return end
  count_refusal(input.item.run, -1)
  append_item(input.item, input.item.run, input.sink)
end

actions[input.action]()
return reply(true)
