import { InputError, messageOf } from '../../spider/errors.js';
import type { Sink } from '../../spider/sink.js';
import type { Spider } from '../../spider/spider.js';
import type { SinkHost } from '../built-in-sink.js';

/** Gives each sink a name of its own, which is how the outbox knows its progress. */
export function namedSinks(sinks: readonly Sink[]): Map<string, Sink> {
  const named = new Map<string, Sink>();
  for (const sink of sinks) {
    const base = sink.name ?? 'sink';
    let name = base;
    for (let number = 2; named.has(name); number++) name = `${base}-${number}`;
    named.set(name, sink);
  }
  return named;
}

/** What sinks are told while a spider is only being checked or tried, and so is no task. */
export function standInHost({ name, params }: Pick<Spider, 'name' | 'params'>, redis: SinkHost['redis']): SinkHost {
  return { taskid: 0, uid: '', spider: name, params, redis };
}

/** Stops a crawl from starting when its items would have nowhere to go. */
export async function checkSinks(sinks: readonly Sink[], host: SinkHost): Promise<void> {
  for (const [name, sink] of namedSinks(sinks)) {
    try {
      await sink.check?.(host);
    } catch (error) {
      throw new InputError(`sink "${name}": ${messageOf(error)}`);
    }
  }
}
