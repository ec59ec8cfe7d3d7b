import type { Element } from 'domhandler';

/** A page that loads its images late keeps a placeholder in `src`, and the real address in one of the others. */
const SOURCES = `data-src data-lazy-src data-original data-lazy data-original-src data-srcset data-lazy-srcset src
  srcset`.split(/\s+/);

/** The attribute that says where an image really is. */
export const findSourceAttribute = ({ attribs }: Element): string | undefined =>
  SOURCES.find((name) => /^\s*(?!data:|true$|false$|\d$)\S/.test(attribs[name] ?? ''));

export function imageSource(image: Element): string | undefined {
  const name = findSourceAttribute(image);
  const written = name && image.attribs[name];
  return name?.endsWith('srcset') ? written?.trim().split(/,?\s/)[0] : written;
}
