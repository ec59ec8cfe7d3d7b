import { getOrCreate } from '../../util/maps.js';
import { CHANGE_RECORD, type ChangeKind } from '../change.js';
import type { Entry } from '../entry.js';
import type { NewItem, StoredItem } from '../item-outbox.js';
import { type ChangeTables, ChangeTracker, type FoundChange, type Loss, type Rows } from './change-tracker.js';
import { type HeldOutput, runGroup } from './held-items.js';
import type { PageNote, Provenance, StageInput } from './stage-input.js';

export interface StageTables extends ChangeTables {
  /** By the hash of an item's key: the hash of its last content. */
  itemKeys: Rows<string>;
  /** By id: the pages whose output is not stored yet. A later run fetches those that are left. */
  heldPages: Omit<Rows<unknown>, 'get'>;
}

/** What the stage needs of a task's rules, and of its state. */
interface StageRules {
  hold?: boolean;
  changes?: { toSinks?: boolean };
}

interface StageState {
  run: number;
  pass: number;
  closedPass?: number;
  holding?: true;
  released?: true;
}

/** Drops what is held of a page from the runs before this one. */
interface Drop {
  pageId: string;
  beforeRun: number;
}

/** What a step does besides changing the tables. Its frontier must apply both in one atomic write. */
export interface StageEffects {
  outbox: Omit<StoredItem, 'cursor' | 'run'>[];
  /** For the change log. Each is the JSON of a `StoredChange`. */
  changes: { kind: ChangeKind; json: string }[];
  /** In order, since a page may be done twice in one step. */
  held: ({ add: HeldOutput } | { drop: Drop })[];
  /** The system requests that call the `item` hook. */
  hookRequests: Entry[];
  stored: number;
  duplicates: number;
}

/** Of one input's items: how many were stored or held, and how many of those are new or changed by their key. */
export interface Yield {
  items: number;
  changed: number;
}

/** Once a run holds items it goes on doing so, even if its rules change, so that they stay in order. */
export const isHolding = ({ hold }: StageRules, { holding }: StageState): boolean => !!(hold || holding);

/**
 * One step of the item stage, which stands between committed items and the outbox. It holds items, drops duplicates
 * and finds changes. It waits for nothing, so the tables must already have the rows of `rowsRead`.
 */
export class StageStep {
  readonly effects: StageEffects = { outbox: [], changes: [], held: [], hookRequests: [], stored: 0, duplicates: 0 };
  readonly #tracker: ChangeTracker;

  constructor(
    private readonly tables: StageTables,
    private readonly rules: StageRules,
    private readonly state: StageState,
    private readonly now: number,
  ) {
    this.#tracker = new ChangeTracker(tables, state.run);
  }

