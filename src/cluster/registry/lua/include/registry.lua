-- The cluster's own keys, all in one slot.
--   format, last-id      the store's version, and the last task id that was given out
--   tasks, task-ids      id -> record as JSON, and the ids in order
--   bundle:<hash>        a spider's code; bundle-users:<hash> holds the tasks and deployments that have it
--   deployments          a deployed spider's name -> JSON
--   request:<hash>       the task that an idempotency key has started, as JSON. It expires.
--   revisions            the API's requests that a worker revise a task; revision:<token> is an answer. They expire.
--   listeners:<key>      the tasks that a start key could feed; feeds maps each start key to the newest
--   named:<spider>       its tasks; dependants:<id> holds the tasks that were submitted after that one
--   blocked              id -> JSON of the start that waits for the task's parents; `tick` is its idempotency key
--   schedules, firings   id -> schedule as JSON, and the triggers: ids by the time they are next due
--   proxy-lists          name -> URLs as JSON; proxy-lists-version counts the changes
--   active               tasks that may have work, by the time of their last touch
--   touches              the same, but a task stays when it has no more work
--   signed-out:<id>      a session of the dashboard that was signed out. It expires.
--   expiring, deleting   tasks by when they are to be deleted; id -> record of those being deleted
--   workers, beats       process -> JSON, and processes by when their last heartbeat expires
--   chores               the maintenance lock; maintenance is due again when it expires
--   rounds               counts the times that maintenance has run, while there are many start keys
--
-- KEYS[1] is `format`. KEYS[2] never exists, which makes Cluster refuse the script while the slot migrates.
-- ARGV[1] is the script's input, as JSON. For its field `full`, see `evenIfFull` in redis/out-of-memory.ts.
local input = cjson.decode(ARGV[1])
if input.full then redis.call('DEL', KEYS[2]) end
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

local function key(name) return 'cc:{cluster}:' .. name end

local function touch(id)
  redis.call('ZADD', key('active'), now, id)
  redis.call('ZADD', key('touches'), now, id)
  redis.call('ZREM', key('expiring'), id)
  redis.pcall('PUBLISH', 'cc:touched', id)
end

-- Returns the task that the start key now feeds.
local function refresh_feed(start_key)
  local newest = redis.call('ZRANGE', key('listeners:' .. start_key), -1, -1)[1]
  if newest then redis.call('HSET', key('feeds'), start_key, newest) else redis.call('HDEL', key('feeds'), start_key) end
  return newest
end

local function as_map(flat, convert)
  local map = {}
  for i = 1, #flat, 2 do map[flat[i]] = convert(flat[i + 1]) end
  return map
end

local function use_bundle(hash, id, code, source_map)
  redis.call('HSET', key('bundle:' .. hash), 'code', code, 'sourceMap', source_map)
  redis.call('SADD', key('bundle-users:' .. hash), id)
end

local function release_bundle(hash, id)
  redis.call('SREM', key('bundle-users:' .. hash), id)
  if redis.call('EXISTS', key('bundle-users:' .. hash)) == 0 then redis.call('UNLINK', key('bundle:' .. hash)) end
end

local function schedule(id, json, due_at)
  redis.call('HSET', key('schedules'), id, json)
  redis.call('ZADD', key('firings'), due_at, id)
end

local function unschedule(id)
  redis.call('HDEL', key('schedules'), id)
  return redis.call('ZREM', key('firings'), id)
end
