import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { Status } from '../../frontier/frontier.js';
import { serialise } from '../../items/pipeline/serialise.js';
import { withPlaceholders } from '../../spider/secret.js';
import type { Webhook, WebhookOptions } from '../../spider/webhook.js';
import { hashToId } from '../../store/fingerprint.js';
import type { TaskKv } from '../../store/task-kv.js';
import { ifUnlocked } from '../../store/ttl-store/lock.js';
import type { TtlStore } from '../../store/ttl-store/ttl-store.js';
import { readMessage } from '../../util/errors.js';
import { redacted } from '../../util/redaction.js';
import { type RunEvent, withFinalOutcome } from './events.js';
import { EARLY, FAILURES, GONE, HOLDS, MESSAGES, type Message, readMessages } from './outbox.js';
import { Gone, post, Unreachable } from './post.js';

const LOCK_MS = 5000;
const FIRST_BACKOFF_MS = 1000;
const MAX_BACKOFF_MS = 300_000;
/** The share by which a wait may be longer, so that many tasks do not all return to an endpoint at once. */
const JITTER = 0.2;
const GIVE_UP_DAYS = 3;

interface Services {
  kv: TaskKv;
  ttlStore: TtlStore;
  uid: string;
  log: Logger;
}

const hashTarget = ({ url }: WebhookOptions): string => hashToId(withPlaceholders(url));

/** The origin is stored and shown. So there is none if it holds a secret, or is all of one. */
function shownOrigin({ url }: WebhookOptions): string | undefined {
  const { origin, href } = URL.parse(url) ?? {};
  if (!origin) return undefined;
  const shown = href === `${origin}/` ? url : origin;
  return withPlaceholders(shown) === shown ? origin : undefined;
}

/** A task's webhooks. Events are stored with the task until an endpoint takes them, and no crawl waits for that. */
export class Webhooks {
  readonly #hooks: WebhookOptions[];
  /** The targets that this process is sending to. Each goes at its own pace, so one that hangs holds up no other. */
  readonly #sending = new Set<string>();
  #reading = false;

  constructor(
    notify: readonly Webhook[],
    private readonly services: Services,
  ) {
    this.#hooks = notify.map(({ webhook }) => webhook);
  }

  /** Stores the events of a run that is ending. They are sent once `pass` has ended. */
  async enqueue(events: RunEvent[], pass: number): Promise<void> {
    const { kv } = this.services;
    const early = Object.keys(await kv.all(EARLY));
    const unsent = events.filter(({ name }) => !early.includes(name));
    await this.#store(unsent, pass);
    if (early.length) await kv.set(EARLY, Object.fromEntries(early.map((name) => [name, null])));
  }

  /** Stores an event that is sent while its run goes on. */
  async enqueueEarly(event: RunEvent): Promise<void> {
    if (!this.#hooks.length) return;
    await this.#store([event], 0);
    await this.services.kv.set(EARLY, { [event.name]: '1' });
  }

  async #store(events: RunEvent[], pass: number): Promise<void> {
    const { kv, uid } = this.services;
    const untried = { pass, createdAt: Date.now(), attempts: 0, dueAt: 0 };
    const messages: Record<string, string> = {};
    for (const [index, hook] of this.#hooks.entries()) {
      const address = { target: hashTarget(hook), index, origin: shownOrigin(hook) ?? `notify[${index}]` };
      for (const [order, { name, event }] of events.entries()) {
        if (hook.events && !hook.events.includes(event.type)) continue;
        const message: Message = { ...address, json: serialise(event), type: event.type, order, ...untried };
        messages[`msg_${hashToId(`${uid} ${index} ${name}`)}`] = JSON.stringify(message);
      }
    }
    await kv.set(MESSAGES, messages);
  }

  /** The stored events that wait for nothing but their endpoints. */
  async waiting(status: Status): Promise<[id: string, message: Message][]> {
    return (await readMessages(this.services.kv)).filter(([, message]) => isReady(message, status));
  }

