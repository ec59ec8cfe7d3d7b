import type { Frontier } from '../../../src/frontier/frontier.js';
import { isFetched, isPage, REPARSE_QUEUE, RUN_HOOK_QUEUE, SYSTEM_ID } from '../../../src/frontier/queue-names.js';
import { hashToId } from '../../../src/store/fingerprint.js';
import { OWN_DESTINATION } from '../../../src/store/item-outbox.js';
import { drive } from '../driver.js';
import { ALL, QUEUES, withPadding } from './arbitraries.js';

/** Drops what differs between the frontiers by design: cursors, and the order of the keys in a system request. */
const comparable = (value) =>
  JSON.parse(JSON.stringify(value), (key, member) => {
    if (key === 'cursor') return undefined;
    return key === 'data' && member[0] === '{' ? JSON.parse(member) : member;
  });

/** The id of a `requestFailed` call ends with a number that only has to be new. */
const SERIAL = /(?<=^failed:.*):\d+$/;

/** Several `requestFailed` calls may be about one page, so their failures tell them apart. */
function sortKeyOf({ id, data, attempts, crashes }) {
  const failure = SERIAL.test(id) && JSON.parse(data).failure;
  return `${id.replace(SERIAL, '')} ${attempts} ${crashes} ${failure ? Object.entries(failure).sort() : ''}`;
}

const sortedBy = (list, textOf) => list.toSorted((a, b) => textOf(a).localeCompare(textOf(b)));

async function toArray(iterable) {
  const all = [];
  for await (const member of iterable) all.push(member);
  return all;
}

/**
 * An invalid input, and the request that retries it, stay in the partition of their source. That is enough because the
 * engine makes their ids from the source's, and no filter applies to such a request.
 */
const tiedTo = (source: string, rejects) =>
  rejects?.map(({ id, retry, ...invalid }) => ({
    ...invalid,
    id: `${id} ${source}`,
    retry: retry && { ...retry, id: hashToId(`refetch ${retry.id} ${source}`), filter: 'none', root: false },
  }));

function tiedToPage(request) {
  // A system request lands on no page.
  const landedOn = isFetched(request.lease) ? request.landedOn : undefined;
  const source = landedOn ?? request.lease.id.replace(SERIAL, '');
  return { ...request, landedOn, rejects: tiedTo(source, request.rejects) };
}

/** A partition knows only of its own pages that they are held. A reparse is the one request that is for another page. */
function noteOwnPage({ page, ...result }, lease) {
  if (lease.queue === REPARSE_QUEUE) return { ...result, page };
  return { ...result, page: page && isPage(lease) ? { ...page, id: lease.id } : undefined };
}

/** Gives a page's items and note what the engine adds for `changes`. */
function withTracking({ page, items, ...result }) {
  if (!page) return { ...result, items };
  const trackingOf = ({ key, content }) => ({ hash: content, about: JSON.stringify(['item', { key }]), page: page.id });
  const keys = new Set(items?.flatMap(({ key }) => key ?? []));
  const tracked = items?.map((item) => (item.key ? { ...item, tracking: trackingOf(item) } : item));
  return { ...result, items: tracked, page: { ...page, itemKeys: [...keys].join(' ') } };
}

