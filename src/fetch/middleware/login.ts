import type { BrowserContext } from 'playwright';
import { pageDom } from '../../spider/page-dom.js';
import type { Request } from '../../spider/request.js';
import type { Response } from '../../spider/response.js';
import type { Notes } from '../../store/task-kv.js';
import type { Tab } from '../browser/tab.js';
import type { Step, Trip } from '../fetch-context.js';
import { AccountLogin, type Session } from '../session/account-login.js';
import type { Credentials } from '../session/perform-login.js';
import { isLoginPage, siteOf } from '../session/site.js';

const accountsOfTask = new WeakMap<Notes, Map<string, AccountLogin>>();
const sessionOfTrip = new WeakMap<Trip, Session>();
const restored = new WeakMap<BrowserContext | Tab, Promise<unknown>>();

interface LoginMeans {
  /** Logs the request's account in. Absent where there is no browser. */
  logIn?(request: Request, trip: Trip): Promise<Credentials>;
  /** Gives the trip's tab back, since logging in needs one. */
  releaseTab(): Promise<void>;
}

/** Sends a request as its account. If the site has ended the login, it is sent once more, with a new one. */
export function loggedIn({ logIn, releaseTab }: LoginMeans): Step {
  return async (request, next, trip) => {
    const { login } = trip.spider.settings;
    if (!login) return next(request);
    const account = accountOf(trip.notes, request.account ?? '');
    const hostname = new URL(request.url).hostname;
    const isLoggedOut = async (response: Response): Promise<boolean> =>
      login.expired
        ? login.expired({ response, $: pageDom(response).$ })
        : response.status === 401 || (isLoginPage(response.url, login) && !isLoginPage(request.url, login));
    trip.endsWait = isLoggedOut;
    let ended: Session | undefined;
    for (;;) {
      const session = await account.session(trip, logIn && (() => logIn(request, trip)), ended);
      trip.session = session.id;
      sessionOfTrip.set(trip, session);
      const own = session.sites.includes(siteOf(hostname)) ? session.headers : {};
      const response = await next({ ...request, headers: { ...request.headers, ...own } });
      if (!(await isLoggedOut(response))) {
        await account.prove(trip, session);
        return response;
      }
      trip.count('login/expired_count');
      await releaseTab();
      const proven = await account.isProven(trip, session);
      if (!proven && session.secondTry) return account.giveUp(trip);
      // It may be this one page that no login opens, and that must not cause a login for each of its retries.
      if (ended || (!proven && request.attempt > 1))
        throw new Error('the page looks logged out even after a new login');
      ended = session;
    }
  };
}

/** Gives the trip's browser context and tab what the login left in storage, before their first page. */
export const restoreLogin: Step = async (request, next, trip) => {
  const session = sessionOfTrip.get(trip);
  const { tab } = trip;
  if (!session || !tab) return next(request);
  const context = tab.page.context();
  await once(context, () => context.setStorageState(session.storage));
  if (session.sessionStorage.entries.length) {
    const source = `(${fillSessionStorage})(${JSON.stringify(session.sessionStorage)})`;
    await once(tab, () => tab.cdp.send('Page.addScriptToEvaluateOnNewDocument', { source }));
  }
  return next(request);
};

function fillSessionStorage({ origin, entries }: Session['sessionStorage']): void {
  if (location.origin !== origin) return;
  for (const [name, value] of entries) if (sessionStorage.getItem(name) === null) sessionStorage.setItem(name, value);
}

function once(target: BrowserContext | Tab, work: () => Promise<unknown>): Promise<unknown> {
  const done = restored.get(target) ?? work();
  restored.set(target, done);
  return done;
}

function accountOf(task: Notes, name: string): AccountLogin {
  const accounts = accountsOfTask.get(task) ?? new Map<string, AccountLogin>();
  const account = accounts.get(name) ?? new AccountLogin(name);
  accountsOfTask.set(task, accounts.set(name, account));
  return account;
}
