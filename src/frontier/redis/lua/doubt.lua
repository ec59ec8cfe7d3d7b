--#include leases
-- Makes ordinary failures of pages that this run found gone or moved. See `RunReview` in review.ts.
-- input  { ids, error? }. An id of another partition, or of a page that was doubted already, is passed over.

-- For a page that was counted as gone.
local function count_as_failed(entry, error)
  local gone = state.failedBy and state.failedBy[const.FAILURE_KIND.gone]
  count_failure(const.FAILURE_KIND.page, input.error or gone and gone.example or error)
  note_incident('failedBy', const.FAILURE_KIND.gone, -1)
  count(const.STAT.gone, -1)
  count(const.STAT.failed)
  add_to_breakdown(entry, 0, 0, 1)
end

for _, id in ipairs(input.ids) do
  local failure, moved = failure_of(id), redis.call('HGET', key('moved'), id)
  failure, moved = failure and cjson.decode(failure), moved and cjson.decode(moved)
  if moved then redis.call('HDEL', key('moved'), id) end
  local failed_now = failure and failure.run == state.run
  if failed_now and failure.lasting then
    if failure.gone then count_as_failed(unpack_entry(id, failure.entry), failure.error) end
    failure.error, failure.lasting, failure.landing, failure.gone = input.error or failure.error, nil, nil, nil
    save_failure(id, failure)
  elseif moved and not failed_now then
    local entry = unpack_entry(id, moved.entry)
    -- The task's filter may hold it now.
    if entry.origin == 'link' and entry.filter == 'task' then entry.origin = 'revisit' end
    state.progress.pages = state.progress.pages - 1
    list_as_failed(entry, { error = input.error or moved.landing })
  end
end
save_breakdown()
return reply(true)
