import { LRUCache } from 'lru-cache';
import { getOrCreate } from '../../util/maps.js';

const OWN_TOKEN = 'crawl-cluster';

/** The products that browsers name in their user agents. */
const BROWSER_PRODUCT =
  /^(Mozilla|AppleWebKit|Gecko|Trident|Version|Mobile|Build|Safari|(Headless)?Chrome|Chromium|CriOS|Firefox|FxiOS|Edg(e|A|iOS)?|OPR|Vivaldi|Brave|\w+Browser|Ubuntu)$/;

/** By user agent. Each request asks. */
const tokens = new LRUCache<string, string>({ max: 100 });

/** The name to look for in User-agent lines: a bot's own, or this program's when it passes for a browser. */
export function productToken(userAgent = ''): string {
  return getOrCreate(tokens, userAgent, () => findToken(userAgent));
}

function findToken(userAgent: string): string {
  const names = [
    /\bcompatible; *([\w-]+)[/;)]/.exec(userAgent)?.[1],
    /^[\w-]+/.exec(userAgent)?.[0],
    // A bot may add itself to a browser's user agent, with a version or as the last word.
    ...[...userAgent.matchAll(/[ (;]([a-z][\w-]*)(?=\/v?\d|$)/gi)].map(([, name]) => name).reverse(),
  ];
  return names.find((name) => name && !BROWSER_PRODUCT.test(name)) ?? OWN_TOKEN;
}
