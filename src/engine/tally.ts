/** What a run counts for each route, with the subjects that follow it in a name. Names are stored, so only add to these. */
export type Metric =
  | 'pages' // Pages that were done.
  | 'failed' // Pages that failed.
  | 'gone' // Of those, pages that answered 404 or 410.
  | 'dead' // Of those, links to pages that are fetched only once, and so have never given anything.
  | 'gave' // By type: pages that gave items of it.
  | 'items' // By type: those items.
  | 'links' // By route: pages that gave a link to it.
  | 'missed' // By selector: pages on which it matched nothing.
  | 'filled' // By type and field: items that have the field with a value.
  | 'empty' // By type and field: items that have it without one.
  | 'numeric' // By type and field: values with a digit other than 0.
  | 'repeated' // By type and field: values that equal the one before.
  | 'uncompared' // By type and field: values that had none before.
  | 'sampled' // By type and field: pages whose earlier value of the field is known.
  | 'moved' // By type, field, selector and attribute: of those, pages that lost the value, and have it at the selector.
  | 'streak' // By metric and its subjects: pages that lost that, after a long row of pages that did.
  | 'alike' // Pages that lost something, and have the same text as the last one that did.
  | 'foreign' // Pages that lost something, and ask for a password or lack the layout of the route's examples.
  | 'lacking' // Pages that were compared with an example, and differ only by values that they have nowhere.
  | 'live'; // Pages that a reparse skipped, since the handler needs the live page.

/** A baseline keeps `varied` besides the metrics. It counts the values that differ from the one before. */
export function tallyName(route: string, metric: Metric | 'varied', ...subjects: string[]): string {
  return JSON.stringify([route, metric, ...subjects]);
}

/** Adds to the tally that an attempt commits. */
export function addToTally({ tally }: { tally: Record<string, number> }, name: string): void {
  tally[name] = (tally[name] ?? 0) + 1;
}
