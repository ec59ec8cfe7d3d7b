import { mediaType } from '../../../spider/response.js';
import { succeedsWithin } from '../../../util/async.js';
import { redacted, SECRET_INPUT } from '../../../util/redaction.js';
import type { Tab } from '../tab.js';
import { htmlWithoutPasswords, showPage } from './in-page.js';
import type { Navigation } from './navigation.js';

const WITHIN_MS = 5000;
const MAX_HTML_LENGTH = 500_000;
const MAX_SCREENSHOT_LENGTH = 500_000;
/** A dead link needs no explaining, and a site's many would crowd out the failures that do. */
const GONE = new Set([404, 410]);

/** What a tab showed when its request failed. */
export interface TabSnapshot {
  html?: string;
  /** A JPEG of the window, in base 64. */
  screenshot?: string;
}

/** Gives what could be had in time, and never rejects. It gives nothing if the tab holds no answer to this fetch. */
export function takeSnapshot(tab: Tab): Promise<TabSnapshot> | undefined {
  const { navigation } = tab;
  // Until a document arrives, a tab goes on showing the request before.
  if (!(navigation?.head || navigation?.raw) || navigation.released.aborted || tab.crashed.aborted) return undefined;
  if (GONE.has(navigation.status ?? 0)) return undefined;
  const snapshot: TabSnapshot = {};
  return succeedsWithin(WITHIN_MS, fill(snapshot, tab, navigation)).then(() => ({ ...snapshot }));
}

async function fill(snapshot: TabSnapshot, tab: Tab, { raw }: Navigation): Promise<void> {
  // An error page is never rendered, so it has only its HTML.
  const response = await raw;
  if (response && !(/html/.test(mediaType(response)) && response.text())) return;
  const source = response?.text().slice(0, 2 * MAX_HTML_LENGTH) ?? null;
  const html = await tab.call(htmlWithoutPasswords, source, SECRET_INPUT, 2 * MAX_HTML_LENGTH);
  // Cut only after secrets are hidden, which half of one would not be.
  snapshot.html = redacted(html).slice(0, MAX_HTML_LENGTH);
  if (response) return;
  await Promise.all([tab.call(showPage), tab.standby.wake()]);
  const { data } = await tab.cdp.send('Page.captureScreenshot', { format: 'jpeg', quality: 60 });
  if (data.length <= MAX_SCREENSHOT_LENGTH) snapshot.screenshot = data;
}
