import { randomUUID } from 'node:crypto';
import { AwakeTimer } from '../../redis/awake-timer.js';
import type { RedisClient } from '../../redis/scripts.js';
import { abortable } from '../../util/async.js';
import { readMessage, Unavailable } from '../../util/errors.js';
import { sign } from '../../util/signature.js';
import type { Registry } from '../registry/registry.js';
import {
  type Answer,
  type Fault,
  type Notice,
  type Order,
  REPEAT_MS,
  type Reply,
  SCRAPE_WITHIN_MS,
  SCRAPES_CHANNEL,
  SILENCE_MS,
  signedPart,
} from './protocol.js';

/** A page that has killed this many processes is given to no more. */
const MAX_PROCESSES = 2;
/** A worker gives up this much sooner than the server, since it can say what the page was waiting for. */
const ANSWER_MARGIN_MS = 1000;

export class ScrapeFault extends Error {
  constructor(
    readonly fault: Fault,
    message: string,
  ) {
    super(message);
  }
}

type Wanted = Omit<Order, 'withinMs'>;

/** The API server's side of a scrape. See protocol.ts. */
export class FleetScraper {
  readonly #replyTo = `${SCRAPES_CHANNEL}:${randomUUID()}`;
  readonly #listeners = new Map<string, (reply: Reply) => void>();
  #subscriber: Promise<RedisClient> | undefined;

  constructor(
    private readonly registry: Registry,
    private readonly connect: () => Promise<RedisClient>,
  ) {}

  /** Gives a `Scraped` as JSON. `signal` stops the worker too. */
  async scrape(wanted: Wanted, signal: AbortSignal): Promise<string> {
    const deadline = Date.now() + SCRAPE_WITHIN_MS;
    this.#subscriber ??= this.#subscribe();
    await Promise.all([this.#subscriber, this.#requireBrowser()]);
    for (let tried = 0; tried < MAX_PROCESSES; tried++) {
      signal.throwIfAborted();
      const answer = await this.#offer(wanted, deadline, signal);
      if (answer.type === 'done') return answer.json;
      if (answer.type === 'fault') throw new ScrapeFault(answer.fault, answer.message);
    }
    throw new Unavailable(`${MAX_PROCESSES} workers stopped while they had the page; see their logs, and try again`);
  }

  close(): void {
    this.#subscriber?.then((redis) => redis.disconnect()).catch(() => {});
  }

  async #requireBrowser(): Promise<void> {
    const workers = await this.registry.workers();
    if (!workers.length)
      throw new Unavailable('no worker is alive to read the page; start one with "crawl-cluster worker"');
    if (!workers.some(({ browsers }) => browsers))
      throw new Unavailable(
        'no worker has a browser to read the page; start one that has, or run "crawl-cluster doctor"',
      );
  }

  async #subscribe(): Promise<RedisClient> {
    let redis: RedisClient | undefined;
    try {
      redis = await this.connect();
      await redis.subscribe(this.#replyTo);
    } catch (error) {
      redis?.disconnect();
      this.#subscriber = undefined;
      throw new Unavailable(
        `can't listen for the workers (${readMessage(error)}); Redis's user needs the channels &cc:*`,
      );
    }
    redis.on('message', (_: string, text: string) => {
      const reply: Reply = JSON.parse(text);
      this.#listeners.get(reply.id)?.(reply);
    });
    return redis;
  }

  /** Has one process try. If that falls silent, the scrape counts as returned. */
  async #offer(wanted: Wanted, deadline: number, signal: AbortSignal): Promise<Answer> {
    const id = randomUUID();
    let taker: string | undefined;
    let silence: AwakeTimer | undefined;
    let repeating: NodeJS.Timeout | undefined;
    const answering = new Promise<Answer>((resolve, reject) => {
      const send = (notice: Notice): void => void this.#publish(notice).catch(reject);
      const offer: Notice = { id, type: 'offer', replyTo: this.#replyTo };
      this.#listeners.set(id, (reply) => {
        if (!taker && reply.type === 'ready') {
          taker = reply.from;
          silence = new AwakeTimer(SILENCE_MS, () => resolve({ type: 'returned' }));
          const order = { ...wanted, withinMs: Math.max(0, deadline - Date.now() - ANSWER_MARGIN_MS) };
          send({ id, type: 'give', to: taker, order, signature: sign(signedPart(id, taker, order)) });
        } else if (reply.type === 'working') silence?.restart();
        else if (reply.type !== 'ready') resolve(reply);
      });
      repeating = setInterval(() => {
        if (Date.now() > deadline) reject(tooLate(taker !== undefined));
        else if (taker) send({ id, type: 'waiting' });
        else this.#requireBrowser().then(() => taker || !this.#listeners.has(id) || send(offer), reject);
      }, REPEAT_MS);
      send(offer);
    });
    try {
      return await abortable([signal], answering);
    } finally {
      clearInterval(repeating);
      silence?.stop();
      this.#listeners.delete(id);
      // If this is lost, the silence tells them.
      this.#publish({ id, type: 'end' }).catch(() => {});
    }
  }

  #publish(notice: Notice): Promise<unknown> {
    return this.registry.redis.publish(SCRAPES_CHANNEL, JSON.stringify(notice));
  }
}

function tooLate(wasTaken: boolean): Error {
  const limit = `${SCRAPE_WITHIN_MS / 1000} s`;
  return wasTaken
    ? new ScrapeFault('late', `the page was not done in ${limit}; try again, or crawl it with a spider`)
    : new Unavailable(`no worker took the page in ${limit}; add workers, and upgrade any of an earlier release`);
}
