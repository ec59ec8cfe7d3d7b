import type { TaskKv } from '../../../store/task-kv.js';
import type { Sample } from './template.js';

/** The rendered pages that a route's templates on one host are learnt from. */
export class Samples {
  readonly #namespace: string;

  constructor(
    private readonly kv: TaskKv,
    subject: string,
  ) {
    this.#namespace = `samples:${subject}`;
  }

  async all(): Promise<Sample[]> {
    const noted = await this.kv.all(this.#namespace);
    return Object.entries(noted).map(([url, calls]) => ({ url, calls: JSON.parse(calls) }));
  }

  keep({ url, calls }: Sample): Promise<void> {
    return this.kv.set(this.#namespace, { [url]: JSON.stringify(calls) });
  }

  forget(samples: readonly Sample[]): Promise<void> {
    return this.kv.set(this.#namespace, Object.fromEntries(samples.map(({ url }) => [url, null])));
  }
}
