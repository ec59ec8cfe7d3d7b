import { abortable } from '../util/async.js';

/** Hands items from a run to a loop, one at a time. */
export class ItemChannel<Item> {
  #offer: { item: Item; read(): void } | undefined;
  #wake: (() => void) | undefined;

  /** `closed` aborts when either side has had enough. */
  constructor(private readonly closed: AbortSignal) {
    closed.addEventListener('abort', () => this.#wake?.());
  }

  /** Resolves when the loop has finished with the item, which it shows by asking for the next. */
  write(item: Item): Promise<void> {
    const reading = new Promise<void>((read) => {
      this.#offer = { item, read };
    });
    this.#wake?.();
    return abortable([this.closed], reading);
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Item> {
    while (!this.closed.aborted) {
      const offer = this.#offer;
      this.#offer = undefined;
      if (offer) {
        yield offer.item;
        offer.read();
      } else {
        await new Promise<void>((wake) => {
          this.#wake = wake;
        });
      }
    }
  }
}
