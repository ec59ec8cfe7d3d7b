import { type HostLimits, type PermitFeedback, type PermitRequest, type PermitResult, TIMING } from './host-limiter.js';

interface Tenant {
  limits: HostLimits;
  /** The delay that auto-throttle has arrived at. */
  learnedMs: number;
  endsAt: number;
}

interface Permit {
  task: number;
  lane?: string;
  startsAt: number;
  /** The task's learned delay when this was granted, so that failures in one burst double it only once. */
  learnedMs: number;
}

const delayOf = ({ limits, learnedMs }: Tenant): number => Math.max(limits.delayMs, learnedMs);

/** The gate of one host, in memory. lua/gate.lua follows the same rules. */
export class HostState {
  readonly #tenants = new Map<number, Tenant>();
  readonly #permits = new Map<string, Permit>();
  /** Tasks that were refused, first come first, with the time at which each loses its turn. */
  readonly #line = new Map<number, number>();
  /** When each slow route may start its next request. */
  readonly #lanes = new Map<string, number>();
  #lastStart = Number.NEGATIVE_INFINITY;
  #roll = 0;
  #pausedUntil = 0;
  #latencyMs = 0;

  acquire(ask: PermitRequest, now: number): PermitResult {
    this.#forget(now);
    const tenant = this.#tenants.get(ask.task) ?? { limits: ask.limits, learnedMs: 0, endsAt: 0 };
    tenant.limits = ask.limits;
    this.#tenants.set(ask.task, tenant);
    const answer = this.#decide(ask, tenant, now);
    this.#stay(tenant, now + answer.waitMs);
    return { ...answer, waitMs: Math.ceil(answer.waitMs) };
  }

  release(id: string, report: PermitFeedback | undefined, now: number): void {
    const permit = this.#permits.get(id);
    const tenant = permit && this.#tenants.get(permit.task);
    this.#permits.delete(id);
    if (!tenant || !report) return;
    this.#latencyMs = (this.#latencyMs + report.latencyMs) / 2;
    const { autoThrottle } = tenant.limits;
    if (autoThrottle) {
      let learned = (tenant.learnedMs + report.latencyMs / autoThrottle.targetConcurrency) / 2;
      if (report.result !== 'served') learned = Math.max(learned, tenant.learnedMs);
      if (report.result === 'failed') learned = Math.max(learned, 2 * permit.learnedMs, TIMING.backOffMs);
      tenant.learnedMs = Math.floor(Math.min(learned, autoThrottle.maxDelayMs));
    }
    this.#stay(tenant, now);
  }

  pause(until: number): void {
    this.#pausedUntil = Math.max(this.#pausedUntil, until);
  }

  isIdle(now: number): boolean {
    this.#forget(now);
    return !this.#tenants.size && !this.#lanes.size && this.#pausedUntil <= now;
  }

  #decide(
    { id, task, limits, route, maxWaitMs, inProgress }: PermitRequest,
    { learnedMs }: Tenant,
    now: number,
  ): PermitResult {
    if (this.#pausedUntil > now) {
      this.#permits.delete(id);
      return { refused: 'paused', waitMs: this.#pausedUntil - now };
    }
    const held = this.#permits.get(id);
    if (held) return { waitMs: Math.max(0, held.startsAt - now) };

    const { concurrency, gapMs } = this.#strictest();
    const pollMs = Math.min(Math.max(this.#latencyMs / 4, TIMING.minPollMs), TIMING.maxPollMs);
    let startsAt = gapMs > 0 ? Math.max(now, this.#lastStart + gapMs) : now;

    const lane = route && `${task} ${route.name}`;
    if (lane) {
      const opensAt = this.#lanes.get(lane) ?? 0;
      // A start booked for later would keep the host's other routes waiting as well.
      if (opensAt > startsAt && !inProgress) return { refused: 'delay', waitMs: opensAt - now };
      const busy = [...this.#permits.values()].filter((permit) => permit.lane === lane).length;
      if (route.concurrency && busy >= route.concurrency) return { refused: 'full', waitMs: pollMs };
      startsAt = Math.max(startsAt, opensAt);
    }

    // One permit and one start are left for each task that is ahead in the line.
    const place = this.#line.has(task) ? [...this.#line.keys()].indexOf(task) : this.#line.size;
    const ahead = inProgress ? 0 : place;
    const earlyMs = startsAt + ahead * gapMs - now - maxWaitMs;
    if (earlyMs > 0 || this.#permits.size + ahead >= concurrency) {
      const answer: PermitResult =
        earlyMs > 0 ? { refused: 'delay', waitMs: earlyMs } : { refused: 'full', waitMs: pollMs };
      this.#line.set(task, now + answer.waitMs + TIMING.turnMs);
      return answer;
    }

    this.#line.delete(task);
    this.#permits.set(id, { task, lane, startsAt, learnedMs });
    this.#lastStart = Math.max(this.#lastStart, startsAt);
    this.#roll = Math.random();
    if (lane && route.delayMs) this.#lanes.set(lane, startsAt + route.delayMs * (1 + limits.jitter * this.#roll));
    return { waitMs: startsAt - now };
  }

  #strictest(): { concurrency: number; gapMs: number } {
    let concurrency = Number.POSITIVE_INFINITY;
    let gapMs = 0;
    for (const tenant of this.#tenants.values()) {
      concurrency = Math.min(concurrency, tenant.limits.concurrency);
      gapMs = Math.max(gapMs, delayOf(tenant) * (1 + tenant.limits.jitter * this.#roll));
    }
    return { concurrency, gapMs };
  }

  #stay(tenant: Tenant, from: number): void {
    tenant.endsAt = Math.max(tenant.endsAt, from + delayOf(tenant) * (1 + tenant.limits.jitter) + TIMING.lingerMs);
  }

  #forget(now: number): void {
    for (const [task, { endsAt }] of this.#tenants) {
      if (endsAt <= now && ![...this.#permits.values()].some((held) => held.task === task)) this.#tenants.delete(task);
    }
    for (const [task, endsAt] of this.#line) if (endsAt <= now) this.#line.delete(task);
    for (const [lane, opensAt] of this.#lanes) if (opensAt <= now) this.#lanes.delete(lane);
  }
}
