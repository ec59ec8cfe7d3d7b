import * as z from 'zod';

export const UNITS_MS: Record<string, number> = { ms: 1, s: 1e3, m: 6e4, h: 3.6e6, d: 8.64e7, w: 6.048e8 };

export const DURATION_FORM = 'give a number and a unit, such as "30s", "15m", "12h" or "7d", or milliseconds';

/** NaN if the text is not a number with a unit. */
export function millisecondsIn(text: string): number {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?)\s*([a-z]+)$/.exec(text.trim()) ?? [];
  return Math.round(Number(amount) * (UNITS_MS[unit] ?? Number.NaN));
}

/** Gives milliseconds. */
export const duration = z
  .union([z.number(), z.string().transform(millisecondsIn)], DURATION_FORM)
  .pipe(z.int(DURATION_FORM).min(1, 'give at least 1 ms').lt(1e13, DURATION_FORM));
