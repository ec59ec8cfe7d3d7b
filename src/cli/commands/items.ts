import { type Command, Option } from 'commander';
import type { ItemQuery } from '../../cluster/client/cluster.js';
import { findFolderGaps, findRunGaps, findTaken } from '../../cluster/client/gaps.js';
import { selectItems, type TaskReader } from '../../cluster/client/task-reader.js';
import { itemsOfKnownType, ofKnownType } from '../../cluster/client/whole-items.js';
import { readCurrentItems } from '../../engine/reports/current-items.js';
import type { Frontier } from '../../frontier/frontier.js';
import type { StoredItem } from '../../store/item-outbox.js';
import { InputError } from '../../util/errors.js';
import { wholeNumber, withTaskId } from '../flags.js';
import { giveItems, type ItemSource } from '../give-items.js';
import { say } from '../terminal.js';
import { withClient } from '../with-client.js';
import { STATE_OPTION, withFrontier } from '../with-frontier.js';

async function* notingUntracked(batches: AsyncIterable<StoredItem[]>): AsyncIterable<StoredItem[]> {
  let found = false;
  for await (const batch of batches) {
    found ||= batch.some(({ untracked }) => untracked);
    yield batch;
  }
  if (found) say('items that the site has removed are among these, if there are any; changes: true finds them');
}

async function giveTaskItems(reader: TaskReader, query: ItemQuery, file: string | undefined): Promise<void> {
  const { run, follow } = query;
  if (file !== undefined && !follow && run !== undefined && run > (await reader.view.info()).run) {
    throw new InputError(
      `task ${reader.view.record.id} has no run ${run}, so ${file} was not written; see its runs with history`,
    );
  }
  // Sinks take nothing from under a follower, but its run ends. For any other reader it is the other way round.
  const [askFirst, askLast] = follow ? [findTaken, findRunGaps] : [findRunGaps, findTaken];
  const batches = itemsOfKnownType(reader, query, '--type');
  const source: ItemSource = {
    batches: query.current ? notingUntracked(batches) : batches,
    gapsBefore: () => askFirst(reader, query),
    gapsAfter: () => askLast(reader, query),
    follow,
  };
  await giveItems(source, file);
}

async function giveHeldItems({ held }: Frontier, query: ItemQuery, file: string | undefined): Promise<void> {
  if (!(await held.groups()).length) say('no items are held');
  await giveItems({ batches: selectItems(held.read(), query) }, file);
}

function currentInFolder(frontier: Frontier, folder: string, query: ItemQuery): ItemSource {
  const read = (each: ItemQuery) => selectItems(readCurrentItems(frontier), each);
  return {
    batches: ofKnownType(read, query, { owner: folder, option: '--type' }),
    gapsBefore: async () => findFolderGaps(await frontier.status()),
  };
}

export function defineItems(command: Command): void {
  withTaskId(command, '[id]')
    .option('--run <number>', 'only the items of that run', wholeNumber(1))
    .option('--type <type>', 'only the items of that type')
    .option('--follow', 'keep printing until the run ends')
    .addOption(new Option('--held', 'the items that are held, in place of the others').conflicts('follow'))
    .addOption(
      new Option('--current', 'the latest version of each keyed item that is not removed').conflicts([
        'run',
        'follow',
        'held',
      ]),
    )
    .option(STATE_OPTION[0], `with --current or --held, ${STATE_OPTION[1]}`)
    .option('-o, --output <file>', 'write them to a .jsonl, .json, .csv or .xlsx file; {type} in its name splits them');
  command.action((id: number | undefined) => {
    const { output: file, state, ...query } = command.opts<ItemQuery & { output?: string; state?: string }>();
    if (query.held) return withFrontier(command, (frontier) => giveHeldItems(frontier, query, file));
    if (state !== undefined) {
      if (!query.current)
        command.error('error: a --state folder keeps only current and held items; add --current or --held');
      return withFrontier(command, (frontier) => giveItems(currentInFolder(frontier, state, query), file));
    }
    if (id === undefined) return command.error("error: missing required argument 'id'");
    return withClient(command, async (client) => {
      const reader = await client.reader(id);
      const give = () => giveTaskItems(reader, query, file);
      await (query.follow ? reader.keepingItems(give) : give());
    });
  });
}
