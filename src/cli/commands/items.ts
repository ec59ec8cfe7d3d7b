import { type Command, Option } from 'commander';
import type { ItemQuery } from '../../cluster/client/cluster.js';
import { findRunGaps, findTaken, type Gap } from '../../cluster/client/gaps.js';
import { selectItems, type TaskReader } from '../../cluster/client/task-reader.js';
import { itemsOfKnownType } from '../../cluster/client/whole-items.js';
import type { Frontier } from '../../frontier/frontier.js';
import { Draft } from '../../items/export/draft.js';
import { openOutput } from '../../items/export/open-output.js';
import type { Output, OutputItem } from '../../items/export/output.js';
import { abortable } from '../../util/async.js';
import { InputError } from '../../util/errors.js';
import { wholeNumber, withTaskId } from '../flags.js';
import { reportGaps } from '../report-gaps.js';
import { say } from '../terminal.js';
import { withClient } from '../with-client.js';
import { STATE_OPTION, withFrontier } from '../with-frontier.js';

type Writer = Pick<Output, 'write'>;

/** Copies until the batches end or a signal comes, and says whether they ended. No write is cut short. */
async function copy(batches: AsyncIterable<OutputItem[]>, output: Writer, signals: NodeJS.Signals[]): Promise<boolean> {
  const stop = new AbortController();
  for (const signal of signals) process.once(signal, () => stop.abort());
  for (const iterator = batches[Symbol.asyncIterator](); !stop.signal.aborted; ) {
    const next = await abortable([stop.signal], iterator.next()).catch((error) => {
      if (error !== stop.signal.reason) throw error;
    });
    if (next?.done) return true;
    if (next) await output.write(next.value);
  }
  return false;
}

/** Copies the items, and gives the reasons why they are not all. A signal ends a follower, and fails any other. */
async function copyItems(
  reader: TaskReader,
  query: ItemQuery,
  output: Writer,
  signals: NodeJS.Signals[],
): Promise<Gap[]> {
  // Sinks take nothing from under a follower, but its run ends. For any other reader it is the other way round.
  const [askFirst, askLast] = query.follow ? [findTaken, findRunGaps] : [findRunGaps, findTaken];
  const gaps = await askFirst(reader, query);
  const ended = await copy(itemsOfKnownType(reader, query, '--type'), output, signals);
  if (!ended && !query.follow) throw new InputError('interrupted, so no file was written; export it again');
  gaps.push(...(await askLast(reader, query)));
  return ended || gaps.length ? gaps : [{ kind: 'unfinished', message: 'it was interrupted; export it again' }];
}

async function printItems(reader: TaskReader, query: ItemQuery): Promise<void> {
  reportGaps(await copyItems(reader, query, await openOutput(undefined), []));
}

async function saveItems(reader: TaskReader, query: ItemQuery, file: string): Promise<void> {
  const { run, follow } = query;
  const latest = (await reader.view.info()).run;
  if (!follow && run !== undefined && run > latest) {
    throw new InputError(
      `task ${reader.view.record.id} has no run ${run}, so ${file} was not written; see its runs with history`,
    );
  }
  const draft = await Draft.open(file, { live: follow });
  const gaps = await copyItems(reader, query, draft, ['SIGINT', 'SIGTERM']).catch(async (error) => {
    await (follow ? draft.setAside() : draft.discard());
    throw error;
  });
  // An incomplete run has given all that it will, and replaces the file as `run -o` would.
  const isPart = gaps.some(({ kind }) => kind !== 'incomplete');
  const note = await (isPart && (draft.hasOld || draft.isEmpty) ? draft.setAside() : draft.publish());
  reportGaps(gaps);
  if (note) say(note);
}

async function giveHeldItems({ held }: Frontier, query: ItemQuery, file: string | undefined): Promise<void> {
  const draft = file === undefined ? undefined : await Draft.open(file);
  const output = draft ?? (await openOutput(undefined));
  for await (const batch of selectItems(held.read(), query)) await output.write(batch);
  const note = await draft?.publish();
  if (!(await held.groups()).length) say('no items are held');
  if (note) say(note);
}

export function defineItems(command: Command): void {
  withTaskId(command, '[id]')
    .option('--run <number>', 'only the items of that run', wholeNumber(1))
    .option('--type <type>', 'only the items of that type')
    .option('--follow', 'keep printing until the run ends')
    .addOption(new Option('--held', 'the items that are held, in place of the others').conflicts('follow'))
    .option(STATE_OPTION[0], `with --held, ${STATE_OPTION[1]}`)
    .option('-o, --output <file>', 'write them to a .jsonl, .json or .csv file; {type} in its name splits them');
  command.action((id: number | undefined) => {
    const { output: file, state, ...query } = command.opts<ItemQuery & { output?: string; state?: string }>();
    if (query.held) return withFrontier(command, (frontier) => giveHeldItems(frontier, query, file));
    if (state !== undefined) return command.error('error: a --state folder keeps only held items; add --held');
    if (id === undefined) return command.error("error: missing required argument 'id'");
    return withClient(command, async (client) => {
      const reader = await client.reader(id);
      const give = () => (file === undefined ? printItems(reader, query) : saveItems(reader, query, file));
      await (query.follow ? reader.keepingItems(give) : give());
    });
  });
}
