/** Later than any run's start, so that every run fetches the page. */
const UNKNOWN = 9e12;
/** A time with no zone may be meant for the one that is furthest behind. */
const LAST_ZONE = '-12:00';

const W3C_DATE = /^(\d{4})(?:-(\d\d)(?:-(\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[+-]\d\d:?\d\d)?)?)?)?$/;
const RSS_DATE = /^[\w, ]+ \d\d:\d\d(:\d\d)? (GMT|UTC?|[ECMP][SD]T|[+-]\d{4})$/;

/** The latest time at which a page may have changed, by its date in a sitemap or a feed. A day stands for its end. */
export function readLastmod(text = ''): number {
  const time = RSS_DATE.test(text) ? Date.parse(text) : parseW3cDate(text);
  // Some sites write the year 1 or 1970 for a date that they lack.
  return time > Date.UTC(1971) ? Math.min(time, UNKNOWN) : UNKNOWN;
}

function parseW3cDate(text: string): number {
  const [, year, month = '12', day, time = '', zone = LAST_ZONE] = W3C_DATE.exec(text) ?? [];
  const lastDay = new Date(Date.UTC(Number(year), Number(month), 0)).getUTCDate();
  // Midnight is how many sites write a day.
  return year
    ? Date.parse(`${year}-${month}-${day ?? lastDay}T${/[1-9]/.test(time) ? time : '24:00'}${zone}`)
    : Number.NaN;
}
