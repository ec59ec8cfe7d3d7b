--#include history
-- Brings the history's keys up to date, for the caller to read.
-- input   { span }
-- result  the periods that are kept
flush_tally()
return reply(redis.call('ZRANGE', key('history:' .. input.span), 0, -1))