  /** Takes what a page has committed. */
  take({ items = [], page, from }: StageInput): Yield {
    const { run } = this.state;
    if (from) this.#replace(from);
    const outputs = new Map<string, HeldOutput>();
    const outputIn = (group: string) => getOrCreate(outputs, group, () => ({ group, run, pageId: from?.pageId }));
    const given = { items: 0, changed: 0 };
    for (const item of items) {
      const [group, isDuplicate] = [this.#chooseGroup(item), this.#isDuplicate(item)];
      if (group !== undefined) addItem(outputIn(group), item);
      else if (!this.#storeItem(item)) continue;
      given.items++;
      if (item.key !== undefined && !isDuplicate) given.changed++;
    }
    const group = page && this.#chooseGroup(page);
    if (group !== undefined) outputIn(group).page = page;
    else if (page) this.#storePage(page);
    for (const add of outputs.values()) this.effects.held.push({ add });
    return given;
  }

  /** Takes what a group held. It passes to the run's own group if that is still to be decided on. */
  release(output: HeldOutput): void {
    const { run, holding, released, pass, closedPass } = this.state;
    const group = runGroup(run);
    const awaitsChecks = !released && (holding || (this.rules.hold && closedPass !== pass));
    if (awaitsChecks && output.group !== group) this.effects.held.push({ add: { ...output, group } });
    else this.store(output);
  }

  /** Takes what was held, whatever the run's checks will say. */
  store({ items = [], page, pageId, run }: HeldOutput): void {
    for (const item of items) this.#storeItem(item, run);
    if (page) this.#storePage(page);
    if (pageId !== undefined) this.tables.heldPages.delete(pageId);
  }

  /** An item that left a list page may have been pushed onto a later one, and a page that awaits a fetch may have it. */
  remove(loss: Loss, facts: { listsComplete: boolean; awaitsFetch: boolean }): void {
    const removal = this.#tracker.trackLoss(loss, facts.awaitsFetch || (loss.mayHaveMoved && !facts.listsComplete));
    if (!removal) return;
    // If it comes back, the sinks must get it again.
    this.tables.itemKeys.delete(loss.key);
    this.#record(removal, `${loss.key} ${this.state.pass}`);
  }

  #chooseGroup({ heldIn }: Pick<NewItem, 'heldIn'>): string | undefined {
    if (this.state.released) return undefined;
    return heldIn ?? (isHolding(this.rules, this.state) ? runGroup(this.state.run) : undefined);
  }

  #replace({ pageId, replaces, refetch }: Provenance): void {
    if (!replaces) return;
    const { run, released } = this.state;
    this.effects.held.push({ drop: { pageId, beforeRun: replaces === 'all' ? run + 1 : run } });
    if (refetch && !released) this.tables.heldPages.set(pageId, refetch);
    else if (replaces === 'all') this.tables.heldPages.delete(pageId);
  }

  /** Returns whether it reached the outbox. */
  #storeItem(item: NewItem, givenIn?: number): boolean {
    const { id, type, json, to, key, content = '', job } = item;
    const tracking = this.rules.changes && item.tracking;
    const isOutdated = tracking && this.#tracker.isOutdated(key ?? '', tracking, givenIn);
    const isNew = !isOutdated && !this.#isDuplicate(item);
    if (isNew) {
      if (key !== undefined) this.tables.itemKeys.set(key, content);
      this.effects.outbox.push({ id, type, json, to, untracked: this.rules.changes && !tracking ? true : undefined });
      if (job) this.effects.hookRequests.push(job);
    }
    this.effects[isNew ? 'stored' : 'duplicates']++;
    const change = tracking && !isOutdated && this.#tracker.trackItem(key ?? '', item, tracking, givenIn);
    if (change) this.#record(change, id);
    return isNew;
  }

  #storePage(page: PageNote): void {
    if (this.rules.changes && page.itemKeys !== undefined) this.#tracker.trackPage(page);
  }

  #isDuplicate({ key, content = '' }: NewItem): boolean {
    return key !== undefined && this.tables.itemKeys.get(key) === content;
  }

  #record({ kind, about, item = 'null', before = 'null' }: FoundChange, id: string): void {
    const head = `"change":"${kind}","run":${this.state.run},"at":${this.now}`;
    const json = `{${head},"about":${about},"item":${item},"before":${before}}`;
    this.effects.changes.push({ kind, json });
    if (this.rules.changes?.toSinks)
      this.effects.outbox.push({ id: `${kind} ${id}`, type: CHANGE_RECORD, json, only: CHANGE_RECORD });
  }
}

function addItem(output: HeldOutput, item: NewItem): void {
  output.items ??= [];
  output.items.push(item);
}

export type RowNames = Partial<Record<'itemKeys' | 'known' | 'pageItems', string[]>>;

/** The rows that a step may read as it takes or releases these inputs. */
export function rowsRead(inputs: StageInput[], { changes }: StageRules): RowNames {
  const items = inputs.flatMap((input) => input.items ?? []);
  const itemKeys = items.flatMap(({ key }) => key ?? []);
  if (!changes) return { itemKeys };
  const pages = [...inputs.map(({ page }) => page?.id), ...items.map(({ tracking }) => tracking?.page)];
  return { itemKeys, known: itemKeys, pageItems: [...new Set(pages)].filter((id) => id !== undefined) };
}
