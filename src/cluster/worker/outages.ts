import type { RedisClient } from '../../redis/scripts.js';

/** A Redis that is frozen or cut off closes no connection. It shows as a heartbeat that takes this long. */
const SILENCE_MS = 1000;

/** Remembers when Redis was last out of reach. */
export class Outages {
  #lastAt = 0;
  #askedAt: number | undefined;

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
    this.#askedAt = Date.now();
    let answered = false;
    try {
      const reply = await heartbeat;
      answered = true;
      return reply;
    } finally {
      if (!answered || this.#silent) this.#lastAt = Date.now();
      this.#askedAt = undefined;
    }
  }

  get #silent(): boolean {
    return this.#askedAt !== undefined && Date.now() - this.#askedAt > SILENCE_MS;
  }
}
