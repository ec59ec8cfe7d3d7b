import { type Command, Option } from 'commander';
import { HISTORY_PERIODS, type HistoryQuery, reportHistory } from '../../engine/reports/history.js';
import type { Frontier } from '../../frontier/frontier.js';
import { type GlobalFlags, withTaskId } from '../flags.js';
import { print, printJson, say, table } from '../terminal.js';
import { STATE_OPTION, withFrontier } from '../with-frontier.js';

export function defineHistory(command: Command): void {
  withTaskId(command, '[id]')
    .addOption(new Option('--by <period>', 'what a row covers').choices(HISTORY_PERIODS).default('run'))
    .option('--category <name>', 'only this category')
    .option(...STATE_OPTION)
    .action(() => withFrontier(command, (frontier) => printHistory(frontier, command.optsWithGlobals())));
}

async function printHistory(frontier: Frontier, { by, category, json }: HistoryQuery & GlobalFlags): Promise<void> {
  const rows = await reportHistory(frontier, { by, category });
  if (json) return printJson(rows);
  if (!rows.length) return say(`no page${category === undefined ? '' : ` of category "${category}"`} has been fetched`);
  const cells = rows.map((row) => [row.period, row.category ?? '-', row.fetched, row.new]);
  return print(table([[`${by}`.toUpperCase(), 'CATEGORY', 'FETCHED', 'NEW'], ...cells]));
}
