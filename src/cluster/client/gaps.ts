// Why a list of a task's items or changes is not all of them.
import type { Status } from '../../frontier/frontier.js';
import { type RunSummary, readRuns } from '../../frontier/redis/runs.js';
import type { ItemQuery } from './cluster.js';
import type { TaskReader } from './task-reader.js';
import { countTaken } from './whole-items.js';

/** One reason why a list of items is only a part. */
export interface Gap {
  kind: 'taken' | 'unfinished' | 'held' | 'incomplete' | 'cancelled' | 'failed';
  /** Says why, and what to do. */
  message: string;
}

/** Ask before reading the items, since a run may end meanwhile. */
export async function findGaps(reader: TaskReader, query: ItemQuery): Promise<Gap[]> {
  return [...(await findTaken(reader, query)), ...(await findRunGaps(reader, query))];
}

export async function findTaken(reader: TaskReader, query: ItemQuery): Promise<Gap[]> {
  const taken = await countTaken(reader, query);
  if (!taken) return [];
  const { taskid, sinks } = await reader.view.info();
  const names = sinks.map(({ name }) => name).join(', ');
  const what = `the sinks${names && ` (${names})`} of task ${taskid} took ${taken} of its items out of Redis`;
  return [{ kind: 'taken', message: `${what}; read them where they went, or give the spider keepItems: true` }];
}

/** Without `run` it is the latest run that counts, since each takes up what the last one left. */
export async function findRunGaps({ view }: TaskReader, { run }: ItemQuery): Promise<Gap[]> {
  const status = await view.frontier.status();
  const asked = run ?? status.run;
  const summary = (await readRuns(view.frontier.partitions)).find((each) => each.run === asked);
  const ending = summary ? describeEnd(summary, `see "crawl-cluster stat ${view.record.id}" for the fix`) : [];
  return [...findUnfinished(status, asked), ...(asked === status.run ? findHeld(status) : []), ...ending];
}

/** The same for the latest run of a state folder. */
export function findFolderGaps(status: Status): Gap[] {
  const ending = status.ended ? describeEnd(status, 'fix the cause, and run it again') : [];
  return [...findUnfinished(status, status.run), ...findHeld(status), ...ending];
}

export function findUnfinished({ run: latest, ended }: Status, run: number): Gap[] {
  if (run < latest || (run === latest && ended)) return [];
  return [{ kind: 'unfinished', message: `run ${run || 1} has not ended; read this again when it has` }];
}

function findHeld({ held }: Status): Gap[] {
  const message = `${held} items are held; see them with "items --held", then release or discard them`;
  return held ? [{ kind: 'held', message }] : [];
}

function describeEnd({ run, state, complete, reason, causes = [] }: RunSummary | Status, fix: string): Gap[] {
  if (complete !== false) return [];
  if (state === 'cancelled') return [{ kind: state, message: `run ${run} was cancelled; submit the spider again` }];
  if (state === 'failed') return [{ kind: state, message: `run ${run} failed (${reason}); ${fix}` }];
  const losses = causes.filter(({ incomplete }) => incomplete);
  return losses.map(({ message }) => ({ kind: 'incomplete', message: `run ${run} is incomplete: ${message}` }));
}
