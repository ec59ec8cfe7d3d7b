--#include runs
-- Ends the run of a task with several partitions. It runs on the leader, after the caller has twice found every
-- partition idle and unchanged. Since then, new work can only have arrived through the leader, as is checked here.
-- input   { version, sequence, others: { pages, failures, followUp, tallied, gave, tooDeep }, batches: of all partitions }
if state.version == input.version and state.sequence == input.sequence then end_run_if_idle(input.others, input.batches) end
return reply(true)
