import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { type LogLine, parseLogLine } from './log-line.js';

const BATCH = { lines: 1000, bytes: 256 * 1024 };
/** Warnings and errors may overfill a batch by this factor, so that other lines can't crowd them out. */
const ROOM_FOR_WARNINGS = 1.2;
/** The wait after a batch, longer for a fuller one. It limits the load that one process puts on Redis. */
const BACKOFF_MS = { least: 100, most: 400 };
const MAX_TEXT_LENGTH = 2000;
const MAX_LINE_BYTES = 8192;

/** Sends one process's lines for a task to the store, in batches. It drops lines rather than hold a crawl up. */
export class TaskLog {
  #lines: string[] = [];
  #bytes = 0;
  #dropped = 0;
  #sending = false;

  constructor(
    private readonly worker: string,
    private readonly append: (lines: string[]) => Promise<void> | undefined,
  ) {}

  /** Takes a line from pino. */
  write(json: string): void {
    if (this.#fill >= (/^\{"level":"(warn|error|fatal)"/.test(json) ? ROOM_FOR_WARNINGS : 1)) this.#dropped++;
    else this.#add(parseLogLine(json));
    if (!this.#sending) void this.#send();
  }

  /** Sends what is waiting. It never rejects. */
  async flush(): Promise<void> {
    if (this.#dropped) {
      const msg = `${this.#dropped} lines were dropped because they came too fast; see the worker's own log`;
      this.#add({ time: Date.now(), level: 'warn', msg, fields: {} });
    }
    const lines = this.#lines.splice(0);
    this.#bytes = 0;
    this.#dropped = 0;
    // The task may be gone, or Redis full. A warning would only be one more line to send.
    if (lines.length) await this.append(lines)?.catch(() => {});
  }

  get #fill(): number {
    return Math.max(this.#lines.length / BATCH.lines, this.#bytes / BATCH.bytes);
  }

  #add(line: Omit<LogLine, 'worker'>): void {
    const stored = storedLine({ ...line, worker: this.worker });
    this.#lines.push(stored);
    this.#bytes += Buffer.byteLength(stored);
  }

  async #send(): Promise<void> {
    this.#sending = true;
    for (await nextTurn(); this.#lines.length; ) {
      const backoffMs = Math.max(BACKOFF_MS.least, BACKOFF_MS.most * Math.min(1, this.#fill));
      await Promise.all([this.flush(), sleep(backoffMs)]);
    }
    this.#sending = false;
  }
}

/** A line as JSON, with long texts cut. If that is not enough, it loses its fields. */
export function storedLine({ time, level, worker, msg, fields: { task: _, ...fields } }: LogLine): string {
  const cut = (_name: string, value: unknown): unknown =>
    typeof value === 'string' && value.length > MAX_TEXT_LENGTH ? `${value.slice(0, MAX_TEXT_LENGTH)}…` : value;
  const json = JSON.stringify({ time, level, worker, msg, fields }, cut);
  if (Buffer.byteLength(json) <= MAX_LINE_BYTES) return json;
  return JSON.stringify({ time, level, worker, msg, fields: { omitted: 'the fields were too large' } }, cut);
}
