import type { Events, Observer } from '../../engine/observers.js';
import type { Task } from '../../engine/task.js';
import type { Status } from '../../frontier/frontier.js';
import type { Warning } from '../../frontier/review.js';
import { listEndEvents, type Sender, warningEvent } from './events.js';
import { webhookReports } from './outbox.js';
import { Webhooks } from './webhooks.js';

/** How long `run` goes on trying its webhooks once it has ended. */
const LAST_TRIES_MS = 20_000;
/** How long a run's end waits for its sinks. The event waits longer, but the next run may have begun by then. */
const SINKS_ANSWER_MS = 2000;

/** Tells a task's webhooks what happens to its runs. */
export class RunEvents implements Observer {
  readonly #webhooks: Webhooks;
  readonly #source: Sender;

  constructor(private readonly task: Task) {
    const { id, uid, spider, kv, shared, log } = task;
    this.#webhooks = new Webhooks(spider.settings.notify, { kv, ttlStore: shared.ttlStore, uid, log });
    this.#source = { taskid: id, spider: spider.name };
  }

  warn(run: number, warning: Warning): Promise<void> {
    return this.#webhooks.enqueueEarly(warningEvent({ ...this.#source, run }, warning));
  }

  /** No run ends until somebody resumes the task, so a monitor would hear nothing. */
  paused({ run, reason }: Events['paused']): Promise<void> {
    return this.warn(run, { check: 'paused', message: `paused: ${reason}` });
  }

  async runEnded(reason: string): Promise<void> {
    const { spider, frontier, delivery } = this.task;
    if (!spider.settings.notify.length) return;
    // A sink may yet refuse an item, and so make the run incomplete.
    await delivery.drain(AbortSignal.timeout(SINKS_ANSWER_MS));
    await this.#webhooks.enqueue(await listEndEvents(frontier, this.#source, reason), (await frontier.status()).pass);
  }

  /** A spider that has lost its webhooks may have left events, which are dropped once the run has ended. */
  statusRead(status: Status): void {
    if (this.task.spider.settings.notify.length || status.ended) void this.#webhooks.send(status);
  }

  async exiting({ status, signal, isKept }: Events['exiting']): Promise<void> {
    await this.#webhooks.drain(status, LAST_TRIES_MS, signal);
    const fate = isKept ? 'the next run sends them' : 'they are lost, which --state prevents';
    for (const { origin, pending } of await webhookReports(this.task.kv))
      if (pending) this.task.log.warn(`${pending} events have not reached the webhook at ${origin}; ${fate}`);
  }
}
