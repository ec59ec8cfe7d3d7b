--#include runs
--#include history
--#include page-notes
-- Copies the leader's run state to a partition, then applies the outputs that were forwarded to that partition.
-- input   { leader: the leader's state, sender?, forwarded?: [{ serial, output, redirect }] }
local leader = input.leader
if state.index > 0 and leader.version > state.version then
  if leader.era ~= state.era then forget_pages(leader.era) end
  if leader.run ~= state.run then
    start_run(nil, leader.reparse, leader.startedByRetry)
    state.dueAt, state.horizon = leader.dueAt, leader.horizon
  elseif leader.pass ~= state.pass and leader.pass == leader.releasedPass then
    begin_pass({})
  elseif leader.pass ~= state.pass then
    retry_failed()
  end
  state.version, state.run, state.pass, state.paused = leader.version, leader.run, leader.pass, leader.paused
  if leader.rechecked == state.run and state.rechecked ~= state.run then begin_recheck() end
  state.offline, state.released, state.inheritsHeld = leader.offline, leader.released, leader.inheritsHeld
  if leader.phase ~= 'running' then end_run(leader.phase, leader.reason) end
  wake()
end
if state.index > 0 then
  -- Hooks for the items that a review released keep a closed run open. What arrives meanwhile is for the next run.
  if leader.version == state.version then state.closedPass = leader.closedPass end
  state.holding = leader.holding
  local was_backed_up = state.leaderBackedUp
  state.starting, state.leaderBackedUp = leader.starting, leader.gathers and is_backed_up(leader) or nil
  if was_backed_up and not state.leaderBackedUp then wake() end
end

-- Only this partition knows whether the page that a redirect led to is done.
local function land(redirect, output)
  local first, new = mark_done(redirect.entry, redirect.id)
  if new then count_in_history(redirect.entry.category, 0, 1) end
  if first then return keep_page(redirect.entry, output, redirect.from) end
  drop_duplicate_page(redirect.entry, output.page, redirect.from)
end

for _, part in ipairs(input.forwarded or {}) do
  if take_receipt(input.sender, part.serial) then
    local output = cjson.decode(part.output)
    -- A page that was held comes after this partition's own seeds and failures, as on the leader.
    if output.entries and output.entries[1] and output.entries[1].origin == 'revisit' then sweep() end
    if part.redirect == '' then apply_and_defer(output) else land(cjson.decode(part.redirect), output) end
  end
end
sweep()
return reply(true)
