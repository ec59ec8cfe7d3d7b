const STEP_MS = 100;

/** A timeout that counts only the time in which this process runs, so its own stall is not taken for Redis's silence. */
export class AwakeTimer {
  #interval: NodeJS.Timeout | undefined;

  constructor(
    private readonly ms: number,
    private readonly expire: () => void,
  ) {
    this.restart();
  }

  restart(): void {
    this.stop();
    let leftMs = this.ms;
    this.#interval = setInterval(() => {
      leftMs -= STEP_MS;
      if (leftMs > 0) return;
      this.stop();
      this.expire();
    }, STEP_MS);
  }

  stop(): void {
    clearInterval(this.#interval);
  }
}