  /** Starts to send what is due, to each webhook that no process is sending to. It never rejects. */
  async send(status: Status): Promise<void> {
    if (this.#reading) return;
    const { ttlStore, uid, log } = this.services;
    const postpone = (error: unknown): void => log.debug(`webhooks wait: ${readMessage(error)}`);
    this.#reading = true;
    const due = await this.#due(status).catch(postpone);
    this.#reading = false;
    for (const [, { target }] of due ?? []) {
      if (this.#sending.has(target)) continue;
      this.#sending.add(target);
      void ifUnlocked(ttlStore, `webhooks:${uid}:${target}`, LOCK_MS, () => this.#sendInOrder(target, status))
        .catch(postpone)
        .finally(() => this.#sending.delete(target));
    }
  }

  /** Sends until none is left that falls due within `ms`, or `signal` aborts. */
  async drain(status: Status, ms: number, signal: AbortSignal): Promise<void> {
    const end = Date.now() + ms;
    while (Date.now() < end && !signal.aborted && (await this.#due(status, end)).length) {
      void this.send(status);
      await sleep(50);
    }
  }

  async #due(status: Status, by = Date.now()): Promise<[string, Message][]> {
    return (await this.waiting(status)).filter(([, { dueAt }]) => dueAt <= by);
  }

  /** Two webhooks may share a URL, and a webhook's place in `notify` or its URL may have changed. */
  #hookFor({ target, index }: Message): WebhookOptions | undefined {
    const placed = this.#hooks[index];
    return [placed, ...this.#hooks].find((hook) => hook && hashTarget(hook) === target) ?? placed;
  }

  async #sendInOrder(target: string, status: Status): Promise<void> {
    const { kv, uid } = this.services;
    const stretch = 1 + JITTER * Math.random();
    let outage: Unreachable | undefined;
    for (const [id, message] of await this.#due(status)) {
      if (message.target !== target) continue;
      if (message.type === 'run.finished' && message.pass === status.pass && !message.attempts)
        message.json = withFinalOutcome(message.json, status);
      const hook = this.#hookFor(message);
      const holdKey = hashToId(`${uid} ${hook?.url}`);
      const [hold = '0'] = await kv.get(HOLDS, [holdKey]);
      if (!hook || hold === GONE) await kv.set(MESSAGES, { [id]: null });
      else if (outage) await this.#failed(id, message, outage, stretch);
      else if (Number(hold) > Date.now())
        await kv.set(MESSAGES, { [id]: JSON.stringify({ ...message, dueAt: Number(hold) }) });
      else {
        const failure = await post(hook, id, message.json).then(
          () => undefined,
          (error: unknown) => ({ error }),
        );
        if (failure?.error instanceof Unreachable) outage = failure.error;
        if (failure?.error instanceof Gone) await kv.set(HOLDS, { [holdKey]: GONE });
        if (outage?.waitMs) await kv.set(HOLDS, { [holdKey]: `${Date.now() + outage.waitMs}` });
        await (failure ? this.#failed(id, message, failure.error, stretch) : kv.set(MESSAGES, { [id]: null }));
      }
    }
  }

  async #failed(id: string, message: Message, thrown: unknown, stretch: number): Promise<void> {
    const { kv, log } = this.services;
    const { origin, type, attempts, createdAt } = message;
    const now = Date.now();
    const cause = redacted(readMessage(thrown));
    const tooOld = now - createdAt > GIVE_UP_DAYS * 86_400_000;
    const givenUp = tooOld || thrown instanceof Gone;
    const error = tooOld ? `${cause}; a "${type}" event was given up after ${GIVE_UP_DAYS} days` : cause;
    if (givenUp || !attempts) log.warn({ origin, type }, `a webhook failed: ${error}`);
    const backoffMs = Math.round(stretch * Math.min(MAX_BACKOFF_MS, FIRST_BACKOFF_MS * 2 ** attempts));
    const dueAt = now + Math.max(backoffMs, thrown instanceof Unreachable ? thrown.waitMs : 0);
    await kv.set(FAILURES, { [origin]: JSON.stringify({ error, failedAt: new Date(now).toISOString() }) });
    await kv.set(MESSAGES, { [id]: givenUp ? null : JSON.stringify({ ...message, attempts: attempts + 1, dueAt }) });
  }
}

/** Whoever hears that a run has finished must find it so, with its items in the sinks. */
function isReady({ pass, type }: Message, status: Status): boolean {
  if (status.pass > pass) return true;
  return status.ended && (type !== 'run.finished' || Object.values(status.sinks).every(({ backlog }) => !backlog));
}