/** Makes calls on one frontier, and gives what each showed. Leases are picked by place, because tokens differ. */
export function player(frontier: Frontier, { partitions }) {
  const partitioned = partitions > 1;
  const driver = drive(frontier);
  const [all, open] = [[], []];
  const inOrder = (list, textOf) => (partitioned ? sortedBy(list, textOf) : list);
  const shownItems = (items) =>
    inOrder(
      items.map(({ id, run, to, only, untracked }) => `${id} ${run} ${to} ${only} ${untracked}`),
      String,
    );
  const rejectedItems = async () =>
    sortedBy(await toArray(frontier.items.rejectedItems()), ({ sink, item }) => `${sink} ${item.id}`);

  /** The partitions of a fresh run take one round to queue the pages that it did not reach, and another to end it. */
  async function maintain() {
    if (partitioned) await driver.maintain();
    return driver.maintain();
  }

  /** The memory frontier does all at once. Redis leaves to `maintain` what is large, or spans partitions. Its
   * item stage follows a commit. */
  async function caughtUp(call?: Promise<unknown>, padded?: string) {
    const result = await call;
    if (result === false) return result;
    const status = (partitioned || padded) && (await maintain());
    await driver.catchUp();
    if (partitioned) await finishRunHooks(status);
    return result;
  }

  /** Partitions exchange nothing while a run hook is pending, so the hooks are done at once, even during a pause. */
  const runHooks = [];
  let runHookCalls = 0;
  async function finishRunHooks({ state, reason }) {
    if (state === 'paused') await frontier.control({ action: 'resume' });
    for (;;) {
      const [lease] = (await frontier.claim({ queues: [RUN_HOOK_QUEUE], limit: 1, leaseMs: 3000 })).leases;
      if (!lease) break;
      runHooks.push({ id: lease.id, run: lease.run, data: lease.data });
      const failure = runHookCalls++ % 3 ? undefined : 'checks failed: few';
      const isReview = lease.id === SYSTEM_ID.review;
      while (isReview && !failure && (await frontier.review.accept(lease, runHookCalls % 2 === 0)));
      await driver.done(lease, { verdict: isReview ? { failure } : undefined });
      await maintain();
    }
    if (state === 'paused') await frontier.control({ action: 'pause', reason });
  }

  async function history(span) {
    const sums = {};
    for (const row of await frontier.history(span)) {
      const [fetched, found] = sums[`${row.period} ${row.category}`] ?? [0, 0];
      sums[`${row.period} ${row.category}`] = [fetched + row.fetched, found + row.new];
    }
    return sums;
  }

  /** An item's id tells it from all others of its task, and partitions rely on that. */
  let commits = 0;
  async function commit(lease, { verdict, tallied, ...result }) {
    const isReview = lease.id === SYSTEM_ID.review;
    if (isReview && commits % 3 === 0) {
      const departures = await toArray(frontier.review.departures(lease.run));
      await frontier.review.doubt(departures.map(({ id }) => id).sort(), commits % 2 ? 'doubted' : undefined);
    }
    const accepts = isReview && result.result === 'done' && !verdict?.failure;
    while (accepts && (await frontier.review.accept(lease, commits % 2 === 0)));
    const serial = commits++;
    const items = result.items?.map((item, index) => ({ ...item, id: `${item.id} ${serial}.${index}` }));
    const request = {
      lease,
      ...withPadding(withTracking({ ...(partitioned ? noteOwnPage(result, lease) : result), items })),
      // A page that has moved has landed on none of its own.
      moved: isPage(lease) && !result.landedOn ? result.moved : undefined,
      stats: { commits: 1 },
      tally: tallied && { pages: 1 },
      verdict: isReview ? verdict : undefined,
    };
    return caughtUp(frontier.commit(partitioned ? tiedToPage(request) : request), result.padded);
  }

  /**
   * `hasQuarantined` is a hint. Once a claim has found a quarantined request's host full or backing off, Redis stops
   * giving the hint until the host is free. From then on, it is compared only where it must be true.
   */
  let quarantineAsked = false;
  function hintOf({ quarantined }, { leases, hasQuarantined }) {
    const hint = !quarantineAsked || (quarantined && leases.length) ? hasQuarantined : undefined;
    if (quarantined && hasQuarantined && !partitioned) quarantineAsked = true;
    return hint;
  }

  const calls = {
    async claim(claim) {
      const claimed = await frontier.claim(claim);
      const leases = inOrder(claimed.leases, sortKeyOf);
      all.push(...leases);
      open.push(...leases);
      const shown = leases.map(({ token: _, id, ...lease }) => ({ ...lease, id: id.replace(SERIAL, '') }));
      return { ...claimed, leases: shown, hasQuarantined: hintOf(claim, claimed) };
    },
    commit({ pick, late, result }) {
      const lease = late ? all[pick % all.length] : open.splice(pick % open.length, 1)[0];
      return commit(lease, result);
    },
    async renew({ leaseMs }) {
      const lost = await frontier.renew(all, leaseMs);
      return all.map(({ token }) => lost.includes(token));
    },
    async add({ entries, rejects, serial, padded: wanted }) {
      // Redis adds a large output in parts. The engine holds a lease meanwhile, so no run starts or ends between them.
      const padded = entries.length && (await frontier.status()).inFlight ? wanted : undefined;
      const output = withPadding({ entries, rejects: partitioned ? tiedTo('intake', rejects) : rejects, padded });
      const added = frontier.add(output, serial && { sender: 'intake', serial });
      return caughtUp(added, padded);
    },
    control: ({ command }) => caughtUp(frontier.control(command)),
    maintain: async () => void (await (partitioned ? caughtUp() : driver.maintain())),
    wait() {},
    async decide({ decision, group, olderThanMs }) {
      const held = (await toArray(frontier.held.read())).flat().map(({ id, run, group }) => `${id} ${run} ${group}`);
      await caughtUp(frontier.held.decide(decision, group, { olderThanMs }));
      return { held: inOrder(held, String), groups: (await frontier.held.groups()).sort() };
    },
    history: async () => ({
      runs: await history('run'),
      days: await history('day'),
      tally: await frontier.review.tally(),
      // Redis removes items in no set order.
      changes: (await frontier.changes.read(undefined, ALL)).map(({ json }) => json).sort(),
    }),
    /** Works a run towards its end and starts the next, which single calls seldom reach. */
    async rerun({ limit, result }) {
      const shown = [];
      for (let turn = 0; turn < 3; turn++) {
        for (const [index, lease] of open.splice(0).entries()) {
          await commit(lease, turn ? { result: 'done' } : { ...result, padded: index ? undefined : result.padded });
        }
        shown.push(await calls.claim({ queues: QUEUES, limit, leaseMs: 3000 }));
      }
      return [shown, await calls.control({ command: { action: 'start' } })];
    },
    /** With no limit, delivers all that one sink lacks. The sink rejects the items whose id starts with `rejected`. */
    async deliver({ pick, limit, rejected: prefix }) {
      const names = Object.keys(await frontier.items.sinks()).sort();
      const sink = names[pick % names.length];
      const delivered = [];
      do {
        const progress = (await frontier.items.sinks())[sink];
        if (!progress?.backlog) break;
        const batch = await frontier.items.read(progress.cursor, limit ?? ALL);
        if (!batch.items.length) throw new Error(`sink ${sink} has a backlog of ${progress.backlog}, and no items`);
        const items = batch.items.filter(({ to }) => to || sink !== OWN_DESTINATION);
        const rejected = items
          .filter(({ id }) => id.startsWith(`${prefix} `))
          .map(({ cursor: _, only: __, untracked: ___, ...item }) => ({ sink, error: 'too long', item }));
        await frontier.items.acknowledge({ sink, from: progress.cursor, batch, rejected, stats: {} });
        delivered.push(...items);
      } while (!limit);
      return shownItems(delivered);
    },
    async redeliver() {
      const rejected = await rejectedItems();
      for (const item of rejected) await frontier.items.redeliver(item);
      return rejected;
    },
  };
  return {
    async play(step) {
      if (step.call === 'commit' && !(step.late ? all : open).length) return {};
      const result = await calls[step.call](step);
      const [{ filters: _, ...status }, stats] = await Promise.all([frontier.status(), frontier.stats()]);
      // This sink's backlog also counts the items that it will pass over, from its first item in each partition on.
      if (partitioned && status.sinks[OWN_DESTINATION]) status.sinks[OWN_DESTINATION] = { backlog: 0, bytes: 0 };
      // Each partition knows only of its own attempts.
      if (partitioned) status.errorStreak = undefined;
      // Which example is a run's first depends on the order of the partitions.
      if (partitioned) status.causes = status.causes.map(({ example: _, ...cause }) => ({ ...cause, message: '' }));
      return comparable({ result, runHooks: runHooks.splice(0), status, stats });
    },
    async end() {
      // Until it has passed over them, that sink holds items back. It sorts first.
      const own = partitioned && (await calls.deliver({ pick: 0 }));
      const items = [];
      for (let batch = await frontier.items.read(undefined, ALL); batch.items.length; ) {
        items.push(...batch.items);
        batch = await frontier.items.read(batch.cursor, ALL);
      }
      return {
        history: await calls.history(),
        own,
        items: shownItems(items),
        rejected: comparable(await rejectedItems()),
        failures: new Set(comparable(await driver.failures())),
      };
    },
  };
}
