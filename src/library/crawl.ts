import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { SinkConnections } from '../cluster/worker/sink-connections.js';
import { chooseBrowserLimits } from '../fetch/browser/pool/limits.js';
import { DEFAULT_CONCURRENCY } from '../fetch/http/concurrency.js';
import { type LocalRunOptions, runLocally } from '../local/run.js';
import type { SourcedSpider } from '../local/spider-file.js';
import type { Item } from '../spider/context.js';
import { params } from '../spider/settings/values.js';
import type { Settings } from '../spider/spider.js';
import { InputError } from '../util/errors.js';
import { check, fields } from '../util/validate.js';
import { ItemChannel } from './item-channel.js';
import { openSpider } from './open-spider.js';
import type { CrawlOptions } from './options.js';
import { RunFailed } from './run-failed.js';
import { joinHostLimiter } from './shared-limiter.js';
import { readSurroundings, type Surroundings } from './surroundings.js';

/** How many items the crawl may be ahead of the loop. */
const MAX_UNREAD = 1000;
/** How long the spider's sinks have to take their items once the loop has been left. */
const SINK_GRACE_MS = 6000;

export const signalSchema = z.instanceof(AbortSignal, { error: 'expected an AbortSignal' }).optional();
const optionsSchema = fields({ params: params.default({}), state: z.string().min(1).optional(), signal: signalSchema });

/** `run`, with a loop in place of the output. */
export async function* crawl(
  given: unknown,
  options: CrawlOptions,
  api: object,
  surroundings = readSurroundings('warn'),
): AsyncGenerator<Item, void> {
  const { params, state, signal } = check(optionsSchema, options, 'crawl');
  signal?.throwIfAborted();
  const closing = new AbortController();
  const close = (): void => closing.abort();
  const unloading = new AbortController();
  signal?.addEventListener('abort', close);
  try {
    const opened = await openSpider(given, params, api, unloading.signal);
    signal?.throwIfAborted();
    const channel = new ItemChannel<Item>(closing.signal);
    const output = (item: Item): Promise<void> => channel.write(item);
    const running = run(opened, { state, output }, closing.signal, surroundings);
    running.then(close, close);
    try {
      yield* channel;
    } finally {
      close();
      await running;
    }
    signal?.throwIfAborted();
    const report = await running;
    if (!report.complete) throw new RunFailed(report);
  } finally {
    signal?.removeEventListener('abort', close);
    unloading.abort();
  }
}

async function run(
  { spider, source }: SourcedSpider,
  options: Pick<LocalRunOptions, 'state' | 'output'>,
  asked: AbortSignal,
  { log, ...browser }: Surroundings,
): ReturnType<typeof runLocally> {
  spider.settings.maxBacklog = limitBacklog(spider.settings);
  const connections = new SinkConnections(refuseUnnamedRedis, log);
  const ended = new AbortController();
  const patience = once(asked, 'abort')
    .then(() => sleep(SINK_GRACE_MS, undefined, { signal: ended.signal }))
    .catch(() => {});
  try {
    return await runLocally(
      spider,
      {
        ...options,
        ...browser,
        ...chooseBrowserLimits(browser),
        concurrency: DEFAULT_CONCURRENCY,
        sharesProcess: true,
        hostLimiter: joinHostLimiter(),
        source,
        redis: (url) => connections.get(url ?? (process.env.CRAWL_CLUSTER_REDIS || undefined)),
        stop: { asked, patience },
      },
      log,
    );
  } finally {
    ended.abort();
    connections.close();
  }
}

/** A sink's batch can't be larger than the backlog. */
function limitBacklog({ maxBacklog, sinks }: Settings): number {
  return Math.min(maxBacklog, Math.max(MAX_UNREAD, ...sinks.map(({ batchSize = 0 }) => batchSize)));
}

async function refuseUnnamedRedis(): Promise<never> {
  throw new InputError('the sink names no Redis; give it a url, or set CRAWL_CLUSTER_REDIS');
}
