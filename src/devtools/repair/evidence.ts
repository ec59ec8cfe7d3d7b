import { type AnyNode, type Document, type Element, isTag } from 'domhandler';
import type { FieldPage } from '../../html/fields/field.js';
import { listAncestors } from '../../learn/page-index.js';
import type { Meta } from '../../spider/request.js';
import type { ItemValues, Read } from '../../store/good-pages.js';
import type { LoadedPage } from '../explore/loader.js';

/** A page or a row as it is now, with what was read in it while the spider worked. */
export interface Place {
  route: string;
  meta?: Meta;
  loaded: LoadedPage;
  page: FieldPage;
  root: Document | Element;
  /** The selector of the row, as it was. */
  parent?: string;
  reads: Read[];
  items: ItemValues[];
}

/** A place, and what one selector matched in it. */
export interface Trial {
  place: Place;
  read: Read;
}

/** How well a selector or a field gives what was read before. */
export interface Proof {
  /** From 0 to 1. */
  score: number;
  /** On how many pages or rows it does, of those that had a value. */
  right: number;
  of: number;
  /** On how many of those it finds nothing. */
  empty: number;
}

export interface Proved<Value> {
  value: Value;
  proof: Proof;
}

/** Something that could not be proved. */
export interface Doubt {
  line?: number;
  what: string;
  why: string;
}

/** How it went in one place: whether there was a value, whether there is one, and how alike they are. */
export interface Comparison {
  had: boolean;
  has: boolean;
  likeness: number;
}

/** A site may have gained a value meanwhile, so that counts for less than a loss. */
const FILLS_EMPTY = 0.2;
const MIN_GAIN = 0.05;

export function toProof(comparisons: Comparison[]): Proof {
  const known = comparisons.filter(({ had }) => had);
  const filled = comparisons.filter(({ had, has }) => has && !had).length;
  return {
    score: mean(known.map(({ likeness }) => likeness)) - (FILLS_EMPTY * filled) / (comparisons.length || 1),
    right: known.filter(({ likeness }) => likeness > 0.5).length,
    of: known.length,
    empty: known.filter(({ has }) => !has).length,
  };
}

export const mean = (numbers: number[]): number => numbers.reduce((sum, each) => sum + each, 0) / (numbers.length || 1);

/** Values change, so most of them have to do. */
export const isProved = ({ right, of }: Proof): boolean => right * 2 > of;

export const isIntact = (proof: Proof): boolean => isProved(proof) && !proof.empty;

/** The best of the candidates, or of equals the first, if it is proved and better than what the spider has. */
export function chooseBest<Value>(current: Proof, candidates: Proved<Value>[]): Proved<Value> | undefined {
  const [best] = candidates.filter(({ proof }) => isProved(proof)).sort((a, b) => b.proof.score - a.proof.score);
  return best && best.proof.score > current.score + MIN_GAIN ? best : undefined;
}

/** How alike two lists are, by the share of the old entries that are still there and by their lengths. */
export function compareLists(share: number, before: number, now: number): number {
  // A long list gains entries at one end, and loses them at the other.
  const kept = before < 4 ? share : 0.9 * Math.min(1, share * 3) + 0.1 * share;
  return (kept * Math.min(before, now)) / Math.max(before, now, 1);
}

/** A sale strikes the old price out, and the spider must go on reading the new one. */
export const isSale = (current: Proof, trials: Trial[], find: (place: Place) => AnyNode[]): boolean =>
  current.empty * 2 < current.of && trials.some(({ place }) => find(place).some(isStruck));

const isStruck = (node: AnyNode): boolean =>
  [node, ...listAncestors(node)].some((each) => isTag(each) && /^(del|s|strike)$/.test(each.name));

export function select({ loaded: { $ }, root, parent }: Place, selector: string): Element[] {
  return (parent === undefined ? $<Element, string>(selector) : $(root).find(selector)).toArray();
}
