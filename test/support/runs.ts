import { join } from 'node:path';
import { expect } from 'vitest';
import { cli, jsonLines, lines, ok } from './cli.js';
import { tempFolder } from './files.js';
import type { Fleet } from './fleet.js';

/** Runs a spider again and again: on `fleet`, or with no fleet by `run --state`. Each call gives what that run did. */
export function runsOf(spider: string, fleet?: Fleet) {
  const state = join(tempFolder(), 'state');
  let [id, run, itemsBefore] = [0, 0, 0];

  async function alone() {
    const { code, stdout, stderr } = await cli(['run', spider, '--state', state, '--log-format', 'json']);
    const logged = lines(stderr).flatMap((line) => (line.startsWith('{') ? JSON.parse(line) : []));
    // A long run reports its progress in the same words before its summary.
    const [, failures, gone = 0] =
      [...stderr.matchAll(/ items?, (?:\d+ held, )?(\d+) failed(?:, (\d+) gone)?/g)].at(-1) ?? [];
    expect(failures, stderr).toBeDefined();
    return {
      failed: code === 1,
      items: jsonLines(stdout),
      failures: Number(failures),
      gone: Number(gone),
      said: logged.map(({ msg }) => msg).join('\n'),
    };
  }

  async function onFleet() {
    if (id) await fleet.client.rerun(id);
    else id = await fleet.enter(spider);
    await fleet.client.wait(id);
    const [stat, items, failed] = await Promise.all([fleet.stat(id), fleet.items(id), fleet.failed(id)]);
    const fresh = items.slice(itemsBefore);
    itemsBefore = items.length;
    const said = [...failed.map(({ error }) => error), ...stat.warnings.map(({ message }) => message)].join('\n');
    const { failures, gone = 0 } = stat.progress;
    return { failed: stat.state === 'failed', items: fresh, failures, gone, said };
  }

  return {
    next() {
      run++;
      return fleet ? onFleet() : alone();
    },
    /** Those of the last run, each as its kind and its key. */
    async changes(): Promise<string[]> {
      const changes = fleet
        ? jsonLines((await fleet.ok('changes', id, '--run', run)).stdout)
        : jsonLines((await ok(['changes', '--state', state, '--run', String(run)])).stdout);
      return changes.map(({ change, key }) => `${change} ${Object.values(key)}`).sort();
    },
  };
}
