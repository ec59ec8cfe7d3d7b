import { countCores, readMemory } from '../../../util/machine.js';

/** One browser, with the process that drives it, keeps this many cores busy. */
const CORES_PER_BROWSER = 2;
const BYTES_PER = { browser: 2 ** 30, tab: 128 * 2 ** 20 };
const MAX_TABS = 64;
/** The load of another machine can't be seen from here. */
const REMOTE_TABS = 4;

export interface BrowserLimits {
  browsers: number;
  /** In each browser. */
  tabs: number;
}

/** The most that may be open: what the user gave, and for the rest what the machine could ever carry. */
export function chooseBrowserLimits(
  given: Partial<BrowserLimits> & { browserEndpoint?: string[] },
  cores = countCores(),
  totalBytes = readMemory().totalBytes,
): BrowserLimits {
  const endpoints = given.browserEndpoint?.length;
  if (endpoints) return { browsers: given.browsers ?? endpoints, tabs: given.tabs ?? REMOTE_TABS };
  // Whoever gives only `--tabs 2` wants two pages at once, on any machine.
  if (given.tabs) return { browsers: given.browsers ?? 1, tabs: given.tabs };
  const browsers =
    given.browsers ?? roundDownWithin(totalBytes / BYTES_PER.browser, Math.ceil(cores / CORES_PER_BROWSER));
  return { browsers, tabs: roundDownWithin(totalBytes / BYTES_PER.tab / Math.max(1, browsers), MAX_TABS) };
}

function roundDownWithin(count: number, most: number): number {
  return Math.max(1, Math.min(Math.floor(count), most));
}
