import type { Element } from 'domhandler';

/** Where an element leads, as written: a frame's `src`, or the `href` of anything else. */
export function linkTarget({ name, attribs }: Element): string | undefined {
  return (name === 'iframe' || name === 'frame') && attribs.src?.trim() ? attribs.src : attribs.href;
}
