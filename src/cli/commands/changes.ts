import type { Command } from 'commander';
import { findUnfinished } from '../../cluster/client/gaps.js';
import { readChanges } from '../../engine/reports/changes.js';
import type { Frontier } from '../../frontier/frontier.js';
import { toChangeRows } from '../../items/export/change-rows.js';
import { InputError } from '../../util/errors.js';
import { wholeNumber, withTaskId } from '../flags.js';
import { giveItems } from '../give-items.js';
import { say } from '../terminal.js';
import { STATE_OPTION, withFrontier } from '../with-frontier.js';

interface Flags {
  run?: number;
  output?: string;
}

export function defineChanges(command: Command): void {
  withTaskId(command, '[id]')
    .option('--run <number>', 'only the changes of that run', wholeNumber(1))
    .option(...STATE_OPTION)
    .option('-o, --output <file>', 'write them to a .jsonl, .json, .csv or .xlsx file')
    .action((_id, flags: Flags) => withFrontier(command, (frontier) => giveChanges(frontier, flags)));
}

async function giveChanges(frontier: Frontier, { run, output }: Flags): Promise<void> {
  const status = await frontier.status();
  const latest = status.run;
  if (run !== undefined && run > latest) throw new InputError(`there is no run ${run}; the latest is run ${latest}`);
  if (!(await frontier.changes.read(undefined, 1)).length) {
    say('no changes are kept; a spider finds them if it has "changes: true" and an itemKey');
  }
  // With no run it is a log, which is never finished. What is held is not a change until it is released.
  const gapsBefore = async () => (run === undefined ? [] : findUnfinished(status, run));
  const batches = toChangeRows(readChanges(frontier.changes, run), output);
  await giveItems({ batches, gapsBefore, mayBeEmpty: true }, output);
}
