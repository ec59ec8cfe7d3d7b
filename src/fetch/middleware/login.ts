import type { BrowserContext } from 'playwright';
import { pageDom } from '../../spider/page-dom.js';
import type { Request } from '../../spider/request.js';
import type { Response } from '../../spider/response.js';
import type { TaskKv } from '../../store/task-kv.js';
import type { Tab } from '../browser/tab.js';
import type { FetchContext, FetchMiddleware } from '../fetch-context.js';
import { AccountLogin, type Session } from '../session/account-login.js';
import type { Credentials } from '../session/perform-login.js';
import { isLoginPage, siteOf } from '../session/site.js';

const accountsOfTask = new WeakMap<TaskKv, Map<string, AccountLogin>>();
const sessionOfTrip = new WeakMap<FetchContext, Session>();
const restored = new WeakMap<BrowserContext | Tab, Promise<unknown>>();

interface LoginMeans {
  /** Logs the request's account in. Absent where there is no browser. */
  logIn?(request: Request, context: FetchContext): Promise<Credentials>;
  /** Gives the trip's tab back, since logging in needs one. */
  releaseTab(): Promise<void>;
}

/** Sends a request as its account. If the site has ended the login, it is sent once more, with a new one. */
export function loggedIn({ logIn, releaseTab }: LoginMeans): FetchMiddleware {
  return async (request, next, context) => {
    const { login } = context.spider.settings;
    if (!login) return next(request);
    const account = accountOf(context.kv, request.account ?? '');
    const hostname = new URL(request.url).hostname;
    const isLoggedOut = async (response: Response): Promise<boolean> =>
      login.expired
        ? login.expired({ response, $: pageDom(response).$ })
        : response.status === 401 || (isLoginPage(response.url, login) && !isLoginPage(request.url, login));
    context.endsWait = isLoggedOut;
    let ended: Session | undefined;
    for (;;) {
      const session = await account.session(context, logIn && (() => logIn(request, context)), ended);
      context.session = session.id;
      sessionOfTrip.set(context, session);
      const own = session.sites.includes(siteOf(hostname)) ? session.headers : {};
      const response = await next({ ...request, headers: { ...request.headers, ...own } });
      if (!(await isLoggedOut(response))) {
        await account.prove(context, session);
        return response;
      }
      context.count('login/expired_count');
      await releaseTab();
      const proven = await account.isProven(context, session);
      if (!proven && session.secondTry) return account.giveUp(context);
      // It may be this one page that no login opens, and that must not cause a login for each of its retries.
      if (ended || (!proven && request.attempt > 1))
        throw new Error('the page looks logged out even after a new login');
      ended = session;
    }
  };
}

/** Gives the trip's browser context and tab what the login left in storage, before their first page. */
export const restoreLogin: FetchMiddleware = async (request, next, context) => {
  const session = sessionOfTrip.get(context);
  const { tab } = context;
  if (!session || !tab) return next(request);
  const browserContext = tab.page.context();
  await once(browserContext, () => browserContext.setStorageState(session.storage));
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

function accountOf(task: TaskKv, name: string): AccountLogin {
  const accounts = accountsOfTask.get(task) ?? new Map<string, AccountLogin>();
  const account = accounts.get(name) ?? new AccountLogin(name);
  accountsOfTask.set(task, accounts.set(name, account));
  return account;
}
