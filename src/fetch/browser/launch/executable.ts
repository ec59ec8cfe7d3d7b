import { accessSync, constants, existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { NoBrowser } from '../../errors.js';

const SHELLS = ['chromium-headless-shell', 'chrome-headless-shell'];
const FULL_BROWSERS = ['chromium', 'chromium-browser', 'google-chrome', 'google-chrome-stable'];

export const INSTALL_HINT =
  'install one with "npx playwright install chromium-headless-shell" or "apt-get install chromium-headless-shell", ' +
  'or name yours in CRAWL_CLUSTER_BROWSER';

/**
 * Finds Chromium. A headless shell is about a quarter faster than a full browser, so any shell comes first.
 * Returns undefined for Playwright's own shell, which Playwright finds by itself.
 */
export function findBrowser(setting: string | undefined, playwrightChromium: string): string | undefined {
  if (setting) {
    const found = isExecutable(setting) ? setting : onPath([setting]);
    if (found) return found;
    throw new NoBrowser(`there is no browser at ${setting}; ${INSTALL_HINT}`);
  }
  if (hasOwnShell(playwrightChromium)) return undefined;
  const found = onPath(SHELLS) ?? (isExecutable(playwrightChromium) ? playwrightChromium : onPath(FULL_BROWSERS));
  if (found) return found;
  throw new NoBrowser(`no browser found; ${INSTALL_HINT}`);
}

/** Playwright names only its full browser, in chromium-N. It keeps the shell beside that. */
function hasOwnShell(chromium: string): boolean {
  const folder = chromium.replace(/(.*[\\/])chromium(-\d+)[\\/].*/, '$1chromium_headless_shell$2');
  return existsSync(join(folder, 'INSTALLATION_COMPLETE'));
}

function onPath(names: string[]): string | undefined {
  const folders = process.env.PATH?.split(delimiter) ?? [];
  return names.flatMap((name) => folders.map((folder) => join(folder, name))).find(isExecutable);
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}
