import { bindNames, bindSinks, rebindSinks, type SinkBindings, versionOf } from '../../items/delivery/bindings.js';
import type { Sink } from '../../spider/sink.js';
import { succeedsWithin } from '../../util/async.js';
import type { TaskRecord } from '../registry/task-record.js';
import { dryLoad, type SubmissionServices } from './dry-load.js';
import { verify } from './signing.js';

const LOAD_WITHIN_MS = 10_000;

/** Matches each of the changed task's `sinks` to its delivery cursor in the old task. */
export async function reviseSinks(
  services: SubmissionServices,
  old: TaskRecord,
  changed: TaskRecord,
  sinks: readonly Sink[],
): Promise<SinkBindings> {
  const version = versionOf(changed.bundle, changed.params);
  return rebindSinks(old.sinks ?? (await inferBindings(services, old, sinks, version)), sinks, version);
}

/** A task from version 0.1.0 identifies sinks by position, so its old code is loaded to learn which is which. */
async function inferBindings(
  services: SubmissionServices,
  old: TaskRecord,
  sinks: readonly Sink[],
  version: string,
): Promise<SinkBindings> {
  const { registry } = services;
  const oldVersion = versionOf(old.bundle, old.params);
  if (oldVersion === version) return bindSinks(sinks, version);
  const names = Object.keys((await registry.frontierOf(old).status()).sinks);
  if (names.length > 0 && sinks.length > 0) {
    const loading = registry.bundle(old.bundle).then((bundle) => {
      verify(old, bundle);
      return dryLoad(services, bundle, old);
    });
    // Old code that no longer loads must not block the update that fixes it.
    if (await succeedsWithin(LOAD_WITHIN_MS, loading)) return bindSinks((await loading).settings.sinks, oldVersion);
  }
  return bindNames(names, sinks);
}
