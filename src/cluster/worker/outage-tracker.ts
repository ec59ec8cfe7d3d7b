import type { RedisClient } from '../../redis/scripts.js';

/** A frozen or unreachable Redis closes no connection. A heartbeat that takes this long counts as an outage. */
const SILENCE_MS = 1000;

/** Remembers when Redis was last out of reach. */
export class OutageTracker {
  #lastAt = 0;
  #sentAt: number | undefined;

  constructor(private readonly redis: RedisClient) {
    for (const event of ['close', 'ready', 'node error']) {
      redis.on(event, () => {
        this.#lastAt = Date.now();
      });
    }
  }

  since(time: number): boolean {
    return this.#lastAt >= time || this.redis.status !== 'ready' || this.#silent;
  }

  async watch<Reply>(heartbeat: Promise<Reply>): Promise<Reply> {
    this.#sentAt = Date.now();
    let answered = false;
    try {
      const reply = await heartbeat;
      answered = true;
      return reply;
    } finally {
      if (!answered || this.#silent) this.#lastAt = Date.now();
      this.#sentAt = undefined;
    }
  }

  get #silent(): boolean {
    return this.#sentAt !== undefined && Date.now() - this.#sentAt > SILENCE_MS;
  }
}
