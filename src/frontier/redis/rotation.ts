/** Lets each member be the first in turn. Every caller gets them all, however many callers there are at once. */
export class Rotation<Member> {
  constructor(
    private readonly members: readonly Member[],
    private first = 0,
  ) {}

  next(): Member[] {
    const { members, first } = this;
    this.first = (first + 1) % members.length;
    return [...members.slice(first), ...members.slice(0, first)];
  }
}
