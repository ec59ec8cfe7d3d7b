--#include outputs
-- Stores what is held, in the leader. `memory/held-outputs.ts` is its twin.
--   held           the stream of it: `output` is a `HeldOutput`, and `about` is { group, run, pageId?, items, at }
--   held-groups    the set of its groups
--   held:<group>   the ids of a group's messages, oldest first. `state.heldSerial` gives their scores.
--   held-by-page   "<page> <run> <id>" for each message, ordered as text

local function group_key(group) return key('held:' .. group) end

local function run_group(run) return const.RUN_GROUP_PREFIX .. integer_text(run) end

local function page_prefix(page_id, run) return string.format('%s %010d ', page_id, run) end

local function read_held(id)
  local fields = redis.call('XRANGE', key('held'), id, id)[1][2]
  return fields[2], cjson.decode(fields[4])
end

local function add_held(json, about)
  about.at = now
  local id = redis.call('XADD', key('held'), '*', 'output', json, 'about', cjson.encode(about))
  state.held, state.heldSerial = (state.held or 0) + about.items, (state.heldSerial or 0) + 1
  redis.call('SADD', key('held-groups'), about.group)
  redis.call('ZADD', group_key(about.group), integer_text(state.heldSerial), id)
  if about.pageId then redis.call('ZADD', key('held-by-page'), 0, page_prefix(about.pageId, about.run) .. id) end
end

local function remove_held(id)
  local _, about = read_held(id)
  redis.call('XDEL', key('held'), id)
  state.held = state.held - about.items
  redis.call('ZREM', group_key(about.group), id)
  if redis.call('EXISTS', group_key(about.group)) == 0 then redis.call('SREM', key('held-groups'), about.group) end
  if about.pageId then redis.call('ZREM', key('held-by-page'), page_prefix(about.pageId, about.run) .. id) end
end

local function drop_held(page_id, before_run)
  local from, to = '[' .. page_prefix(page_id, 0), '(' .. page_prefix(page_id, before_run)
  for _, member in ipairs(redis.call('ZRANGEBYLEX', key('held-by-page'), from, to)) do
    remove_held(member:match('%S+$'))
  end
end

-- Brings the state's flags up to date, after any of the above.
local function report_held()
  state.holding = redis.call('EXISTS', group_key(run_group(state.run))) == 1 or nil
  if redis.call('XLEN', key('held')) == 0 then state.held, state.releasing, state.unindexedRun = nil, nil, nil end
end

local function discard_held()
  for _, group in ipairs(redis.call('SMEMBERS', key('held-groups'))) do redis.call('UNLINK', group_key(group)) end
  redis.call('UNLINK', key('held'), key('held-groups'), key('held-by-page'))
  report_held()
end

-- Adds again, with an index, about this many bytes of what format 1 held. Nothing else is added until all of it has
-- been, so the order stays.
local function index_old_held(bytes)
  while state.unindexedRun and bytes > 0 do
    local message = redis.call('XRANGE', key('held'), '-', '+', 'COUNT', 1)[1]
    if not message or message[2][3] then
      state.unindexedRun = nil
    else
      local output = cjson.decode(message[2][2])
      -- Of a large output, only the last part has the note.
      local tracking = output.items[1] and output.items[1].tracking
      output.pageId = output.page and output.page.id or tracking and tracking.page
      output.run, output.group = state.unindexedRun, run_group(state.unindexedRun)
      redis.call('XDEL', key('held'), message[1])
      state.held, bytes = state.held - #output.items, bytes - #message[2][2]
      add_held(cjson.encode(output), {
        group = output.group, run = output.run, pageId = output.pageId, items = #output.items,
      })
    end
  end
  report_held()
end
