--#include outputs
-- Keeps what a later run needs to know of a page's output. `page` is a `PageNote`.
--   archive      a page's id -> "<the run that fetched it> <where its record is>", in the partition of that id
--   held-pages   a page's id -> JSON of its entry, in the leader, until the item stage has stored its output. A later
--                run fetches those that are left.
--   held-here    the ids of this partition's pages that named a group in this run, if `state.heldHere`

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
  if is_held and is_page(entry) and (entry.filter == 'task' or entry.origin == 'push' or entry.origin == 'revisit') then
    from.refetch = cjson.encode({ run = state.run, id = entry.id, entry = pack_entry(entry) })
  end
  return from
end

-- With `pageDeferred`, one of the output's later parts has its `page` too, and applies it.
local function keep_page(entry, output, from, source)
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
