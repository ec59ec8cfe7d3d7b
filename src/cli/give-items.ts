import type { Gap } from '../cluster/client/gaps.js';
import { Draft } from '../items/export/draft.js';
import { openOutput } from '../items/export/open-output.js';
import type { Output, OutputItem } from '../items/export/output.js';
import { abortable } from '../util/async.js';
import { InputError } from '../util/errors.js';
import { reportGaps } from './report-gaps.js';
import { say } from './terminal.js';

type Writer = Pick<Output, 'write'>;

export interface ItemSource {
  batches: AsyncIterable<OutputItem[]>;
  /** Why they are not all: what is asked before they are read, and what after. */
  gapsBefore?(): Promise<Gap[]>;
  gapsAfter?(): Promise<Gap[]>;
  /** They come as a run goes on. */
  follow?: boolean;
  /** Having none is news, as on a day when nothing changed, so it replaces an old file too. */
  mayBeEmpty?: boolean;
}

/** Prints the items or saves them, and says so if they are only a part. */
export async function giveItems(source: ItemSource, file: string | undefined): Promise<void> {
  if (file === undefined) return reportGaps(await copyItems(source, await openOutput(undefined), []));
  const draft = await Draft.open(file, { live: source.follow });
  const gaps = await copyItems(source, draft, ['SIGINT', 'SIGTERM']).catch(async (error) => {
    await (source.follow ? draft.setAside() : draft.discard());
    throw error;
  });
  // An incomplete run has given all that it will, and replaces the file as `run -o` would.
  const isPart = gaps.some(({ kind }) => kind !== 'incomplete');
  const note = await (isPart && (draft.hasOld || draft.isEmpty) ? draft.setAside() : draft.publish(source));
  reportGaps(gaps);
  if (note) say(note);
}

/** Copies the items, and gives the reasons why they are not all. A signal ends a follower, and fails any other. */
async function copyItems(source: ItemSource, output: Writer, signals: NodeJS.Signals[]): Promise<Gap[]> {
  const gaps = (await source.gapsBefore?.()) ?? [];
  const ended = await copy(source.batches, output, signals);
  if (!ended && !source.follow) throw new InputError('interrupted, so no file was written; export it again');
  gaps.push(...((await source.gapsAfter?.()) ?? []));
  return ended || gaps.length ? gaps : [{ kind: 'unfinished', message: 'it was interrupted; export it again' }];
}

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
