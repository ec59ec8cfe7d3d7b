/** Reads a compressed body in pieces of exact sizes. */
export class Input {
  #held: Buffer = Buffer.alloc(0);

  constructor(
    private readonly chunks: AsyncIterator<Buffer>,
    private readonly encoding: string,
  ) {}

  async has(size: number): Promise<boolean> {
    while (this.#held.length < size) {
      const { done, value } = await this.chunks.next();
      if (done) return false;
      this.#held = this.#held.length ? Buffer.concat([this.#held, value]) : value;
    }
    return true;
  }

  async take(size: number): Promise<Buffer> {
    if (!(await this.has(size))) throw new Error(`the ${this.encoding} body breaks off`);
    const taken = this.#held.subarray(0, size);
    this.#held = this.#held.subarray(size);
    return taken;
  }

  /** Whatever is at hand, or nothing at the end. */
  async takeSome(): Promise<Buffer | undefined> {
    return (await this.has(1)) ? this.take(this.#held.length) : undefined;
  }

  putBack(bytes: Buffer): void {
    this.#held = Buffer.concat([bytes, this.#held]);
  }

  async skip(size: number): Promise<void> {
    for (let left = size; left > 0; ) left -= (await this.take(Math.min(left, 2 ** 16))).length;
  }
}
