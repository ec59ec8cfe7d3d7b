/** Plain HTTP requests that one process has in flight. */
export const DEFAULT_CONCURRENCY = 32;
