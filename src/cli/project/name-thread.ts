// The program of the thread that loads a project's files to learn their names.
import { parentPort } from 'node:worker_threads';
import * as api from '../../index.js';
import type { Bundle } from '../../spider/bundle.js';
import type { Params } from '../../spider/context.js';
import { loadSpider } from '../../spider/load.js';
import { secretOrPlaceholder } from '../../spider/secret.js';
import { messageOf } from '../../util/errors.js';

export interface Question {
  bundle: Bundle;
  params: Params;
}

export type Answer = { name: string } | { error: string };

async function nameOf({ bundle, params }: Question): Promise<Answer> {
  // A spider that lacks its params may fail the checks, but has given its name by then.
  let declared: unknown;
  const noted = (definition: unknown): unknown => {
    if (typeof definition === 'function') return (task: unknown) => noted(definition(task));
    declared = Object(definition).name;
    return definition;
  };
  const host = { ...api, defineSpider: noted, defineJob: noted, secret: secretOrPlaceholder };
  try {
    return { name: (await loadSpider(bundle, params, host, { unloaded: AbortSignal.abort() })).name };
  } catch (error) {
    return typeof declared === 'string' ? { name: declared } : { error: messageOf(error) };
  }
}

// What one file leaves behind is no fault of the next.
process.on('uncaughtException', () => {});
parentPort?.on('message', async (question: Question) => parentPort?.postMessage(await nameOf(question)));
parentPort?.postMessage('ready');
