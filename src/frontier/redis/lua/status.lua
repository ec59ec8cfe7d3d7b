--#include partition-status
-- result  { state, failed, tooDeep, idle }
return reply(partition_status())
