/** Forms of ISO 8601. `time` is that of `toISOString`, `zoned` any other with an offset, and `local` has no offset. */
export type DateKind = 'time' | 'zoned' | 'local' | 'date';

const ISO_DATE =
  /^([1-9]\d{3}-\d\d-\d\d)(T(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:(\.\d{3})?(Z|[+-](?:0\d|1[0-4]):[0-5]\d))?)?$/;

/** The form of a text that is a real date and nothing else. */
export function findDateKind(text: string): DateKind | undefined {
  const [, day, clock, fraction, zone] = ISO_DATE.exec(text) ?? [];
  if (!day || !new Date(day).toJSON()?.startsWith(day)) return undefined;
  if (!zone) return clock ? 'local' : 'date';
  return fraction && zone === 'Z' ? 'time' : 'zoned';
}
