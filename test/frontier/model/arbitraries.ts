// What the model test generates: a task's setup, and calls on its frontier.
import fc from 'fast-check';
import { MAX_OUTPUT_SIZE, makeSystemRequest } from '../../../src/frontier/frontier.js';
import { EVENT_HOOK_QUEUE, REPARSE_QUEUE, RUN_HOOK_QUEUE, START_QUEUE } from '../../../src/frontier/queue-names.js';
import { hashToId } from '../../../src/store/fingerprint.js';
import { item, link } from '../driver.js';

export const QUEUES = ['page', 'other', START_QUEUE, RUN_HOOK_QUEUE, EVENT_HOOK_QUEUE, REPARSE_QUEUE];
/** As a limit, more than any case reaches. */
export const ALL = 1000;

const oneOf = fc.constantFrom;
const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
const rarely = (arbitrary, oneIn: number) => fc.oneof({ weight: oneIn - 1, arbitrary: oneOf(undefined) }, arbitrary);
const weighted = (...choices) =>
  fc.oneof(...choices.map(([weight, fields]) => ({ weight, arbitrary: fc.record(fields) })));
const few = (arbitrary) => fc.array(arbitrary, { maxLength: 3 });

const name = oneOf(...'abcdefgh');
const group = oneOf('suspects', 'unchecked');
const ms = oneOf(0, 1000, 3000);
const entry = (origin) =>
  fc
    .record({
      data: name,
      queue: oneOf('page', 'other'),
      host: oneOf('a.test', 'b.test'),
      priority: oneOf(0, 1, -1),
      depth: origin === 'link' ? fc.nat(3) : oneOf(0),
      filter: oneOf('task', 'run', 'none'),
      root: fc.boolean(),
      category: maybe(oneOf('world news', 'sport')),
      paging: fc.boolean(),
      lastmod: origin === 'link' ? rarely(oneOf(0, 1, 2, 9e12), 3) : oneOf(undefined),
    })
    .map((fields) => link(fields.data, { ...fields, origin, root: fields.root && fields.filter === 'run' }));
const invalidInput = fc
  .record({ data: name, keptUntil: maybe(oneOf('run', 'fresh', 'retry')), retry: maybe(entry('link')) })
  .map((fields) => ({ id: `invalid ${fields.data}`, error: 'not a URL', ...fields }));
/** So roomy that no case meets a false positive, and so the exact filter of the model holds for it. */
const bloom = oneOf({ capacity: 1000, errorRate: 1e-9 });

/**
 * Partitions have no order between them, and each has its own share of the limits and its own back-offs. So their
 * cases claim all that is ready, and leave out those settings and the ones that a spider may not combine with them.
 */
