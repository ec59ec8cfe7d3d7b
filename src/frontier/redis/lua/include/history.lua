--#include task
-- Counts the pages of each category, by span: 'run', or 'day', counted from 1970 in UTC.
--   history:<span>            the periods that are kept
--   history:<span>:<period>   category -> "<pages fetched> <new ones>"
-- Pages with no category are buffered in `state.tally` until the run or day changes, which saves a command a page.

local function add_to_history(span, period, category, fetched, new)
  local index = key('history:' .. span)
  local rows = index .. ':' .. integer_text(period)
  local row = redis.call('HGET', rows, category)
  if not row and redis.call('ZADD', index, period, integer_text(period)) == 1 then
    local forgotten = period - (span == 'run' and const.PERIODS_KEPT.run or const.PERIODS_KEPT.day)
    for _, old in ipairs(redis.call('ZRANGEBYSCORE', index, '-inf', forgotten)) do
      redis.call('UNLINK', index .. ':' .. old)
    end
    redis.call('ZREMRANGEBYSCORE', index, '-inf', forgotten)
  end
  local is_new = not row and category ~= ''
  if is_new and redis.call('HLEN', rows) - redis.call('HEXISTS', rows, '') >= const.CATEGORIES_KEPT then
    category = const.OTHER_CATEGORIES
    row = redis.call('HGET', rows, category)
  end
  local fetched_before, new_before = (row or '0 0'):match('(%d+) (%d+)')
  redis.call('HSET', rows, category, string.format('%d %d', fetched_before + fetched, new_before + new))
end

local function write_history(category, run, day, fetched, new)
  add_to_history('run', run, category, fetched, new)
  add_to_history('day', day, category, fetched, new)
end

local function flush_history()
  if state.tally then write_history('', unpack(state.tally)) end
  state.tally = nil
end

local today = math.floor(now / const.DAY_MS)

local function count_in_history(category, fetched, new)
  local sum = state.tally
  if sum and (sum[1] ~= state.run or sum[2] ~= today) then flush_history() end
  if category then return write_history(category, state.run, today, fetched, new) end
  sum = state.tally or { state.run, today, 0, 0 }
  state.tally, sum[3], sum[4] = sum, sum[3] + fetched, sum[4] + new
end
