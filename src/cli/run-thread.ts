// The entry point of each thread that `run` adds.
import * as api from '../index.js';
import { serveEngineThread } from '../local/threads/serve-engine-thread.js';
import { createRelayingLog } from './log.js';

serveEngineThread(api, createRelayingLog);
