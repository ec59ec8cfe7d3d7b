--#include runs
-- Ends the run of a task of several partitions, on the first. The caller has twice found all of them idle and
-- unchanged; since then work can have come only through this one.
-- input   { version, sequence, others: { pages, failures, followUp } }
if state.version == input.version and state.sequence == input.sequence then end_run_if_idle(input.others) end
return reply(true)
