import { namesGroup } from '../../store/stage/stage-input.js';
import { type CommitRequest, type Done, MAX_OUTPUT_SIZE, type PageOutput } from '../frontier.js';
import type { Guess } from '../guesses.js';
import { isFetched } from '../queue-names.js';
import { luaJson, type Partition } from './partition.js';
import { type DeferredOutput, pickPartition, splitByPartition } from './routing.js';

/** The most that one command carries of an output's deferred parts. Redis stores that in a few milliseconds. */
const BYTES_AT_ONCE = 2 ** 20;

/** A page's output in the form that `lua/commit.lua` takes. */
export interface CommitOutput {
  fields: object;
  /** How many requests and items the commit itself applies. */
  size: number;
  /** The parts that go with the commit, and those that have to be uploaded before it. */
  rest: DeferredOutput[];
  uploaded: DeferredOutput[];
  /** The whole output, if the page redirected to a page of another partition. */
  redirect?: DeferredOutput;
}

export function prepareOutput(done: CommitRequest & Done, partition: Partition): CommitOutput {
  const { entries, page, landedOn, lease } = done;
  const from = { pageId: page?.id ?? lease.id };
  const { index, count } = partition;
  const target = landedOn === undefined || count === 1 ? index : pickPartition(landedOn, count);
  const guess = done.guess && packGuess(done, done.guess, target, count);
  const { items, rejects }: PageOutput = guess ? {} : done;
  const { first, deferred } = splitByPartition({ entries, items, rejects, page, from }, target, count);
  const deferredBytes = deferred.reduce((sum, { parcel }) => sum + parcel.length, 0) || undefined;
  const [rest, uploaded] = (deferredBytes ?? 0) > BYTES_AT_ONCE ? [[], deferred] : [deferred, []];
  const pageDeferred = isPageDeferred({ page, items });
  const emptied = {
    entries: undefined,
    items: undefined,
    rejects: undefined,
    guess: undefined,
    deferredBytes,
    namesGroup: namesGroup(done) || undefined,
  };
  // Only the partition of the redirect's target knows whether that page is done, so the whole output goes there.
  if (target !== index) {
    // Links can be uploaded here all the same: if that page is done, they are the links that it gave.
    const links = uploaded.length ? splitByPartition({ entries: entries?.filter(isFetched) }, -1, count).deferred : [];
    const others = { entries: entries?.filter((entry) => !isFetched(entry)), items, rejects, page, from };
    const whole = uploaded.length ? splitByPartition(others, target, count) : { first, deferred };
    const redirect = {
      to: target,
      parcel: luaJson({ ...whole.first, page, pageDeferred, guess, rest: whole.deferred }),
    };
    return { fields: { ...emptied, deferredItems: items?.length }, size: 0, rest: [], uploaded: links, redirect };
  }
  const fields = {
    pageDeferred,
    deferredItems: (items?.length ?? 0) - (first.items?.length ?? 0) || undefined,
    ...emptied,
    ...first,
    guess,
  };
  return { fields, size: (first.entries?.length ?? 0) + (first.items?.length ?? 0), rest, uploaded };
}

function isPageDeferred({ page, items = [] }: PageOutput): true | undefined {
  return (page && items.length > MAX_OUTPUT_SIZE) || undefined;
}

/** Its `parcel` is all that waits, in the form in which partition `here` applies it. */
function packGuess(done: CommitRequest & Done, { entries, ...which }: Guess, here: number, partitions: number): object {
  const { items, rejects, page, tally, lease } = done;
  const from = { pageId: page?.id ?? lease.id };
  const { first, deferred } = splitByPartition({ entries, items, rejects, page, from }, here, partitions);
  const deferredItems = (items?.length ?? 0) - (first.items?.length ?? 0);
  const waiting = { page, pageDeferred: isPageDeferred(done), namesGroup: namesGroup(done), deferredItems, tally };
  return { ...which, parcel: luaJson(Object.assign(first, waiting, { rest: deferred })) };
}

/** Stores the parts under `name`, in commands of a bounded size. */
export async function upload(partition: Partition, name: string, parts: DeferredOutput[]): Promise<void> {
  for (let from = 0, to = 0; from < parts.length; from = to) {
    for (let bytes = 0; to < parts.length && bytes < BYTES_AT_ONCE; to++) bytes += parts[to]?.parcel.length ?? 0;
    const some = parts.slice(from, to);
    const input = { name, first: from + 1, to: some.map((part) => part.to) };
    await partition.run('upload', input, ...some.map(({ parcel }) => parcel));
  }
}
