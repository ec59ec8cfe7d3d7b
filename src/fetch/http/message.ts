/** A request as it goes on the wire. */
export interface Message {
  origin: string;
  path: string;
  method: string;
  headers: Record<string, string>;
  body: Buffer | undefined;
}

/** As in Chromium. */
export const MAX_HEAD_BYTES = 256 * 1024;
