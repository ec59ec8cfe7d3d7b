import type { Request } from '../../spider/request.js';
import { hashToId } from '../../store/fingerprint.js';
import { getOrCreate } from '../../util/maps.js';
import type { FetchMiddleware } from '../chain.js';
import { AccountLogin } from '../session/account-login.js';
import type { Session } from '../session/credentials.js';
import { logoutTest, showsLogin } from '../session/sign-in-page.js';
import type { FetchTask } from '../task-caches.js';
import { loginHeaders } from './credentials.js';

const STILL_LOGGED_OUT =
  'the page looks logged out even after a new login; if it is not, say how to tell with login.expired';

/** Sends a request as its account. If the site has ended the login, it is sent once more, with a new one. */
export const login: FetchMiddleware = async (request, next, context) => {
  const { task, attempt, fetcher } = context;
  const settings = task.spider.settings.login;
  if (!settings) return next(request);
  const account = findAccount(task, request);
  const hostname = new URL(request.url).hostname;
  const logIn = fetcher.hasBrowser ? () => fetcher.logIn(request, context) : undefined;
  let ended: Session | undefined;
  for (;;) {
    attempt.awaiting = 'the login';
    const session = await account.session(attempt, logIn, ended);
    const isLoggedOut = logoutTest(request.url, settings, session);
    if (attempt.asGuest) {
      const fetched = await next(request, { sessionKey: 'guest', endsWait: isLoggedOut });
      if (await isLoggedOut(fetched.response, true)) throw new Error('a guest is asked to log in');
      return fetched;
    }
    const headers = { ...request.headers, ...(await loginHeaders(session, hostname, context)) };
    const fetched = await next(
      { ...request, headers },
      { sessionKey: session.id, login: session, endsWait: isLoggedOut },
    );
    if (!(await isLoggedOut(fetched.response, true))) {
      if (showsLogin(fetched.response)) await account.prove(session);
      return fetched;
    }
    attempt.count('login/expired_count');
    // Logging in needs a tab too.
    context.tabs.release();
    const proven = await account.isProven(session);
    if (!proven && session.secondTry) return account.giveUp(attempt);
    // It may be this one page that no login opens, and that must not cause a login for each of its retries.
    if (ended || (!proven && request.attempt > 1)) throw new Error(STILL_LOGGED_OUT);
    ended = session;
  }
};

/** Gives a browser context what the login left in storage, before its first page, and has its tabs keep that current. */
export const restoreLogin: FetchMiddleware = async (
  request,
  next,
  { task, login: session, tabs: { current: tab } },
) => {
  if (!session || !tab) return next(request);
  tab.contextState.loginRestored ??= tab.page.context().setStorageState(session.storage);
  await tab.contextState.loginRestored;
  const link = await tab.storage.linkTo(findAccount(task, request).storage(session));
  return next(request).finally(() => link?.finishCalls());
};

function findAccount(task: FetchTask, { account = '', session }: Request): AccountLogin {
  // A site keeps a session's state under the login's cookie, so each named session logs in by itself.
  const key = session === undefined ? account : `${account} session ${hashToId(session)}`;
  return getOrCreate(task.logins, key, () => new AccountLogin(task, account, key));
}
