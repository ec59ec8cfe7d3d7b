import * as z from 'zod';
import { knownLocale } from '../../html/fields/locale.js';
import { knownTimeZone } from '../../util/time-zone.js';
import { fields } from '../../util/validate.js';

const MAX_PIXELS = 10_000;

const pixels = z.int().min(1).max(MAX_PIXELS);

/** Who a site takes the spider for. */
export const visitorSettings = {
  /** The visitor's language. If it is set, `extract` reads numbers and dates by it, whatever the page's `lang`. */
  locale: z
    .string()
    .transform(knownLocale)
    .refine(Boolean, "expected a language tag, such as 'en-GB' or 'de'")
    .optional(),
  /** The browser's time zone. */
  timeZone: z
    .string()
    .transform((name) => knownTimeZone(name) ?? '')
    // Node takes an offset such as +01:00 as well, and Chromium does not.
    .refine((name) => /^[a-z]/i.test(name), "expected the name of a time zone, such as 'Europe/Berlin' or 'UTC'")
    .optional(),
  /** The size of the browser's window and screen. */
  viewport: fields({ width: pixels, height: pixels }).optional(),
  /** What a page is told when it asks the browser where it is. */
  geolocation: fields({ latitude: z.number().min(-90).max(90), longitude: z.number().min(-180).max(180) }).optional(),
};

export type VisitorSettings = z.output<z.ZodObject<typeof visitorSettings>>;

/** The same on every machine, so that a result does not depend on which worker fetched it. */
export const VISITOR_DEFAULTS = { locale: 'en-US', timeZone: 'UTC', viewport: { width: 1280, height: 720 } };
