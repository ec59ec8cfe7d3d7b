import { getPublicSuffix } from 'tough-cookie';

const SUFFIX_OPTIONS = { allowSpecialUseDomain: true, ignoreError: true };
const LOGOUT = '(?:(?:log|sign)[-_]?(?:out|off)|abmelden|deconnexion)';
/** As a path's or a hash route's last segment, such as `/users/sign_out` or `/logout.php`. */
const LOGOUT_PATH = new RegExp(String.raw`/${LOGOUT}(?:\.(?:php|aspx?|jsp|do|action|cgi))?/?(?:;[^/]*)?$`, 'i');
/** As in `?action=logout` or `?logout=1`, but not a search for the word. */
const LOGOUT_QUERY = new RegExp(`[?&](?:(?:action|do|mode|op|cmd|task)=${LOGOUT}(?:&|$)|${LOGOUT}(?:[=&]|$))`, 'i');

/** The registrable domain of a host, such as example.co.uk. An address or a bare name is its own site. */
export function registrableDomain(hostname: string): string {
  const host = hostname.replace(/^\./, '');
  return getPublicSuffix(host, SUFFIX_OPTIONS) ?? host;
}

/** Whether a host is within a registrable domain: not an address, a bare name or a public suffix such as github.io. */
export function hasSite(hostname: string): boolean {
  return hostname.includes('.') && getPublicSuffix(hostname, SUFFIX_OPTIONS) !== undefined;
}

export function isLoginPage(url: string, login: { url: string } | undefined): boolean {
  if (!login) return false;
  const [page, form] = [new URL(url), new URL(login.url)];
  return page.origin === form.origin && page.pathname === form.pathname;
}

/** Whether going to a URL is likely to end the login. */
export function isLogoutUrl({ pathname, search, hash }: URL): boolean {
  return LOGOUT_PATH.test(pathname) || LOGOUT_PATH.test(hash) || LOGOUT_QUERY.test(search);
}
