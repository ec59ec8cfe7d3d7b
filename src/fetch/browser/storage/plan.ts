import type { OriginStorage } from '../../session/login-storage.js';

/** What one request's documents and workers are told. */
export interface StoragePlan {
  /** Each request of a process has a higher number than the one before. */
  request: number;
  /** No request before this one is still in a tab. */
  oldestRequest: number;
  /** Whether storage is the request's own. If not, the views serve only to keep a login current. */
  isPrivate: boolean;
  /** What the login stored and the answers to cookie banners, by origin. */
  origins: Record<string, OriginStorage | undefined>;
}

export type LoginMessage = { write: string; value: string } | { lock: string } | { unlock: string };

/** Told of each write, with the place of its entry within the origin. */
export type OnWrite = (place: unknown[], encode: () => string) => void;

/** A change that a document has made to web storage. */
export interface StorageWrite {
  key: string;
  /** The start of its value. */
  start: string;
  isNew: boolean;
}
