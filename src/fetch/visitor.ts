import type { BrowserContextOptions } from 'playwright';
import { perLocale } from '../html/fields/locale.js';
import { VISITOR_DEFAULTS, type VisitorSettings } from '../spider/settings/visitor.js';

const withFallback = perLocale((locale) => {
  const { baseName, language } = new Intl.Locale(locale);
  return [...new Set([baseName, language])];
});

/** The visitor's language, and then the same without its region, as a browser lists them. */
export function listLanguages({ locale = VISITOR_DEFAULTS.locale }: VisitorSettings): string[] {
  return withFallback(locale);
}

/** Makes a browser context the visitor's. */
export function emulationOf(settings: VisitorSettings): BrowserContextOptions {
  const { locale, timeZone, viewport, geolocation } = settings;
  return {
    locale: locale ?? VISITOR_DEFAULTS.locale,
    timezoneId: timeZone ?? VISITOR_DEFAULTS.timeZone,
    viewport: viewport ?? VISITOR_DEFAULTS.viewport,
    ...(geolocation && { geolocation, permissions: ['geolocation'] }),
  };
}

/** For the key of whatever one visitor must not get from another. It is empty for the default one, whose keys are stored. */
export function visitorKey({ locale, timeZone, viewport, geolocation }: VisitorSettings): string[] {
  const chosen = [locale, timeZone, viewport, geolocation];
  return chosen.some(Boolean) ? [JSON.stringify(chosen)] : [];
}
