--#include snapshot
-- result  { state, failed, tooDeep, idle }
return reply(snapshot())
