import { type Logger, pino } from 'pino';
import { asJson, PINO_OPTIONS, parseLogLine } from '../cluster/monitoring/log-line.js';
import type { BrowserSource } from '../fetch/browser/launch/providers.js';

/** What the command line takes as flags. */
export interface Surroundings extends BrowserSource {
  log: Logger;
}

/** A program has no flags, so it goes by the variables that stand for them. */
export function readSurroundings(usualLevel: 'warn' | 'error'): Surroundings {
  const { CRAWL_CLUSTER_BROWSER, CRAWL_CLUSTER_BROWSER_ENDPOINT, CRAWL_CLUSTER_LOG_LEVEL } = process.env;
  const stderr = { write: (json: string) => process.stderr.write(`${asJson(parseLogLine(json))}\n`) };
  return {
    browserPath: CRAWL_CLUSTER_BROWSER,
    browserEndpoint: CRAWL_CLUSTER_BROWSER_ENDPOINT?.match(/\S+/g) ?? undefined,
    log: pino({ ...PINO_OPTIONS, level: CRAWL_CLUSTER_LOG_LEVEL || usualLevel }, stderr),
  };
}
