import type { Block } from '../../../spider/settings.js';
import { matchesWildcards } from '../../../util/wildcards.js';
import type { Pattern } from './rewrite.js';

/** Images and fonts are too many to refuse one by one, so a browser is started without them. */
export function blockingFlags({ images, fonts }: Block): string[] {
  return [...(images ? ['--blink-settings=imagesEnabled=false'] : []), ...(fonts ? ['--disable-remote-fonts'] : [])];
}

/** The requests to pause, so that the rest can be refused. Chromium can't match a RegExp, so one pauses them all. */
export function blockingPatterns({ fonts, media, urls }: Block): Pattern[] {
  const wildcards = urls.map((url) => (typeof url === 'string' ? `*${url.replace(/[\\?]/g, '\\$&')}*` : '*'));
  return [
    // The flag does not stop a font that is preloaded.
    ...(fonts ? [{ resourceType: 'Font', requestStage: 'Request' } as const] : []),
    ...(media ? [{ resourceType: 'Media', requestStage: 'Request' } as const] : []),
    ...wildcards.map((urlPattern): Pattern => ({ urlPattern, requestStage: 'Request' })),
  ];
}

export function isBlocked({ fonts, media, urls }: Block, url: string, resourceType: string): boolean {
  const contains = (text: string): boolean => matchesWildcards(`*${text}*`.split('*'), url);
  if ((media && resourceType === 'Media') || (fonts && resourceType === 'Font')) return true;
  return urls.some((pattern) => (typeof pattern === 'string' ? contains(pattern) : url.search(pattern) >= 0));
}
