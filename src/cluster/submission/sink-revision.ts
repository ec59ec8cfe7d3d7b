import { bindNames, bindSinks, rebindSinks, type SinkBindings, versionOf } from '../../items/delivery/bindings.js';
import type { Sink } from '../../spider/sink.js';
import { succeedsWithin } from '../../util/async.js';
import type { TaskRecord } from '../registry/task-record.js';
import { dryLoad, type SubmissionServices } from './dry-load.js';
import { verify } from './signing.js';

const LOAD_WITHIN_MS = 10_000;

/** Finds the cursor of each of `sinks`, which the task has once `old` is replaced by `changed`. */
export async function reviseSinks(
  desk: SubmissionServices,
  old: TaskRecord,
  changed: TaskRecord,
  sinks: readonly Sink[],
): Promise<SinkBindings> {
  const version = versionOf(changed.bundle, changed.params);
  return rebindSinks(old.sinks ?? (await inferBindings(desk, old, sinks, version)), sinks, version);
}

/** A task from version 0.1.0 names its sinks by their places in the list, so its code says which is which. */
async function inferBindings(
  desk: SubmissionServices,
  old: TaskRecord,
  sinks: readonly Sink[],
  version: string,
): Promise<SinkBindings> {
  const { registry } = desk;
  const oldVersion = versionOf(old.bundle, old.params);
  if (oldVersion === version) return bindSinks(sinks, version);
  const names = Object.keys((await registry.frontierOf(old).status()).sinks);
  if (names.length > 0 && sinks.length > 0) {
    const loading = registry.bundle(old.bundle).then((bundle) => {
      verify(old, bundle);
      return dryLoad(desk, bundle, old);
    });
    // Code that no longer loads must not block the update that mends it.
    if (await succeedsWithin(LOAD_WITHIN_MS, loading)) return bindSinks((await loading).settings.sinks, oldVersion);
  }
  return bindNames(names, sinks);
}
