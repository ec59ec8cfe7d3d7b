/** What the cache's keys start with: those of one spider, or of all. */
export function cachePrefix(spider?: string): string {
  return spider === undefined ? 'responses:' : `responses:${spider}:`;
}
