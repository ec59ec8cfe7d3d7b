import { crc32 } from 'node:zlib';
import type { Request } from '../../spider/request.js';
import type { Login } from '../../spider/settings/session.js';
import { InputError } from '../../util/errors.js';
import { suggest } from '../../util/validate.js';
import type { FetchMiddleware } from '../chain.js';
import { pinned } from '../network/choice.js';

const listAccountNames = ({ accounts }: Login): string[] => accounts.map(({ name }, index) => name ?? String(index));

/** The place in `login.accounts` of the account that a request names. */
export function accountIndex(login: Login, { account = '' }: Request): number {
  const index = listAccountNames(login).indexOf(account);
  if (index < 0) throw new InputError(`unknown account "${account}"; ${suggest(account, listAccountNames(login))}`);
  return index;
}

/** Gives a request its account, in turn, with the proxy and user agent that the site knows that account by. */
export const chooseAccount: FetchMiddleware = (request, next, { task, route }) => {
  const { login, proxy = route.proxy, userAgent = route.userAgent } = task.spider.settings;
  if (!login) return next(request);
  const names = listAccountNames(login);
  // Another account would bring other cookies, so a session keeps to one.
  const turn = (): number =>
    request.session === undefined ? task.rotation.next(login.accounts) : crc32(request.session) % names.length;
  const chosen = { ...request, account: request.account ?? names[turn()] };
  const index = accountIndex(login, chosen);
  const own = login.accounts[index];
  // A function is asked about the login page, so that it gives one answer for the account.
  const asked = { ...chosen, url: login.url, meta: {}, depth: 0, attempt: 1 };
  return next({
    ...chosen,
    proxy: request.proxy ?? own?.proxy ?? pinned(proxy, index, asked),
    userAgent: request.userAgent ?? own?.userAgent ?? pinned(userAgent, index, asked),
  });
};
