import { getPublicSuffix } from 'tough-cookie';

/** The registrable domain of a host, such as example.co.uk. An address or a bare name is its own site. */
export function siteOf(hostname: string): string {
  const host = hostname.replace(/^\./, '');
  return getPublicSuffix(host, { allowSpecialUseDomain: true, ignoreError: true }) ?? host;
}

export function isLoginPage(url: string, login: { url: string } | undefined): boolean {
  if (!login) return false;
  const [page, form] = [new URL(url), new URL(login.url)];
  return page.origin === form.origin && page.pathname === form.pathname;
}
