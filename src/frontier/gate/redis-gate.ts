import type { RedisClient } from '../redis/scripts.js';

export class RedisGate {
  constructor(readonly redis: RedisClient) {}
}
