import type { Logger } from 'pino';
import type { Tables } from '../frontier/memory/tables.js';
import type { RunState } from '../frontier/run-state.js';
import { bindNames, bindSinks, rebindSinks, type SinkBindings, warnOfRepeats } from '../items/delivery/bindings.js';
import { baseNameOf } from '../items/delivery/sinks.js';
import { builtInOf } from '../items/sinks/built-in-sink.js';
import type { Sink } from '../spider/sink.js';
import type { RejectedItem } from '../store/item-outbox.js';
import { InputError } from '../util/errors.js';

/** What is known of the spider's file. */
export interface SpiderSource {
  /** From `versionOf`. */
  version: string;
  modifiedAt: number;
  /** The user says that its sinks are listed as in the last run. */
  sameSinks?: boolean;
}

/** Finds each sink's cursor in a state folder. The folder is unchanged until `saveBindings`. */
export function bindLocalSinks(
  tables: Tables,
  sinks: readonly Sink[],
  source: SpiderSource,
  log: Logger,
): SinkBindings {
  const saved = tables.table<SinkBindings>('task').get('sinks');
  const before = saved ?? inferBindings(tables, sinks, source);
  const bindings = rebindSinks(before, sinks, source.version);
  const progress = Object.values(tables.table<RunState>('task').get('state')?.sinks ?? {});
  if (saved && progress.some(({ backlog }) => backlog > 0)) warnOfRepeats(bindings, log);
  return bindings;
}

export function saveBindings(tables: Tables, bindings: SinkBindings): void {
  tables.table<SinkBindings>('task').set('sinks', bindings);
  tables.endStep();
}

/**
 * A folder from version 0.1.0 has cursors by the sinks' places in the list, and no record of that list. That matters
 * only where sinks of one name have come differently far.
 */
function inferBindings(tables: Tables, sinks: readonly Sink[], source: SpiderSource): SinkBindings {
  const byPlace = bindSinks(sinks, source.version);
  const { sinks: progress = {}, startedAt = 0 } = tables.table<RunState>('task').get('state') ?? {};
  const stored = bindNames(Object.keys(progress), sinks).sinks;
  const refusing = new Set([...tables.table<RejectedItem>('refused').rows.values()].map(({ sink }) => sink));

  const inferred = [...new Set(sinks.map(baseNameOf))].flatMap((base) => {
    const former = stored.filter((sink) => sink.base === base);
    const present = byPlace.sinks.filter((sink) => sink.base === base);
    const backlogs = former.map(({ name }) => progress[name]?.backlog ?? 0);
    const gap = Math.max(...backlogs) - Math.min(...backlogs);
    const hasRefusals = former.some(({ name }) => refusing.has(name));
    const orderMatters = Math.max(former.length, present.length) > 1 && (gap > 0 || hasRefusals);
    if (source.sameSinks || !orderMatters) return present;

    const skipsRepeats = (sink: Sink): boolean => {
      const { items = 0, ms = 0 } = builtInOf(sink)?.remembers ?? {};
      return gap <= items && Date.now() - startedAt < ms;
    };
    // With no destinations to match, all go on from the cursor that is furthest behind.
    if (!hasRefusals && sinks.filter((sink) => baseNameOf(sink) === base).every(skipsRepeats)) return former;
    if (source.modifiedAt < startedAt && former.length === present.length) return present;
    throw new InputError(
      `this --state folder is from an earlier version, and knows the sinks named "${base}" only by their order, ` +
        'which may have changed since; list them as in the last run, and run once with --same-sinks',
    );
  });
  return { ...byPlace, sinks: inferred };
}
