import { unlessThrown } from './errors.js';

/** The zone as `Intl` spells it, if it knows it. */
export function knownTimeZone(timeZone: string): string | undefined {
  return unlessThrown(() => new Intl.DateTimeFormat('en', { timeZone }).resolvedOptions().timeZone);
}
