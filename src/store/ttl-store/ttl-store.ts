/** Text that is shared across tasks and expires, such as a site's robots.txt. */
export interface TtlStore {
  get(key: string): Promise<string | undefined>;
  set(key: string, value: string, ttlMs: number): Promise<void>;
  /** Sets a key only if it is free, and says whether it now holds `value`. */
  take(key: string, value: string, ttlMs: number): Promise<boolean>;
  delete(key: string): Promise<void>;
}
