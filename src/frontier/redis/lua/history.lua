--#include history
-- Writes any buffered counts to the history's keys, so that the caller can read them.
-- input   { span }
-- result  the periods that are kept
flush_history()
return reply(redis.call('ZRANGE', key('history:' .. input.span), 0, -1))
