import { type RedisClient, Scripts } from '../../redis/scripts.js';
import {
  type HostLimiter,
  type PermitFeedback,
  type PermitRequest,
  type PermitResult,
  TIMING,
} from './host-limiter.js';

const scripts = new Scripts<'gate'>(new URL('./lua/', import.meta.url), 'gate');
const PERMIT_MS = 10_000;

/** What one turn of the event loop wants of one host. */
interface Batch {
  input: {
    releases: { id: string; report?: PermitFeedback }[];
    renewals: string[];
    pauseMs: number;
    asks: PermitRequest[];
  };
  answers: Promise<PermitResult[]>;
}

/** The gate of a cluster. Its permits are renewed while they are held, and so expire soon after their process dies. */
export class RedisHostLimiter implements HostLimiter {
  readonly #batches = new Map<string, Batch>();
  /** The host of each permit that this process holds. */
  readonly #held = new Map<string, string>();
  #renewal: NodeJS.Timeout | undefined;

  constructor(
    private readonly redis: RedisClient,
    private readonly permitMs = PERMIT_MS,
  ) {}

  async acquire(host: string, ask: PermitRequest): Promise<PermitResult> {
    const { input, answers } = this.#batchFor(host);
    const place = input.asks.push(ask) - 1;
    const answer = (await answers)[place] as PermitResult;
    if (answer.refused) this.#held.delete(ask.id);
    else {
      this.#held.set(ask.id, host);
      this.#renewLater();
    }
    return answer;
  }

  release(host: string, id: string, report?: PermitFeedback): void {
    if (this.#held.delete(id)) this.#batchFor(host).input.releases.push({ id, report });
  }

  async pause(host: string, ms: number): Promise<void> {
    const { input, answers } = this.#batchFor(host);
    input.pauseMs = Math.max(input.pauseMs, ms);
    await answers;
  }

  #renewLater(): void {
    this.#renewal ??= setTimeout(() => {
      this.#renewal = undefined;
      for (const [id, host] of this.#held) this.#batchFor(host).input.renewals.push(id);
      if (this.#held.size) this.#renewLater();
    }, this.permitMs / 4).unref();
  }

  #batchFor(host: string): Batch {
    let batch = this.#batches.get(host);
    if (!batch) {
      const input: Batch['input'] = { releases: [], renewals: [], pauseMs: 0, asks: [] };
      batch = { input, answers: new Promise((resolve) => setImmediate(() => resolve(this.#send(host, input)))) };
      // Nobody waits for a release or a renewal. If one is lost, the permit expires.
      batch.answers.catch(() => {});
      this.#batches.set(host, batch);
    }
    return batch;
  }

  async #send(host: string, input: Batch['input']): Promise<PermitResult[]> {
    this.#batches.delete(host);
    const text = JSON.stringify({ ...input, ...TIMING, permitMs: this.permitMs, roll: Math.random() });
    return JSON.parse((await scripts.run(this.redis, 'gate', [`cc:gate:{${host}}`], text)) as string);
  }
}
