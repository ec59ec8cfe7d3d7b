import { randomUUID } from 'node:crypto';
import type { HeldOutput } from '../../../store/stage/held-items.js';
import { type RowNames, StageStep } from '../../../store/stage/stage-step.js';
import type { Lease } from '../../frontier.js';
import { decodeList, type Partition } from '../partition.js';
import type { PartitionState } from '../status.js';
import { emptyTables } from './stage-tables.js';

/** What a step works on: the lost items, a held group, or else the inbox. */
export interface Source {
  losses?: true;
  group?: string;
  olderThanMs?: number;
  /** The step does nothing once this lease is lost. */
  lease?: Pick<Lease, 'id' | 'token'>;
}

interface Begun {
  /** With `releasing`, what was found is held, whatever the source. */
  state: PartitionState['state'] & { releasing?: true };
  now: number;
  /** Messages by their ids, or rows of `lost`. */
  found: [name: string, value: string][];
  more: boolean;
}

/** Whether a source has more for another step. `busy` is that another process has the turn. */
export type Outcome = 'more' | 'done' | 'busy';

/** Nothing was written, and the step can be begun again. */
export class TurnLost extends Error {}

/** The right to make one step of the item stage, with that step. See `lua/stage.lua`. */
export class Turn {
  readonly step: StageStep;
  readonly #tables = emptyTables();

  private constructor(
    private readonly leader: Partition,
    private readonly terms: { token: string } & Pick<Source, 'lease'>,
    readonly begun: Begun,
  ) {
    this.step = new StageStep(this.#tables, begun.state.rules, begun.state, begun.now);
  }

  /** Gives only an outcome if there is no step to work out. */
  static async begin(leader: Partition, source: Source): Promise<Turn | Outcome> {
    const terms = { token: randomUUID(), lease: source.lease };
    const begun = await leader.run<Begun | Outcome>('stage', { action: 'begin', ...source, ...terms });
    return typeof begun === 'string' ? begun : new Turn(leader, terms, { ...begun, found: decodeList(begun.found) });
  }

  /** Gives the step these rows of its tables. */
  async load(names: RowNames): Promise<void> {
    const wanted = Object.entries(names)
      .filter(([, fields]) => fields.length)
      .map(([name, fields]) => ({ table: this.#tables[name as keyof RowNames], fields }));
    const values = await this.read(wanted.map(({ table, fields }) => ({ hash: table.hash, fields })));
    for (const [index, { table, fields }] of wanted.entries()) table.load(fields, values[index] ?? []);
  }

  async read(rows: { hash: string; fields: string[] }[], from = this.leader): Promise<(string | false)[][]> {
    return rows.length ? this.#run(from, { action: 'read', rows }) : [];
  }

  /** Writes all that the step has done, at once. `taking` has the `taken`, `decided` and `yields` of the script's input. */
  apply(taking: object): Promise<{ closing: boolean }> {
    const { effects } = this.step;
    const writes = Object.values(this.#tables).map((table) => table.writes());
    const held = effects.held.map((change) => ('add' in change ? encodeHeld(change.add) : change));
    return this.#run(this.leader, { action: 'apply', writes, effects: { ...effects, held }, ...taking });
  }

  async #run<Result>(partition: Partition, input: object): Promise<Result> {
    const result = await partition.run<Result | false>('stage', { ...input, ...this.terms });
    if (result === false) throw new TurnLost();
    return result;
  }
}

/** In the form that `lua/include/held.lua` takes. */
function encodeHeld(output: HeldOutput): object {
  const { group, run, pageId, items = [] } = output;
  return { json: JSON.stringify(output), about: { group, run, pageId, items: items.length } };
}
