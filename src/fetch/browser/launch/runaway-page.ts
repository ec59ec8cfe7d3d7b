import type { Memory } from '../../../util/machine.js';

const MB = 2 ** 20;
/** V8 has a limit of its own, but that leaves out buffers. */
const MAX_PAGE_MB = 2048;
/** A page that is smaller than both is not to blame for a shortage. */
const LARGE_PAGE = { bytes: 256 * MB, shareOfMemory: 1 / 8 };
const LEAST_AVAILABLE_BYTES = 64 * MB;

/** The process of a page. */
export interface Renderer {
  pid: number;
  bytes: number;
  /** Since the last sample. */
  grownBytes: number;
}

/** The page that must end, if one is too large or the large ones would have used up the memory in two more samples. */
export function findRunawayPage(renderers: Renderer[], memory: Memory): { pid: number; cause: string } | undefined {
  const largeFrom = Math.min(LARGE_PAGE.bytes, LARGE_PAGE.shareOfMemory * memory.totalBytes);
  const large = renderers.filter(({ bytes }) => bytes > largeFrom).sort((a, b) => b.bytes - a.bytes);
  const [largest] = large;
  if (!largest) return undefined;
  const growth = large.reduce((sum, { grownBytes }) => sum + grownBytes, 0);
  const isTooLarge = largest.bytes > MAX_PAGE_MB * MB;
  if (!isTooLarge && memory.availableBytes - 2 * growth >= LEAST_AVAILABLE_BYTES) return undefined;
  const reason = isTooLarge ? `a page may use ${MAX_PAGE_MB} MB` : 'the machine was running out';
  const ending = `the page was ended at ${Math.round(largest.bytes / MB)} MB of memory, since ${reason}`;
  return { pid: largest.pid, cause: `${ending}; if one of its scripts leaks, add that to block.urls` };
}
