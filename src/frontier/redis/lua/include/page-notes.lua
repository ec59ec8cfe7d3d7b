--#include outputs
-- Keeps what a later run needs to know of a page's output. `page` is a `PageNote`.
--   archive      a page's id -> "<the run that fetched it> <where its record is>", in the partition of that id
--   held-pages   a page's id -> JSON of its entry, in the leader, until the item stage has stored its output. A later
--                run fetches those that are left.
--   held-here    the ids of this partition's pages that named a group in this run, if `state.heldHere`
--   tally        the counts of this run alone, for its review
--   batches      the set of the batches in which guesses wait
--   guesses:<batch>   by their places: JSON of { id, entry, run, about }, a newline, and JSON of what waits

local function count_tally(tally)
  for name, amount in pairs(tally) do
    state.tallied = true
    redis.call('HINCRBY', key('tally'), name, integer_text(amount))
  end
end

-- A list's finds are its new or changed items, which the item stage counts for its category.
local function describe_source(entry)
  local category = rules.adaptive and entry.filter == 'run' and (entry.category or '') or nil
  return { queue = entry.queue, host = entry.host, category = category }
end

local function note_archived(entry, page)
  if not (page and (page.archived or page.gone) and is_page(entry)) then return end
  local record = page.archived and integer_text(state.run) .. ' ' .. page.archived
  apply_in(partition_of(page.id), { row = { hash = 'archive', field = page.id, value = record } })
end

-- Returns the `Provenance` of a commit's output, or nil if nothing of its page can be held.
local function trace_page(entry, commit)
  local page = commit.page
  local names_group = commit.namesGroup or (page and page.heldIn)
  local is_held = names_group or is_holding()
  if not (is_held or state.inheritsHeld or state.reparse or state.heldHere) or not (page or is_page(entry)) then return end
  local from = { pageId = page and page.id or entry.id }
  if names_group then
    state.heldHere = true
    redis.call('SADD', key('held-here'), from.pageId)
  elseif not (is_held or state.inheritsHeld or state.reparse) then
    if redis.call('SISMEMBER', key('held-here'), from.pageId) == 0 then return end
  end
  if page and page.addition then return from end
  local is_repeat = is_page(entry) and entry.filter == 'none' and entry.origin ~= 'push'
  from.replaces = is_repeat and 'earlierRuns' or 'all'
  -- The next run finds other pages by itself.
  local may_be_missed = entry.filter == 'task' or entry.origin == 'push' or entry.origin == 'revisit'
    or entry.queue:find(const.REDO_SUFFIX, 1, true)
  if is_held and is_page(entry) and may_be_missed then
    from.refetch = cjson.encode({ run = state.run, id = entry.id, entry = pack_entry(entry) })
  end
  return from
end

local function keep_guess(entry, guess)
  local head = cjson.encode({ id = entry.id, entry = pack_entry(entry), run = state.run, about = guess.about })
  redis.call('ZADD', key('guesses:' .. guess.batch), integer_text(guess.place), head .. '\n' .. guess.parcel)
  redis.call('SADD', key('batches'), guess.batch)
end

-- With `pageDeferred`, one of the output's later parts has its `page` too, and applies it.
local function keep_page(entry, output, from, source)
  if output.guess then
    keep_guess(entry, output.guess)
    return apply_and_defer({ entries = output.entries, rest = output.rest, uploaded = output.uploaded })
  end
  note_archived(entry, output.page)
  if output.pageDeferred then output.page = nil end
  output.from = from
  apply_and_defer(output, source)
end

-- A page that has become another page gives nothing of its own any more. What it gave in this run is that other page's.
local function drop_duplicate_page(entry, page, from)
  skip(entry, const.STAT.duplicate, const.SKIP_REASON.samePage)
  if from and from.replaces then from.replaces = 'earlierRuns' end
  page = page and { id = page.id, itemKeys = page.itemKeys and '', gone = true, heldIn = page.heldIn }
  keep_page(entry, { page = page }, from)
end
