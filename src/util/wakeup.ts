/** Lets one loop sleep until it is called or its time is up. A ring while it is awake is not lost. */
export class Wakeup {
  #rung = false;
  #answer: (() => void) | undefined;

  notify(): void {
    this.#rung = true;
    this.#answer?.();
  }

  async wait(ms: number): Promise<void> {
    if (!this.#rung) {
      let timer: NodeJS.Timeout | undefined;
      await new Promise<void>((resolve) => {
        this.#answer = resolve;
        timer = setTimeout(resolve, ms);
      });
      clearTimeout(timer);
    }
    this.#rung = false;
    this.#answer = undefined;
  }
}
