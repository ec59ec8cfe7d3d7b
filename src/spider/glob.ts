import picomatch from 'picomatch';

const BRACKETED = /\[[^[\]]*\]|\{[^{}]*\}|\([^()]*\)/g;

/** A test of a URL's path. What follows a "#" in the glob is a test of its hash route. Neither sees a query. */
export function globMatcher(glob: string): (url: URL) => boolean {
  const at = startOfHash(glob);
  const path = compile(at < 0 ? glob : glob.slice(0, at) || '/**');
  if (at < 0) return (url) => path(url.pathname);
  const hash = compile(glob.slice(at));
  return (url) => path(url.pathname) && hash(url.hash.split('?')[0] ?? '');
}

function compile(glob: string): (text: string) => boolean {
  return picomatch(glob.replace(/[^\p{ASCII}]+| /gu, encodeURI), { dot: true, windows: false });
}

/** No path holds a "#", so a glob that requires one can only mean the hash. In `[^#]` or `{a,#}` it is not required. */
function startOfHash(glob: string): number {
  const masked = glob.replace(BRACKETED, (group) => '_'.repeat(group.length));
  if (masked !== glob) return startOfHash(masked);
  return glob.startsWith('!') ? -1 : glob.indexOf('#');
}
