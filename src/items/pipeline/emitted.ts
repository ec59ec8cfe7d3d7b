import type { ResolvedRoute, Settings } from '../../spider/spider.js';
import { hashToId } from '../../store/fingerprint.js';
import type { NewItem } from '../../store/item-outbox.js';
import { InputError } from '../../util/errors.js';
import { type Draft, snapshot, toDraft } from './draft.js';
import { hashKey } from './item-key.js';
import { runPipeline, schemaFor } from './pipeline.js';
import { serialise } from './serialise.js';

export interface ProcessedItems {
  items: NewItem[];
  invalid: { id: string; error: string }[];
  dropped: number;
}

/** The items of one attempt at a page, from `emit` until they are ready to commit. */
export class EmittedItems {
  readonly #all: (NewItem | { id: string; type: string; draft: Draft })[] = [];

  /** `identity` is the same whenever this page is crawled in this run. */
  constructor(
    private readonly identity: string,
    private readonly settings: Settings,
    private readonly route: ResolvedRoute,
  ) {}

  get ids(): string[] {
    return this.#all.map(({ id }) => id);
  }

  add(item: object, type: string): void {
    const draft = toDraft(item);
    if (!draft) {
      throw new InputError('emit takes one object, such as { title }; await a promise, and emit a list one by one');
    }
    const id = this.#createId(this.#all.length);
    const isFinal = !this.settings.pipeline.length && !schemaFor(this.route, type);
    if (isFinal) this.#all.push(this.#toNewItem(id, type, draft));
    else this.#all.push({ id, type, draft: { ...draft, fields: snapshot(draft.fields) } });
  }

  /** Takes back some of the last items, with a flag for each. The others get the ids that they would have had. */
  dropLast(isDropped: boolean[]): void {
    const last = this.#all.splice(this.#all.length - isDropped.length);
    for (const item of last.filter((_, index) => !isDropped[index])) {
      this.#all.push({ ...item, id: this.#createId(this.#all.length) });
    }
  }

  /** Runs the pipeline on one item at a time, so that its steps see the items in the order of `emit`. */
  async process(signal: AbortSignal): Promise<ProcessedItems> {
    const processed: ProcessedItems = { items: [], invalid: [], dropped: 0 };
    for (const item of [...this.#all]) {
      if ('json' in item) {
        processed.items.push(item);
        continue;
      }
      signal.throwIfAborted();
      const { id, type, draft } = item;
      const outcome = await runPipeline(draft, type, schemaFor(this.route, type), this.settings.pipeline);
      if (outcome.result === 'kept') processed.items.push(this.#toNewItem(id, type, outcome.draft));
      else if (outcome.result === 'invalid') processed.invalid.push({ id, error: outcome.error });
      else processed.dropped++;
    }
    return processed;
  }

  #createId(index: number): string {
    return hashToId(`item ${this.identity} ${index}`);
  }

  #toNewItem(id: string, type: string, { fields, to }: Draft): NewItem {
    const { maxItemBytes, itemKey } = this.settings;
    return { id, type, json: serialise(fields, maxItemBytes), ...(to && { to }), ...hashKey(fields, type, itemKey) };
  }
}
