--#include task
-- A round is what one run does with one category's lists. Only `stopEarly` and `adaptive` need them.
--   rounds   category -> JSON of its latest round, with the fields of `Round` in memory/rounds.ts
local keeps_rounds = rules.stopEarly or rules.adaptive
local round_of, leaves_out, note_list, note_found

-- Each call of a script makes its functions anew, which other tasks need not pay for.
if keeps_rounds then
  function round_of(entry)
    local round = redis.call('HGET', key('rounds'), entry.category or '')
    return round and cjson.decode(round)
  end

  local function save_round(entry, round) redis.call('HSET', key('rounds'), entry.category or '', cjson.encode(round)) end

  local function recurs(entry) return entry.filter == 'run' or (entry.filter == 'task' and entry.origin == 'start') end

  local function is_complete(round) return round.open == 0 and not round.broken end

  local function gap_after(round)
    if not rules.adaptive or not is_complete(round) then return 1 end
    local gap = round.found > 0 and math.floor(round.gap / (round.found + 1)) or 2 * round.gap
    return math.max(1, math.min(gap, rules.adaptive.maxRuns))
  end

  -- Whether the entry is a list of a category that is not due in this run.
  function leaves_out(entry)
    if not entry.category or entry.origin == 'push' or not recurs(entry) or state.freshRun == state.run then return false end
    local round, bounds = round_of(entry), rules.adaptive
    if not round or round.run == state.run or not is_complete(round) then return false end
    local elapsed = (state.horizon or state.startedAt) - round.startedAt
    if elapsed >= (bounds.maxMs or math.huge) then return false end
    if elapsed >= (bounds.minMs or 0) and state.run - round.run >= gap_after(round) then return false end
    round.leftOutOf = state.run
    save_round(entry, round)
    return true
  end

  -- Notes that a list was queued (1) or settled (-1), or has a `flaw`. The first such note in a run opens its round.
  function note_list(entry, change, flaw)
    if not recurs(entry) then return end
    local last = round_of(entry)
    local round = last
    if not last or last.run ~= state.run then
      round = { run = state.run, startedAt = state.dueAt or state.startedAt, found = 0, gap = 1, open = 0 }
      if last then
        round.gap, round.open, round.broken = gap_after(last), last.open, last.leftOutOf == state.run
        round.mayStop = is_complete(last) and not last.shallow
      end
    end
    round.open = math.max(0, round.open + change)
    if flaw then round[flaw] = true end
    save_round(entry, round)
  end

  function note_found(entry, found)
    local round = found > 0 and round_of(entry)
    if not round then return end
    round.found = round.found + found
    save_round(entry, round)
  end
end
