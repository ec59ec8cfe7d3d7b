import { type Command, Option } from 'commander';
import { HISTORY_PERIODS, type HistoryQuery, type HistoryRow, historyOf } from '../../engine/reports/history.js';
import { savedFrontier } from '../../local/saved-frontier.js';
import { type GlobalFlags, taskArgument } from '../flags.js';
import { print, printJson, say, table } from '../terminal.js';
import { withClient } from '../with-client.js';

type Flags = HistoryQuery & { state?: string };

export function addHistory(program: Command): void {
  program
    .command('history')
    .description('show the pages fetched and the new ones found, for each category')
    .addArgument(taskArgument('[id]'))
    .addOption(new Option('--by <period>', 'what a row covers').choices(HISTORY_PERIODS).default('run'))
    .option('--category <name>', 'only this category')
    .option('--state <folder>', 'read the folder of "run --state" in place of a task')
    .action(async (id: number | undefined, { state, ...query }: Flags, command: Command) => {
      const show = (rows: HistoryRow[]): Promise<void> => report(rows, query, command.optsWithGlobals<GlobalFlags>());
      if (id === undefined && state !== undefined) return show(await historyOf(await savedFrontier(state), query));
      if (id === undefined || state !== undefined) return command.error("error: give either a task's id or --state");
      return withClient(command, async (client) => show(await client.history(id, query)));
    });
}

async function report(rows: HistoryRow[], { by, category }: HistoryQuery, { json }: GlobalFlags): Promise<void> {
  if (json) return printJson(rows);
  if (!rows.length) return say(`no page${category === undefined ? '' : ` of category "${category}"`} has been fetched`);
  const cells = rows.map((row) => [row.period, row.category ?? '-', row.fetched, row.new]);
  return print(table([[`${by}`.toUpperCase(), 'CATEGORY', 'FETCHED', 'NEW'], ...cells]));
}
