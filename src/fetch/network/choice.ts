import type { Request } from '../../spider/request.js';

/** The form of the `proxy` and `userAgent` settings. */
export type Choice = string | readonly string[] | ((request: Request) => string | undefined) | undefined;

/** What `choice` gives the identity numbered `index`: a list's entry, a function's answer, or the one string. */
export function pinned(choice: Choice, index: number, request: Request): string | undefined {
  if (typeof choice === 'function') return choice(request) ?? undefined;
  return typeof choice === 'object' ? choice[index % choice.length] : choice;
}

/** Goes through lists in turn. */
export class Rotation {
  readonly #turns = new Map<readonly unknown[], number>();

  /** The index of the next entry. A setting that is not a list has only the one. */
  next(list: Choice | readonly unknown[]): number {
    if (typeof list !== 'object') return 0;
    const turn = this.#turns.get(list) ?? 0;
    this.#turns.set(list, (turn + 1) % list.length);
    return turn;
  }
}
