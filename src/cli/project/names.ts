import { once } from 'node:events';
import { Worker as Thread } from 'node:worker_threads';
import { bundleSpider } from '../../spider/bundle.js';
import type { Params } from '../../spider/context.js';
import { messageOf } from '../../util/errors.js';
import type { Answer, Question } from './name-thread.js';

const PROGRAM = new URL('./name-thread.js', import.meta.url);
const LOAD_LIMIT_MS = 10_000;

/** A file with its spider's name, or else with the reason why that is not known. */
export interface Named {
  file: string;
  name?: string;
  error?: string;
}

async function startThread(): Promise<Thread> {
  const thread = new Thread(PROGRAM, { stdout: true, stderr: true });
  await once(thread, 'message');
  return thread;
}

/** A name is known only by running the file. That happens in a thread, so that one which spins or prints does no harm. */
export async function* namesOf(files: string[], params: Params): AsyncIterable<Named> {
  let thread: Thread | undefined;
  try {
    for (const file of files) {
      const bundle = await bundleSpider(file).catch(messageOf);
      if (typeof bundle === 'string') {
        yield { file, error: bundle };
        continue;
      }
      thread ??= await startThread();
      thread.postMessage({ bundle, params } satisfies Question);
      const signal = AbortSignal.timeout(LOAD_LIMIT_MS);
      try {
        const [answer]: Answer[] = await once(thread, 'message', { signal });
        yield { file, ...answer };
      } catch (error) {
        void thread.terminate();
        thread = undefined;
        yield { file, error: signal.aborted ? `it did not load in ${LOAD_LIMIT_MS / 1000} s` : messageOf(error) };
      }
    }
  } finally {
    void thread?.terminate();
  }
}
