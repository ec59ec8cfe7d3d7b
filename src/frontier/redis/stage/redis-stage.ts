import { setTimeout as sleep } from 'node:timers/promises';
import PQueue from 'p-queue';
import type { Entry } from '../../../store/entry.js';
import { countBytes } from '../../../store/item-outbox.js';
import { readBatches } from '../../../store/read-batches.js';
import { parseLoss } from '../../../store/stage/change-tracker.js';
import {
  type Decision,
  type HeldItem,
  type HeldItems,
  type HeldOutput,
  listItems,
  runGroup,
} from '../../../store/stage/held-items.js';
import type { StageInput } from '../../../store/stage/stage-input.js';
import { rowsRead } from '../../../store/stage/stage-step.js';
import { extended } from '../../../util/objects.js';
import type { Lease } from '../../frontier.js';
import { decodeList, type Partition } from '../partition.js';
import { pickPartition } from '../routing.js';
import { FLAG } from './stage-tables.js';
import { type Outcome, type Source, Turn, TurnLost } from './turn.js';

/** How long commits are gathered between two steps, so that a step is worth its round trips. */
const PAUSE_MS = 50;

/** `source` is what its items count for. `lua/include/outputs.lua` adds it. */
type Message = StageInput & { source?: Partial<Pick<Entry, 'queue' | 'host' | 'category'>> };

/** What a turn's work gives for its `apply`. */
type Work = (turn: Turn) => Promise<object>;

/** Runs a task's item stage, which is all in its first partition. Any process may make a step, one at a time. */
export class RedisStage implements HeldItems {
  /** Called after each step of this process. With `closing`, the run's review or its last hook can be claimed. */
  onStep?: (closing: boolean) => void;
  readonly #leader: Partition;
  readonly #steps = new PQueue({ concurrency: 1 });
  #draining = false;

  constructor(
    private readonly partitions: readonly [Partition, ...Partition[]],
    /** Brings to the inbox what the other partitions have committed. */
    private readonly gather: () => Promise<unknown>,
  ) {
    this.#leader = partitions[0];
  }

  /** Takes a batch from the inbox, if it was last seen to have any. */
  async advance(): Promise<Outcome> {
    return this.#leader.hasInbox ? this.#step({}, takeInbox) : 'done';
  }

  /** Only saves time: `maintain` takes whatever this leaves, and reports any error. */
  advanceSoon(): void {
    if (this.#draining || !this.#leader.hasInbox) return;
    const drain = async (): Promise<void> => {
      while (this.#leader.hasInbox) if ((await this.advance()) !== 'more') await sleep(PAUSE_MS);
    };
    this.#draining = true;
    drain()
      .catch(() => {})
      .finally(() => (this.#draining = false));
  }

  /** Resolves when the stage has taken what was committed before the call. */
  async catchUp(): Promise<void> {
    await this.gather();
    while (await this.#stepInTurn({}, takeInbox));
  }

  /** See `RunReview`. */
  async accept({ id, token, run }: Pick<Lease, 'id' | 'token' | 'run'>, listsComplete: boolean): Promise<boolean> {
    const lease = { id, token };
    if (await this.#stepInTurn({ group: runGroup(run), lease }, takeHeld('release'))) return true;
    return this.#stepInTurn({ losses: true, lease }, (turn) => this.#removeLost(turn, listsComplete));
  }

  async groups(): Promise<string[]> {
    await this.catchUp();
    return this.#leader.redis.smembers(this.#leader.key('held-groups'));
  }

  /** `after` is the cursor of an item that was read. */
  async *read(after = '0-0.0'): AsyncIterable<HeldItem[]> {
    await this.catchUp();
    const [last = '', place] = after.split('.');
    const [begun] = await this.#leader.redis.xrange(this.#leader.key('held'), last, last);
    const rest = begun ? listItems(last, parseOutput(begun[1][1] as string)).slice(Number(place) + 1) : [];
    if (rest.length) yield rest;
    for await (const batch of readBatches((from, limit) => this.#leader.entries('held', from, limit), last)) {
      const items = batch.flatMap(({ cursor, json }) => listItems(cursor, parseOutput(json)));
      if (items.length) yield items;
    }
  }

  async decide(decision: Decision, group: string, { olderThanMs }: { olderThanMs?: number } = {}): Promise<void> {
    await this.catchUp();
    while (await this.#stepInTurn({ group, olderThanMs }, takeHeld(decision)));
  }

  /** Waits for the turn. Returns whether there is more to do. */
  async #stepInTurn(source: Source, work: Work): Promise<boolean> {
    const outcome = await this.#step(source, work);
    if (outcome === 'busy') await sleep(PAUSE_MS);
    return outcome !== 'done';
  }

  #step(source: Source, work: Work): Promise<Outcome> {
    return this.#steps.add(async (): Promise<Outcome> => {
      const turn = await Turn.begin(this.#leader, source);
      if (typeof turn === 'string') return turn;
      try {
        const taking = await (turn.begun.state.releasing ? takeHeld('store') : work)(turn);
        const { closing } = await turn.apply(taking);
        this.onStep?.(closing);
        return turn.begun.more ? 'more' : 'done';
      } catch (error) {
        if (error instanceof TurnLost) return 'more';
        throw error;
      }
    });
  }

  async #removeLost(turn: Turn, listsComplete: boolean): Promise<object> {
    const losses = turn.begun.found.map(([name, flag]) => parseLoss(name, FLAG.decode(flag)));
    const pages = [...new Set(losses.map(({ page }) => page))];
    const awaited = await Promise.all(this.partitions.map((partition) => awaitingFetch(turn, partition, pages)));
    await turn.load({ known: losses.map(({ key }) => key) });
    const isAwaited = new Set(awaited.flat());
    for (const loss of losses) turn.step.remove(loss, { listsComplete, awaitsFetch: isAwaited.has(loss.page) });
    return {};
  }
}

function parseOutput<Output extends StageInput>(json: string): Output {
  const output: Output = JSON.parse(json);
  return { ...output, items: decodeList(output.items ?? []) };
}

/** Reads the turn's messages, and the rows that they need. */
async function loadOutputs<Output extends StageInput>(turn: Turn): Promise<{ ids: string[]; outputs: Output[] }> {
  const { found, state } = turn.begun;
  const outputs = found.map(([, json]) => parseOutput<Output>(json));
  await turn.load(rowsRead(outputs, state.rules));
  return { ids: found.map(([id]) => id), outputs };
}

async function takeInbox(turn: Turn): Promise<object> {
  const { ids, outputs } = await loadOutputs<Message>(turn);
  const items = outputs.flatMap((message) => message.items ?? []);
  return {
    taken: { ids, items: items.length, bytes: countBytes(items) },
    yields: outputs.map((message) => extended(turn.step.take(message), message.source)),
  };
}

function takeHeld(fate: Decision | 'store'): Work {
  return async (turn) => {
    const { ids, outputs } = await loadOutputs<HeldOutput>(turn);
    if (fate !== 'withdraw') for (const output of outputs) turn.step[fate](output);
    return { decided: ids };
  };
}

/** Those of the pages that this partition has queued, or has as a failure that the next run retries. */
async function awaitingFetch(turn: Turn, partition: Partition, pages: string[]): Promise<string[]> {
  const fields = pages.filter((page) => pickPartition(page, partition.count) === partition.index);
  const rows = fields.length ? ['pending', 'failed'].map((hash) => ({ hash, fields })) : [];
  const [pending = [], failed = []] = await turn.read(rows, partition);
  return fields.filter((_, index) => pending[index] || (failed[index] && !JSON.parse(failed[index]).lasting));
}
