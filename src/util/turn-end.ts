/**
 * Lets callers wait together for the end of this turn of the event loop. They then go through the code that follows
 * side by side, a step at a time, and find each step in the CPU's cache. Alone, each would run it just after a page's
 * parse has emptied that cache.
 */
export class TurnEnd {
  #shared: Promise<void> | undefined;

  wait(): Promise<void> {
    this.#shared ??= new Promise((resolve) => {
      setImmediate(() => {
        this.#shared = undefined;
        resolve();
      });
    });
    return this.#shared;
  }
}
