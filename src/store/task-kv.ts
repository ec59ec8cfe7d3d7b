/** What a namespace's stored name starts with. */
export const KV_PREFIX = 'notes:';

/** Holds the bodies of list pages for conditional GET. A fresh run empties it. It is stored as "copies". */
export const REVALIDATION_NAMESPACE = 'copies';

/** Small values that all of a task's workers share, such as its scope. A namespace maps text keys to text values. */
export interface TaskKv {
  get(namespace: string, keys: readonly string[]): Promise<(string | undefined)[]>;
  all(namespace: string): Promise<Record<string, string>>;
  /** A null value deletes its key. */
  set(namespace: string, values: Record<string, string | null>): Promise<void>;
  /** Writes `next` only if the key still holds `expected`, and says whether it now holds `next`. */
  swap(namespace: string, key: string, expected: string | undefined, next: string): Promise<boolean>;
}
