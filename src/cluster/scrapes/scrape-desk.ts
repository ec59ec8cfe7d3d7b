import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import PQueue from 'p-queue';
import type { Engine } from '../../engine/engine.js';
import { AwakeTimer } from '../../redis/awake-timer.js';
import type { RedisClient } from '../../redis/scripts.js';
import { abortable } from '../../util/async.js';
import { readMessage } from '../../util/errors.js';
import { redacted } from '../../util/redaction.js';
import { isTrusted, SIGNING_VARIABLE } from '../../util/signature.js';
import type { PageScraper } from './page-scraper.js';
import { type Answer, type Notice, REPEAT_MS, type Reply, SILENCE_MS, signedPart } from './protocol.js';

/** A tab stays ready for about this long after a scrape. */
const WARM_MS = 30_000;
/** A process with no such tab lets one that has it speak first. */
const COLD_DELAY_MS = 10;

type Given = Extract<Notice, { type: 'give' }>;

/** A scrape that this process has heard of, until the server ends it, gives it to another or falls silent. */
class Call {
  readonly #life = new AbortController();
  readonly ended = this.#life.signal;
  readonly silence = new AwakeTimer(SILENCE_MS, () => this.end());
  /** Set once this process has said that it is ready. */
  give: ((given: Given) => void) | undefined;

  constructor(
    readonly id: string,
    readonly replyTo: string,
  ) {}

  end(): void {
    this.silence.stop();
    this.#life.abort();
  }
}

/** A worker process's side of a scrape. See protocol.ts. */
export class ScrapeDesk {
  readonly #self = randomUUID();
  readonly #calls = new Map<string, Call>();
  /** A call has a turn from when this process says that it is ready, until its page has been tried once. */
  readonly #turns = new PQueue();
  readonly #serving = new Set<Promise<unknown>>();
  #warmUntil = 0;

  constructor(
    private readonly redis: RedisClient,
    private readonly engine: Engine,
    private readonly scraper: PageScraper,
  ) {}

  get isBusy(): boolean {
    return this.#calls.size > 0;
  }

  /** Resolves when each page that it has taken is answered. */
  async answered(): Promise<void> {
    await Promise.all(this.#serving);
  }

  hear(notice: Notice): void {
    const call = this.#calls.get(notice.id);
    call?.silence.restart();
    if (notice.type === 'offer') {
      this.#turns.concurrency = Math.max(1, this.engine.browserSlots);
      if (!call && this.engine.takesPages) this.#queue(new Call(notice.id, notice.replyTo));
    } else if (notice.type === 'give' && notice.to === this.#self) call?.give?.(notice);
    else if (notice.type !== 'waiting') call?.end();
  }

  #queue(call: Call): void {
    this.#calls.set(call.id, call);
    call.ended.addEventListener('abort', () => this.#calls.delete(call.id));
    this.#turns.add(() => this.#takeTurn(call)).catch(() => call.end());
  }

  async #takeTurn(call: Call): Promise<void> {
    call.ended.throwIfAborted();
    if (Date.now() > this.#warmUntil) await sleep(COLD_DELAY_MS, undefined, { signal: call.ended });
    if (!this.engine.takesPages) return call.end();
    const giving = new Promise<Given>((resolve) => {
      call.give = resolve;
    });
    const waiting = setInterval(() => this.#reply(call, { type: 'ready' }), REPEAT_MS);
    void this.#reply(call, { type: 'ready' });
    const given = await abortable([call.ended], giving).finally(() => clearInterval(waiting));
    // A page that waits for its host must not keep others from their turn.
    await new Promise<void>((endTurn) => {
      const serving = this.#serve(call, given, endTurn).finally(() => this.#serving.delete(serving));
      this.#serving.add(serving);
    });
  }

  async #serve(call: Call, given: Given, endTurn: () => void): Promise<void> {
    const working = setInterval(() => this.#reply(call, { type: 'working' }), REPEAT_MS);
    const answer = await this.#answer(call, given, endTurn).catch(
      (error): Answer => ({ type: 'fault', fault: 'failed', message: redacted(readMessage(error)) }),
    );
    clearInterval(working);
    this.#warmUntil = Date.now() + WARM_MS;
    endTurn();
    if (!call.ended.aborted) await this.#reply(call, answer);
    call.end();
  }

  async #answer({ id, ended }: Call, { to, order, signature }: Given, onWait: () => void): Promise<Answer> {
    if (isTrusted(signedPart(id, to, order), signature)) return this.scraper.scrape(order, ended, onWait);
    const message = `the workers take only signed work; set their ${SIGNING_VARIABLE} for the dashboard too`;
    return { type: 'fault', fault: 'unavailable', message };
  }

  /** If it is lost, the server hears only silence, and offers the page again. */
  async #reply({ id, replyTo }: Call, said: Answer | { type: 'ready' } | { type: 'working' }): Promise<void> {
    const reply: Reply = { id, from: this.#self, ...said };
    await this.redis.publish(replyTo, JSON.stringify(reply)).catch(() => {});
  }
}
