import type { Params } from '../../spider/context.js';
import { headersSchema } from '../../spider/request.js';
import type { Account, Login } from '../../spider/settings/session.js';
import { readMessage } from '../../util/errors.js';
import { check } from '../../util/validate.js';
import type { Tab } from '../browser/tab.js';
import { startedFromNow } from '../browser/work/call-log.js';
import { type Credentials, LoginRefused } from './credentials.js';
import { PASSWORD_FIELD } from './sign-in-page.js';
import { registrableDomain } from './site.js';

const STEP_TIMEOUT_MS = 15_000;
const QUIET_MS = 500;
const QUIET_LIMIT_MS = 5000;

/** Runs the spider's `perform` on a tab that shows the login page. */
export async function performLogin(tab: Tab, login: Login, account: Account, params: Params): Promise<Credentials> {
  const { page } = tab;
  await tab.standby.wake();
  const browserContext = page.context();
  // Changing the context also keeps the pool from lending it again.
  browserContext.setDefaultTimeout(STEP_TIMEOUT_MS);
  const calls = startedFromNow();
  tab.work.calls.watch();
  const visited = new Set([page.url()]);
  page.on('framenavigated', (frame) => frame === page.mainFrame() && visited.add(frame.url()));
  let result: unknown;
  try {
    result = await login.perform({ page, params, account: account as Record<string, string> });
  } catch (error) {
    throw new LoginRefused(`login.perform threw: ${readMessage(error)}`);
  }
  if (login.waitFor) {
    await page.waitForSelector(login.waitFor, { state: 'attached' }).catch(() => {
      throw new LoginRefused(`login.waitFor "${login.waitFor}" did not appear; check the password`);
    });
  }
  // `perform` may well end on a click, with the form still on its way.
  if (!login.waitFor) await tab.work.wait({ until: Date.now() + QUIET_LIMIT_MS, quietMs: QUIET_MS, calls });
  const headers =
    result instanceof Object && 'headers' in result && typeof result.headers === 'object' && result.headers;
  const hosts = new Set([...visited].map((url) => new URL(url).host));
  hosts.delete(new URL(page.url()).host);
  // With no `waitFor`, a field that shows may be that of a form which refused the password.
  const fields = page.locator(PASSWORD_FIELD).filter(login.waitFor ? {} : { visible: false });
  return {
    signOnHosts: [...hosts],
    keepsPasswordField: (await fields.count()) > 0,
    storage: await browserContext.storageState({ indexedDB: true }),
    sessionStorage: await page.evaluate(() => ({ origin: location.origin, entries: Object.entries(sessionStorage) })),
    headers: check(headersSchema, headers || {}, 'the headers from login.perform'),
    sites: [login.url, page.url()].map((url) => registrableDomain(new URL(url).hostname)),
  };
}
