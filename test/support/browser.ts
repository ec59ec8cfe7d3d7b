import { launch as launchKillable } from '../../src/fetch/browser/launch/launch.js';

/** Starts Chromium as a worker does. The caller closes it. */
export const launch = async (path: string | undefined, log, flags: string[] = []) =>
  (await launchKillable(path, log, flags)).browser;
