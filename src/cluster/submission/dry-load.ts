import { checkDestinations } from '../../engine/check-destinations.js';
import { placeholderSinkContext } from '../../items/delivery/sinks.js';
import type { Bundle } from '../../spider/bundle.js';
import { secretOrPlaceholder } from '../../spider/secret.js';
import type { Spider } from '../../spider/spider.js';
import type { Registry } from '../registry/registry.js';
import type { TaskRecord } from '../registry/task-record.js';
import type { SinkConnections } from '../worker/sink-connections.js';
import { loadTaskSpider } from './task-spider.js';

/** The services needed to create or change a task, in a client or in a worker. */
export interface SubmissionServices {
  registry: Registry;
  connections: SinkConnections;
  /** What a spider's `import 'crawl-cluster'` gives. */
  api: object;
}

export const dryApi = (api: object): object => ({ ...api, secret: secretOrPlaceholder });

/** Loads a spider only to check it, on a machine that need not know its secrets. */
export async function dryLoad(
  { registry, api }: SubmissionServices,
  bundle: Bundle,
  task: Pick<TaskRecord, 'params' | 'overrides'>,
): Promise<Spider> {
  const context = { registry, api: dryApi(api) };
  return (await loadTaskSpider(context, bundle, task, AbortSignal.abort())).spider;
}

export function checkSinks({ connections }: SubmissionServices, spider: Spider): Promise<void> {
  return checkDestinations(spider, placeholderSinkContext(spider, connections.get));
}
