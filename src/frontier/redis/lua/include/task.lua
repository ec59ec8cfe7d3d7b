-- Opens one partition of a task, and ends the script if the task was deleted.
--
-- KEYS[1]  the partition's state, as JSON. Its other keys share that prefix, and so its Cluster slot.
-- KEYS[2]  a key that never exists. With it, Cluster refuses the whole script while the slot migrates,
--          where it would otherwise stop the script half-way at the first key that has moved.
-- ARGV[1]  the script's input, as JSON. For its field `full`, see `evenIfFull` in redis/out-of-memory.ts.
local stored = redis.call('GET', KEYS[1])
if not stored then return false end

local prefix = KEYS[1]:sub(1, -#'state' - 1)
local input = cjson.decode(ARGV[1])
if input.full then redis.call('DEL', KEYS[2]) end
local state = cjson.decode(stored)
local rules = state.rules
-- A commit nearly always changes the state, so it skips the comparison.
local unchanged = not input.commits and cjson.encode(state)
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local counted, skipped, any_sent = {}, {}, nil

local function key(name) return prefix .. name end

-- Redis would format a number as a float, which takes longer than most commands.
local function integer_text(number) return string.format('%d', number) end

local function count(stat, amount) counted[stat] = (counted[stat] or 0) + (amount or 1) end

-- Wakes idle workers. `state.hungry` is set when a claim finds too little, so a busy task publishes nothing.
local function wake()
  if not state.hungry then return end
  state.hungry = nil
  redis.pcall('PUBLISH', const.WAKE_CHANNEL, state.task)
end

-- Every script ends here.
local function reply(result)
  for stat, amount in pairs(counted) do
    redis.call('HINCRBYFLOAT', key('stats'), stat, amount % 1 == 0 and integer_text(amount) or amount)
  end
  local encoded = cjson.encode(state)
  if encoded ~= unchanged then redis.call('SET', KEYS[1], encoded) end
  return cjson.encode({
    result = result, skipped = skipped[1] and skipped, anySent = any_sent,
    hasInbox = (state.inbox or state.releasing) and true,
  })
end
