import type { LuaConstants } from '../../redis/lua-source.js';
import { FAILURE_KIND } from '../../store/incidents.js';
import { MAX_BACKLOG_BYTES, OWN_DESTINATION } from '../../store/item-outbox.js';
import { RUN_GROUP_PREFIX } from '../../store/stage/held-items.js';
import { KV_PREFIX, REVALIDATION_NAMESPACE } from '../../store/task-kv.js';
import * as frontier from '../frontier.js';
import * as history from '../history.js';
import * as messages from '../messages.js';
import * as queueNames from '../queue-names.js';
import { MAX_EARLY_WARNINGS } from '../review.js';
import { LOOK_AHEAD } from '../run-state.js';
import * as space from './space.js';

/** Gets a task's id when a task that had too little work gets more. */
export const WAKE_CHANNEL = 'cc:wake';

/** All that the frontier's scripts share with TypeScript. */
export const LUA_CONSTANTS: LuaConstants = {
  ...frontier,
  ...history,
  ...messages,
  ...queueNames,
  ...space,
  QUEUE_MARK_BYTE: queueNames.QUEUE_MARK.charCodeAt(0),
  ROUTE_PATTERN: `^[^${queueNames.QUEUE_MARK}]+`,
  FAILURE_KIND,
  LOOK_AHEAD,
  MAX_EARLY_WARNINGS,
  OWN_DESTINATION,
  RUN_GROUP_PREFIX,
  MAX_BACKLOG_BYTES,
  KV_PREFIX,
  REVALIDATION_NAMESPACE,
  WAKE_CHANNEL,
};
