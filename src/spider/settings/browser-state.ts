import * as z from 'zod';

/** What a page finds in its browser. A route may override these. */
export const browserStatePerRequest = {
  /** Each request starts with empty storage, but for what `login` stored. */
  isolate: z.boolean().optional(),
  /** Declines cookie banners. */
  dismissBanners: z.boolean().optional(),
};

export const browserStateSettings = {
  /** Lets pages register service workers. Each request is then isolated. */
  serviceWorkers: z.boolean().optional(),
};
