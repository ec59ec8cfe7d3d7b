import { type Child, h } from './dom.js';

/** One side of a changed value: the part that differs from the other side, between what the two have in common. */
type Side = [head: string, own: string, tail: string];

export interface Difference {
  before?: Side;
  now?: Side;
}

/** How many characters are shown of what differs, and of each common part beside it. */
export interface Room {
  own: number;
  common: number;
}

const asText = (json: string): string => (json.startsWith('"') && JSON.parse(json)) || json;
const fold = (text: string): string => text.replace(/\s+/g, ' ').trim();
/** Moves a cut that would split a character, such as an emoji, by `step`. */
const whole = (text: string, at: number, step: 1 | -1): number =>
  (text.codePointAt(at - 1) ?? 0) > 0xffff ? at + step : at;

/** Each value is JSON. Strings are shown as text, unless the two would then read the same, as 5 and "5" do. */
export function compare(beforeJson: string | undefined, nowJson: string | undefined): Difference {
  if (beforeJson === undefined || nowJson === undefined) {
    const alone = (json: string | undefined): Side | undefined => (json ? ['', asText(json), ''] : undefined);
    return { before: alone(beforeJson), now: alone(nowJson) };
  }
  const read = fold(asText(beforeJson)) === fold(asText(nowJson)) ? String : asText;
  const [before, now] = [read(beforeJson), read(nowJson)];
  const shorter = Math.min(before.length, now.length);
  let [head, tail] = [0, 0];
  while (head < shorter && before[head] === now[head]) head++;
  while (head + tail < shorter && before.at(-1 - tail) === now.at(-1 - tail)) tail++;
  const split = (text: string): Side => {
    const [start, end] = [whole(text, head, -1), whole(text, text.length - tail, 1)];
    return [text.slice(0, start), text.slice(start, end), text.slice(end)];
  };
  return { before: split(before), now: split(now) };
}

const clipEnd = (text: string, length: number): string =>
  text.length > length ? `${text.slice(0, whole(text, length, -1))}…` : text;
const clipStart = (text: string, length: number): string =>
  text.length > length ? `…${text.slice(whole(text, text.length - length, 1))}` : text;

export function drawDifference({ before, now }: Difference, room: Room): Child {
  const draw = (tag: 'del' | 'ins', [head, own, tail]: Side): Child =>
    h(
      tag,
      {},
      clipStart(head, room.common),
      h(before && now ? 'mark' : 'span', {}, clipEnd(own, room.own)),
      own.length <= room.own && clipEnd(tail, room.common),
    );
  const sides = [before && draw('del', before), before && now && ' → ', now && draw('ins', now)];
  return h('span', { class: 'difference' }, sides);
}
