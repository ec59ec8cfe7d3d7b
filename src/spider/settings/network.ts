import type { CheerioAPI } from 'cheerio';
import * as z from 'zod';
import type { Request } from '../request.js';
import type { Response } from '../response.js';
import { isPlaceholder } from '../secret.js';
import { callback } from '../validate.js';
import { milliseconds } from './values.js';

/** It never quotes the URL, whose password can't be found and hidden when the URL is malformed. */
export const BAD_PROXY =
  'not a valid proxy URL; write http://, https:// or socks5://, then user:password@host:port, ' +
  'with any of "/?#" in the password percent-encoded';

export function isProxyUrl(text: string): boolean {
  const url = URL.parse(text);
  if (!url?.hostname || !/^(https?|socks5h?):$/.test(url.protocol)) return false;
  return url.pathname.length <= 1 && !url.search && !url.hash;
}

function choice(isValid: (text: string) => boolean, message: string) {
  return z
    .union(
      [z.string(), z.array(z.string()).min(1), callback<(request: Request) => string | undefined>()],
      'expected a string, a list of them, or a function of the request',
    )
    .superRefine((given, context) => {
      if (typeof given === 'function') return;
      for (const [index, text] of [given].flat().entries()) {
        if (isPlaceholder(text) || isValid(text)) continue;
        context.addIssue({ code: 'custom', message, path: Array.isArray(given) ? [index] : [] });
      }
    });
}

/** How a request reaches its site. A route may override these. */
export const networkPerRequest = {
  proxy: choice(isProxyUrl, BAD_PROXY).optional(),
  userAgent: choice((text) => /^[\x20-\x7e]+$/.test(text), 'a user agent must be one line of ASCII text').optional(),
  /** Keeps one proxy, one user agent and one cookie jar together, instead of rotating. */
  stickyProxy: z.boolean().optional(),
  /** Whether a response shows that the site has banned the proxy. */
  banned: callback<(page: { response: Response; $: CheerioAPI }) => boolean | Promise<boolean>>().optional(),
};

export const networkSettings = {
  proxyRestMs: milliseconds.default(60_000),
  verifyTls: z.boolean().default(true),
  allowPrivateAddresses: z.boolean().default(false),
};
