import type { Identity, PageFacts } from '../../fetch/browser/app/warm-app.js';
import type { StorageWrite } from '../../fetch/browser/storage/plan.js';
import { visitValues } from '../../frontier/output-comparison.js';
import { hashToId } from '../../store/fingerprint.js';

/** A value can repeat by chance, so one fresh load that agrees says little. */
const CHECKS_OF_A_REPEAT = 3;
/** A member with more values than this is a name or a price, and not a state such as "on sale". */
const MAX_STATES = 5;
/** An object whose members keep being new is a dictionary. */
const MAX_OPTIONAL_MEMBERS = 12;
/** With more proxies or user agents than this, those that were tested stand for the rest. */
const MAX_IDENTITIES = 12;
/** A shorter value is in most answers by chance. */
const MIN_TELLING_LENGTH = 3;
/** Past this nothing more is learned, so further pages are slower, and as right as before. */
const MAX_RISKS = 20_000;

/**
 * Something about a navigation that could make its page differ from a fresh load. A page is used only if each of its
 * risks has been met before, on pages that were then loaded afresh too and came out the same.
 */
export interface Risk {
  /** It completes "the page was loaded afresh because". */
  what: string;
  /** Tells apart risks that have the same `what`. It may hold scraped values, so it is never shown. */
  detail?: string;
  /** How many fresh loads must agree. The default is one. */
  checks?: number;
  /** Once this many fresh loads have tested risks of the group, its further ones are not tested. */
  group?: { name: string; limit: number };
}

/** A page that was reached inside the app, and what came before it in its tab. */
export interface NavigatedPage {
  url: string;
  fromRoute: string;
  facts: PageFacts;
  /** Of the tab's last page of the same route. */
  before: PageFacts | undefined;
  /** The answers to this page's calls, and its request's `meta`: a value that is in them is not left over. */
  sources: unknown[];
  /** The elements that wait to be laid out or scrolled to. */
  observed: string[];
  /** What the page before wrote to web storage. */
  stored?: StorageWrite[];
  identities?: { bootedAs: Identity; sentAs: Identity };
  /** What the samples filled, and this page did not. */
  emptyFields: string[];
}

/** Which risks one process has tested, for one route on one host. */
export class Evidence {
  /** How many fresh loads have agreed, for each risk and for each group of risks. */
  readonly #agreed = new Map<string, number>();

  /** A test holds only for the `style` of navigation in which it was made. */
  untested(risks: Risk[], style: string): Risk[] {
    return risks.filter(({ what, detail, checks = 1, group }) => {
      const isOpenEnded = group && this.#count(`${style} ${group.name}`) >= group.limit;
      return !isOpenEnded && this.#count(`${style} ${what} ${detail}`) < checks;
    });
  }

  /** Notes that a page with these risks came out the same when it was loaded afresh. */
  noteAgreement(risks: Risk[], style: string): void {
    if (this.#agreed.size >= MAX_RISKS) return;
    // Another page may have tested some of them meanwhile, and must not count twice for their group.
    const keys = this.untested(risks, style).flatMap(({ what, detail, group }) => [
      `${style} ${what} ${detail}`,
      ...(group ? [`${style} ${group.name}`] : []),
    ]);
    for (const key of new Set(keys)) this.#agreed.set(key, this.#count(key) + 1);
  }

  #count(key: string): number {
    return this.#agreed.get(key) ?? 0;
  }
}

export function listRisks(page: NavigatedPage): Risk[] {
  const { pathname, searchParams, hash } = new URL(page.url);
  const shape = [pathname.split('/').length, hash.split('/').length, ...searchParams.keys()].join();
  const before = page.before ?? { fields: new Map(), members: new Map() };
  return [
    { what: 'it is among the first', checks: CHECKS_OF_A_REPEAT },
    { what: `it follows a page of the route "${page.fromRoute}"` },
    { what: 'its URL has a new shape', detail: shape },
    ...page.observed.map((element) => ({ what: `it waits for ${element} to be laid out` })),
    ...page.emptyFields.map((field) => ({ what: `it leaves ${field} empty`, checks: CHECKS_OF_A_REPEAT })),
    ...repeatedFields(page, before),
    ...changedMembers(page.facts.members, before.members),
    ...(page.stored ?? []).map(storedValue),
    ...changedIdentity(page),
  ];
}

/** An app keeps what it was told as it booted, such as the currency of that proxy's country. */
function changedIdentity({ identities }: NavigatedPage): Risk[] {
  return (['proxy', 'user agent'] as const).flatMap((name) => {
    const [was, is] = [identities?.bootedAs[name], identities?.sentAs[name]];
    const risk = { what: `its app was booted with another ${name}`, group: { name, limit: MAX_IDENTITIES } };
    return was === is ? [] : [was, is].map((detail) => ({ ...risk, detail }));
  });
}

/** A booted app keeps its storage, as it keeps its memory. */
function storedValue({ key, start, isNew }: StorageWrite): Risk {
  const what = 'the page before wrote to storage';
  if (isNew) return { what, detail: key, group: { name: 'keys of storage', limit: MAX_OPTIONAL_MEMBERS } };
  return { what, detail: `${key} ${start}`, group: { name: `storage ${key}`, limit: MAX_STATES } };
}

/** A field that still holds all that it held on the page before may be left over from it, or have been appended to. */
function repeatedFields({ facts, sources }: NavigatedPage, before: PageFacts): Risk[] {
  const repeated = [...before.fields].filter(([field, values]) => {
    const now = facts.fields.get(field);
    return now && [...values].every((value) => now.has(value));
  });
  if (!repeated.length) return [];
  const given = new Set<string>();
  visitValues(sources, '', (_, text) => given.add(text));
  return repeated
    .filter(([, values]) => [...values].some((value) => value.length < MIN_TELLING_LENGTH || !given.has(value)))
    .map(([field, values]) => ({
      what: `${field} is the same as on the page before`,
      detail: hashToId(JSON.stringify([...values].sort())),
      checks: CHECKS_OF_A_REPEAT,
    }));
}

/** An app that merges each answer into its state goes wrong where a member comes, goes, or leaves a special value. */
function changedMembers(now: PageFacts['members'], before: PageFacts['members']): Risk[] {
  return [...new Set([...before.keys(), ...now.keys()])].flatMap((path): Risk[] => {
    const [was, is] = [before.get(path), now.get(path)];
    const name = path.slice(1);
    const change = was === undefined ? 'is new in' : is === undefined ? 'is missing from' : 'is again in';
    const siblings = { name: `members of ${path.slice(0, path.lastIndexOf('.'))}`, limit: MAX_OPTIONAL_MEMBERS };
    const presence = { what: `${name} ${change} its answers`, group: siblings };
    if (!was || !is || was === is) return [presence];
    return [presence, { what: `${name} has changed`, detail: was, group: { name: path, limit: MAX_STATES } }];
  });
}
