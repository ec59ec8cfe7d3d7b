import type { ActivityReport, KnownWork } from '../../../fetch/browser/page/activity/activity.js';
import type { Risk } from './risks.js';

/** Past these nothing more is learned, so further pages are slower, and as right as before. */
const MAX_RISKS = 20_000;
const MAX_KINDS_OF_WORK = 200;
const HARMLESS_AFTER = 3;

/** What one process has seen of one app: which risks have been tested, and which timers and calls need no wait. */
export class Evidence {
  known: KnownWork = { harmless: [], endless: [] };
  /** How many fresh loads have agreed, for each risk and for each group of risks. */
  readonly #agreed = new Map<string, number>();
  /** For each kind, how often it was harmless, or else what it is. */
  readonly #work = new Map<string, number | 'needed' | 'endless'>();

  /** A test holds only for the `style` of navigation in which it was made. */
  untested(risks: Risk[], style: string): Risk[] {
    return risks.filter(({ what, detail, checks = 1, group }) => {
      const isOpenEnded = group && this.#count(`${style} ${group.name}`) >= group.limit;
      return !isOpenEnded && this.#count(`${style} ${what} ${detail}`) < checks;
    });
  }

  /** Notes that a page with these risks came out the same when it was loaded afresh. */
  noteAgreement(risks: Risk[], style: string): void {
    if (this.#agreed.size >= MAX_RISKS) return;
    // Another page may have tested some of them meanwhile, and must not count twice for their group.
    const keys = this.untested(risks, style).flatMap(({ what, detail, group }) => [
      `${style} ${what} ${detail}`,
      ...(group ? [`${style} ${group.name}`] : []),
    ]);
    for (const key of new Set(keys)) this.#agreed.set(key, this.#count(key) + 1);
  }

  noteWork({ work }: ActivityReport): void {
    let changed = false;
    for (const [kind, found] of Object.entries(work)) {
      const before = this.#work.get(kind);
      if (before === 'needed' || (before === undefined && this.#work.size >= MAX_KINDS_OF_WORK)) continue;
      if (found === 'harmless' && before === 'endless') continue;
      this.#work.set(kind, found === 'harmless' ? Number(before ?? 0) + 1 : found);
      changed = true;
    }
    if (!changed) return;
    const kinds = [...this.#work];
    this.known = {
      harmless: kinds.filter(([, seen]) => typeof seen === 'number' && seen >= HARMLESS_AFTER).map(([kind]) => kind),
      endless: kinds.filter(([, seen]) => seen === 'endless').map(([kind]) => kind),
    };
  }

  #count(key: string): number {
    return this.#agreed.get(key) ?? 0;
  }
}
