/** The book that a fresh run empties: the copies of list pages for conditional GET. */
export const REVALIDATION_NAMESPACE = 'copies';

/** Small facts that all of a task's workers share, such as its scope. A book is a map of text to text. */
export interface TaskKv {
  get(book: string, keys: readonly string[]): Promise<(string | undefined)[]>;
  all(book: string): Promise<Record<string, string>>;
  /** A null value deletes its key. */
  set(book: string, values: Record<string, string | null>): Promise<void>;
  /** Writes `next` only if the key still holds `expected`, and says whether it now holds `next`. */
  swap(book: string, key: string, expected: string | undefined, next: string): Promise<boolean>;
}
