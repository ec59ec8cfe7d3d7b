import type { Command } from 'commander';
import { findUnfinished } from '../../cluster/client/gaps.js';
import { readChanges } from '../../engine/reports/changes.js';
import type { Frontier } from '../../frontier/frontier.js';
import { serialise } from '../../items/pipeline/serialise.js';
import { InputError } from '../../util/errors.js';
import { wholeNumber, withTaskId } from '../flags.js';
import { reportGaps } from '../report-gaps.js';
import { print, say } from '../terminal.js';
import { STATE_OPTION, withFrontier } from '../with-frontier.js';

export function defineChanges(command: Command): void {
  withTaskId(command, '[id]')
    .option('--run <number>', 'only the changes of that run', wholeNumber(1))
    .option(...STATE_OPTION)
    .action((_id, { run }: { run?: number }) => withFrontier(command, (frontier) => printChanges(frontier, run)));
}

async function printChanges(frontier: Frontier, run: number | undefined): Promise<void> {
  const status = await frontier.status();
  const latest = status.run;
  if (run !== undefined && run > latest) throw new InputError(`there is no run ${run}; the latest is run ${latest}`);
  for await (const batch of readChanges(frontier.changes, run)) {
    await print(batch.map(({ value }) => serialise(value)).join('\n'));
  }
  if (!(await frontier.changes.read(undefined, 1)).length) {
    say('no changes are kept; a spider finds them if it has "changes: true" and an itemKey');
  }
  // With no run it is a log, which is never finished. What is held is not a change until it is released.
  if (run !== undefined) reportGaps(findUnfinished(status, run));
}
