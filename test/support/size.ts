import { inject } from 'vitest';

/** `npm run test:full` and `npm run chaos` take the larger sizes, for which `npm test` has no time. */
export const FULL = import.meta.env.MODE === 'full';

/**
 * The seed for generated test data, the same in every file. It is fixed in `npm test`. A full run draws a new one
 * and prints it; set CRAWL_CLUSTER_TEST_SEED to repeat that run.
 */
export const SEED = inject('seed');

/** All the cases in a full run, and otherwise the first `count`. */
export const firstOf = <Case>(cases: Case[], count: number): Case[] => (FULL ? cases : cases.slice(0, count));