export function casesFor(partitioned: boolean) {
  const unlessPartitioned = (arbitrary, otherwise?) => (partitioned ? oneOf(otherwise) : arbitrary);
  const rules = fc.record({
    order: unlessPartitioned(oneOf('priority', 'fifo', 'lifo'), 'priority'),
    hostConcurrency: unlessPartitioned(oneOf(1, 2, 8), ALL),
    seeded: fc.boolean(),
    hooks: maybe(fc.record({ runStarted: fc.boolean(), runFinished: fc.boolean(), requestFailed: fc.boolean() })),
    maxDepth: maybe(oneOf(1, 2)),
    maxPages: unlessPartitioned(maybe(oneOf(2, 5))),
    sinks: oneOf(undefined, ['one'], ['one', 'two'], ['one', 'two']),
    maxBacklog: unlessPartitioned(maybe(oneOf(3))),
    allOrNothing: maybe(oneOf(true)),
    mustGive: fc.boolean(),
    maxFailedShare: maybe(oneOf(0.5)),
    blooms: maybe(fc.record({ task: maybe(bloom), run: maybe(bloom) })),
    checks: maybe(oneOf(true)),
    hold: rarely(oneOf(true), 3),
    changes: maybe(oneOf({ keepMs: 1e6 })),
    stopEarly: unlessPartitioned(fc.boolean()),
    adaptive: unlessPartitioned(
      maybe(fc.record({ maxRuns: oneOf(2, 8), minMs: maybe(oneOf(2000)), maxMs: maybe(oneOf(5000)) })),
    ),
  });
  const newItem = fc
    .record({
      id: name,
      key: maybe(oneOf('k', 'l')),
      heldIn: rarely(group, 5),
      content: oneOf('x', 'y'),
      to: rarely(oneOf('{"table":"own"}'), 8),
      hook: fc.boolean(),
    })
    .map(({ hook, ...fields }) => ({
      ...item(fields.id),
      ...fields,
      job: hook && fields.key ? makeSystemRequest(EVENT_HOOK_QUEUE, `items:${fields.id}`) : undefined,
    }));
  const page = fc.record({
    id: name.map(hashToId),
    partial: rarely(oneOf(true), 6),
    list: fc.boolean(),
    heldIn: rarely(group, 4),
    addition: rarely(oneOf(true), 8),
    archived: maybe(oneOf('{"at":1}')),
  });
  const done = {
    page: maybe(page),
    verdict: oneOf({}, { warnings: '[{"check":"failures"}]' }, { failure: 'checks failed: few' }),
    tallied: unlessPartitioned(rarely(oneOf(true), 4)),
    result: oneOf('done'),
    gave: rarely(oneOf(true), 4),
    incidents: rarely(oneOf({ maxScreens: { count: 2, example: 'a list' } }), 6),
    entries: few(entry('link')),
    items: few(newItem),
    rejects: rarely(few(invalidInput), 6),
    padded: rarely(oneOf('entries', 'items', 'rejects'), 10),
    landedOn: maybe(name.map(hashToId)),
    moved: rarely(oneOf({ landing: 'x' }, { landing: 'x', mayReturn: true }), 4),
    revisitMs: maybe(oneOf(1000, 3000)),
    listedIds: unlessPartitioned(maybe(fc.subarray(['m', 'n'].map(hashToId), { minLength: 1 }))),
  };
  const result = weighted(
    [6, done],
    [1, { result: oneOf('skipped') }],
    [1, { result: oneOf('retry', 'postponed'), afterMs: ms, error: maybe(oneOf('HTTP 503')) }],
    [2, { result: oneOf('failed'), error: oneOf('HTTP 500', 'HTTP 403'), permanent: fc.boolean() }],
    [
      1,
      {
        result: oneOf('failed'),
        error: oneOf('HTTP 404'),
        permanent: oneOf(true),
        page: name.map((id) => ({ id: hashToId(id), gone: true, heldIn: id < 'c' ? 'suspects' : undefined })),
      },
    ],
    [2, { result: oneOf('crashed'), error: oneOf('died') }],
    [1, { result: oneOf('released'), backoffMs: unlessPartitioned(maybe(ms)) }],
  );
  const command = weighted(
    [4, { action: oneOf('start'), fresh: fc.boolean() }],
    [8, { action: oneOf('retry', 'resume') }],
    [3, { action: oneOf('release', 'discard', 'reparse') }],
    [1, { action: oneOf('release', 'discard'), run: oneOf(1, 2) }],
    [1, { action: oneOf('start', 'abort'), reason: oneOf('asked'), idempotencyKey: oneOf(1, 2, 3) }],
    [1, { action: oneOf('cutOff'), run: oneOf(1, 2) }],
    [2, { action: oneOf('pause', 'abort'), reason: oneOf('asked') }],
  );
  const limit = (...limits: number[]) => unlessPartitioned(oneOf(...limits), ALL);
  const added = {
    entries: oneOf('push', 'push', 'start').chain((origin) => few(entry(origin))),
    rejects: maybe(few(invalidInput)),
    padded: rarely(oneOf('entries'), 10),
    serial: maybe(name),
  };
  const call = weighted(
    [8, { call: oneOf('claim'), limit: limit(1, 2, 5), leaseMs: ms, queues: oneOf(QUEUES, QUEUES, ['page']) }],
    [2, { call: oneOf('claim'), limit: limit(1), leaseMs: ms, queues: oneOf(QUEUES), quarantined: oneOf(true) }],
    [12, { call: oneOf('commit'), pick: fc.nat(), late: oneOf(false, false, false, true), result }],
    [1, { call: oneOf('renew'), leaseMs: ms }],
    [4, { call: oneOf('add'), ...added }],
    [3, { call: oneOf('control'), command }],
    [4, { call: oneOf('maintain', 'wait') }],
    [2, { call: oneOf('deliver'), pick: fc.nat(), limit: unlessPartitioned(oneOf(2, ALL)), rejected: maybe(name) }],
    [2, { call: oneOf('decide'), decision: oneOf('release', 'withdraw'), group, olderThanMs: maybe(ms) }],
    [1, { call: oneOf('redeliver', 'history') }],
    [2, { call: oneOf('rerun'), limit: limit(8), result }],
  );
  return fc.record({
    rules,
    partitions: partitioned ? oneOf(2, 3) : oneOf(1),
    /** How many tasks share the filter. With none, there is one task with a filter of its own. */
    sharers: oneOf(0, 0, 1, 2),
    steps: fc.array(fc.tuple(fc.nat(1), call), { maxLength: 200, size: 'max' }),
  });
}

/** Puts a commit's worth of filler ahead of one list of an output, so that Redis defers what was generated. */
export function withPadding({ padded, ...output }) {
  if (!padded) return output;
  const origin = output.entries[0]?.origin ?? 'link';
  const filler = {
    // Few distinct requests, or every later call would have hundreds to work through.
    entries: (n: number) => link(`filler ${n % 2}`, { origin }),
    items: (n: number) => item(`filler ${n}`),
    rejects: (n: number) => ({ id: `filler ${n % 2}`, data: 'filler', error: 'not a URL', keptUntil: 'run' }),
  }[padded];
  return {
    ...output,
    // The engine gives no `listedIds` with a large output.
    listedIds: undefined,
    // The hook of an item goes ahead of the requests that are deferred, and nothing depends on that order.
    items: padded === 'entries' ? output.items?.map(({ job: _, ...rest }) => rest) : output.items,
    [padded]: [...Array.from({ length: MAX_OUTPUT_SIZE + 1 }, (_, n) => filler(n)), ...(output[padded] ?? [])],
  };
}
