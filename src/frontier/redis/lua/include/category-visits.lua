--#include task
-- A visit is what one run does with the list pages of one category. Only `stopEarly` and `adaptive` need visits.
--   rounds   category -> JSON of its latest visit, with the fields of `CategoryVisit` in memory/category-visits.ts
local tracks_visits = rules.stopEarly or rules.adaptive
local visit_of, is_not_due, track_list, track_found

-- Lua creates these functions again on every call, so tasks that do not track visits skip that cost.
if tracks_visits then
  function visit_of(entry)
    local visit = redis.call('HGET', key('rounds'), entry.category or '')
    return visit and cjson.decode(visit)
  end

  local function save_visit(entry, visit)
    redis.call('HSET', key('rounds'), entry.category or '', cjson.encode(visit))
  end

  local function is_list(entry) return entry.filter == 'run' or (entry.filter == 'task' and entry.origin == 'start') end

  local function is_complete(visit) return visit.open == 0 and not visit.broken end

  local function gap_after(visit)
    if not rules.adaptive or not is_complete(visit) then return 1 end
    local gap = visit.found > 0 and math.floor(visit.gap / (visit.found + 1)) or 2 * visit.gap
    return math.max(1, math.min(gap, rules.adaptive.maxRuns))
  end

  -- Whether the entry is a list of a category that is not due in this run.
  function is_not_due(entry)
    if not entry.category or entry.origin == 'push' or not is_list(entry) then return false end
    if state.freshRun == state.run then return false end
    local visit, bounds = visit_of(entry), rules.adaptive
    if not visit or visit.run == state.run or not is_complete(visit) then return false end
    local elapsed = (state.horizon or state.startedAt) - visit.startedAt
    if elapsed >= (bounds.maxMs or math.huge) then return false end
    if elapsed >= (bounds.minMs or 0) and state.run - visit.run >= gap_after(visit) then return false end
    visit.leftOutOf = state.run
    save_visit(entry, visit)
    return true
  end

  -- Records that a list page was queued (1) or ended (-1), or has a `flaw`. The first call in a run starts the visit.
  function track_list(entry, change, flaw)
    if not is_list(entry) then return end
    local last = visit_of(entry)
    local visit = last
    if not last or last.run ~= state.run then
      visit = { run = state.run, startedAt = state.dueAt or state.startedAt, found = 0, gap = 1, open = 0 }
      if last then
        visit.gap, visit.open, visit.broken = gap_after(last), last.open, last.leftOutOf == state.run
        visit.mayStop = is_complete(last) and not last.shallow
      end
    end
    visit.open = math.max(0, visit.open + change)
    if flaw then visit[flaw] = true end
    save_visit(entry, visit)
  end

  function track_found(entry, found)
    local visit = found > 0 and visit_of(entry)
    if not visit then return end
    visit.found = visit.found + found
    save_visit(entry, visit)
  end
end
