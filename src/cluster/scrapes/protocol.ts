// A scrape goes from the API's server to a worker, and back, by pub/sub alone. Nothing is stored, so nothing can be left
// behind. The server offers it to all processes, each says when it has room, and the first to say so is given it.
// Both sides repeat themselves, so that each notices when the other has gone.
import type { scrapeTarget } from '../../scrape/target.js';

export const SCRAPES_CHANNEL = 'cc:scrapes';

export const REPEAT_MS = 1000;
/** Longer than one page's readers may block a process. */
export const SILENCE_MS = 7000;
export const SCRAPE_WITHIN_MS = 60_000;
/** Redis drops a subscriber that has four times this waiting for it. */
export const MAX_ANSWER_BYTES = 8 * 2 ** 20;

export interface Order {
  target: ReturnType<typeof scrapeTarget>;
  allowPrivateAddresses: boolean;
  withinMs: number;
}

/** What the server tells all processes. */
export type Notice = { id: string } & (
  | { type: 'offer'; replyTo: string }
  | { type: 'give'; to: string; order: Order; signature: string | undefined }
  | { type: 'waiting' | 'end' }
);

/** `refused`: it may not be fetched. `failed`: the page is at fault. `unavailable`: the fleet is. */
export type Fault = 'refused' | 'failed' | 'late' | 'unavailable';

/** `json` is a `Scraped`. With `returned`, another process is to try. */
export type Answer =
  { type: 'done'; json: string } | { type: 'fault'; fault: Fault; message: string } | { type: 'returned' };

/** What a process tells the server. */
export type Reply = { id: string; from: string } & ({ type: 'ready' } | { type: 'working' } | Answer);

export const signedPart = (id: string, to: string, order: Order): string => JSON.stringify(['scrape', id, to, order]);
