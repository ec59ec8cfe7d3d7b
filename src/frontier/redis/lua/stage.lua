--#include runs
--#include leases
--#include held
-- Reads and writes for one step of the item stage, which redis-stage.ts works out between `begin` and `apply`.
--   inbox     the stream of what pages have committed for the stage. `state.inbox` has its items and their bytes.
--   changes   the stream of changes
-- For the hashes, see stage-tables.ts.
--
-- A step holds the turn, `state.turn`, from `begin` on. Another step may take it over, a command or a revision ends it,
-- and a failover may lose it. `read` and `apply` then give false. So all that a step writes follows from what is there.
-- input  { action, token, lease?, ... }, with the fields that each action reads. With a lease, it must still be held.
local TURN_MS, STEP_BYTES = 2000, 256 * 2 ^ 10
-- Few, since each may bring a large item into the step.
local STEP_LOSSES = 100
local actions = {}

-- Calls a command for a list of any length. `unpack` has a limit. Returns the members of its replies.
local function call_for_all(command, name, list)
  local replies = {}
  for from = 1, #list, 1000 do
    local part = redis.call(command, key(name), unpack(list, from, math.min(#list, from + 999)))
    for _, member in ipairs(type(part) == 'table' and part or {}) do replies[#replies + 1] = member end
  end
  return replies
end

-- This and the next two give pairs of a name and a value, and whether more may follow.
local function read_stream(name)
  local found, bytes, last = {}, 0, '0-0'
  repeat
    local messages = redis.call('XRANGE', key(name), '(' .. last, '+', 'COUNT', 16)
    for _, message in ipairs(messages) do
      last, bytes = message[1], bytes + #message[2][2]
      found[#found + 1] = { last, message[2][2] }
      if bytes >= STEP_BYTES then return found, true end
    end
  until #messages < 16
  return found, false
end

local function read_group()
  local found, bytes = {}, 0
  while bytes < STEP_BYTES do
    local id = redis.call('ZRANGE', group_key(input.group), #found, #found)[1]
    if not id then return found, false end
    local json, about = read_held(id)
    if input.olderThanMs and about.at > now - input.olderThanMs then return found, false end
    found[#found + 1], bytes = { id, json }, bytes + #json
  end
  return found, true
end

-- `state.lostCursor` is the position of the scan.
local function read_losses()
  local found, page = {}, redis.call('HSCAN', key('lost'), state.lostCursor or '0', 'COUNT', STEP_LOSSES)
  for i = 1, #page[2], 2 do found[#found + 1] = { page[2][i], page[2][i + 1] } end
  return found, page[1] ~= '0', page[1]
end

-- The `release` command goes before all else, so it covers nothing that came after it.
local function read_source()
  if state.releasing then return read_stream('held'), true end
  if input.losses then return read_losses() end
  if input.group then return read_group() end
  return read_stream('inbox')
end

-- input  { losses? } or { group?, olderThanMs? }
function actions.begin()
  if input.losses and not rules.changes then return 'done' end
  if state.turn and state.turn.token ~= input.token and now < state.turn.endsAt then return 'busy' end
  if state.unindexedRun then
    index_old_held(STEP_BYTES)
    return 'more'
  end
  local found, more, lost_cursor = read_source()
  if not (found[1] or more or (lost_cursor and state.lostCursor)) then return 'done' end
  -- A step of huge items may outlast its turn, and would then be taken over for ever.
  local ms = state.turn and math.min(2 * state.turn.ms, 32 * TURN_MS) or TURN_MS
  state.turn = { token = input.token, ms = ms, endsAt = now + ms, lostCursor = lost_cursor }
  return { state = state, now = now, found = found, more = more }
end

-- input  { rows: [{ hash, fields }] }
function actions.read()
  local values = {}
  for i, rows in ipairs(input.rows) do values[i] = call_for_all('HMGET', rows.hash, rows.fields) end
  return values
end

local function add_effects(effects)
  for _, item in ipairs(effects.outbox) do append_item(item, state.run, item.only) end
  count_stored(effects.stored)
  if effects.duplicates > 0 then count(const.STAT.duplicateItem, effects.duplicates) end
  for _, request in ipairs(effects.hookRequests) do admit(request) end
  for _, change in ipairs(effects.changes) do
    redis.call('XADD', key('changes'), '*', 'json', change.json)
    state.changes = state.changes or { added = 0, changed = 0, removed = 0 }
    state.changes[change.kind] = state.changes[change.kind] + 1
  end
  for _, change in ipairs(effects.held) do
    if change.drop then drop_held(change.drop.pageId, change.drop.beforeRun) else add_held(change.json, change.about) end
  end
end

local function remove_from_inbox(taken)
  call_for_all('XDEL', 'inbox', taken.ids)
  local inbox = state.inbox
  inbox.items, inbox.bytes = inbox.items - taken.items, inbox.bytes - taken.bytes
  if redis.call('XLEN', key('inbox')) == 0 then state.inbox = nil end
end

-- input   { writes: [{ hash, set, deleted }], effects, yields?, taken?: { ids, items, bytes } of the inbox,
--           decided?: ids of what is held }
-- result  { closing }: whether the run's review or its last hook waits
function actions.apply()
  local was_backed_up = sinks_backed_up()
  for _, write in ipairs(input.writes) do
    call_for_all('HSET', write.hash, write.set)
    call_for_all('HDEL', write.hash, write.deleted)
  end
  add_effects(input.effects)
  for _, given in ipairs(input.yields or {}) do
    if given.queue then add_to_breakdown(given, 0, given.items, 0) end
    if given.category and rules.adaptive then track_found(given, given.changed) end
  end
  save_breakdown()
  if input.taken then remove_from_inbox(input.taken) end
  for _, id in ipairs(input.decided or {}) do remove_held(id) end
  if state.held then report_held() end
  local lost_cursor = state.turn.lostCursor
  if lost_cursor then state.lostCursor = lost_cursor ~= '0' and lost_cursor or nil end
  state.turn = nil
  if was_backed_up then wake() end
  end_run_if_idle()
  return { closing = (state.runHooks or 0) > 0 }
end

-- Only the leader has turns. The others are only read, for their failed and pending pages.
if state.index > 0 then return reply(actions.read()) end
if input.lease and not (state.phase == 'running' and redis.call('ZSCORE', key('leases'), lease_name(input.lease))) then
  return reply(input.action == 'begin' and 'done')
end
if input.action ~= 'begin' and not (state.turn and state.turn.token == input.token) then return reply(false) end
return reply(actions[input.action]())
