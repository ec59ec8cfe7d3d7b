import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { createEntry, requestContent, unpackRequest, unsealRequest } from '../../src/engine/stored-request.js';
import { Spider } from '../../src/spider/spider.js';
import { SpiderSecrets } from '../../src/spider/spider-secrets.js';
import { holdSecret, redacted } from '../../src/util/redaction.js';

afterEach(() => vi.unstubAllEnvs());

const KEY = 'k3y/+ é"&\'~=';
const SITE = 'https://shop.example';

function knowing(values: Record<string, string>): SpiderSecrets {
  const secrets = new SpiderSecrets();
  for (const [name, value] of Object.entries(values)) secrets.add(name, value);
  return secrets;
}

function entryWith(secrets: SpiderSecrets, url: string, options = {}, origin: 'start' | 'push' = 'start') {
  const spider = new Spider(
    { name: 'a', allowedDomains: ['shop.example'], routes: { page: { handle() {} } } },
    {},
    undefined,
    undefined,
    '',
    secrets,
  );
  return createEntry(spider, new URL(url), options, { origin, nonce: '' });
}

test.each([
  ['a query', `${SITE}/?key=${KEY}`, {}],
  ['an encoded query', `${SITE}/?key=${encodeURIComponent(KEY)}`, {}],
  ['search params', `${SITE}/?${new URLSearchParams({ key: KEY })}`, {}],
  ['a URL within a URL', `${SITE}/?to=${encodeURIComponent(`/?key=${encodeURIComponent(KEY)}`)}`, {}],
  ['a path', `${SITE}/bot${KEY}/updates`, {}],
  ['meta', SITE, { meta: { deep: [{ key: `the ${KEY}` }], n: 1 } }],
  ['a header', SITE, { headers: { authorization: `Bearer ${KEY}` } }],
  ['JSON', SITE, { json: { key: KEY } }],
  ['a form', SITE, { form: { key: KEY } }],
  ['a proxy', SITE, { proxy: `http://ann:${encodeURIComponent(KEY)}@proxy.example:1` }],
])('a secret in %s is stored by name, and comes back as it was with the same fingerprint', (_, url, options) => {
  const secrets = knowing({ KEY });
  const [sealed, plain] = [secrets, knowing({})].map((each) => entryWith(each, url, options));
  expect(sealed.data).toContain('<secret:KEY');
  expect(sealed.data).not.toContain('k3y');
  expect(unsealRequest(sealed.data, secrets)).toEqual(unpackRequest(plain.data));
  expect(JSON.stringify(requestContent(sealed.data, secrets))).toBe(JSON.stringify(unpackRequest(plain.data)));
  expect(sealed.id).toBe(plain.id);
});

test.each([KEY, `${KEY}:`, `:${KEY}`])('a secret in base64, as %s, is stored by name', (text) => {
  const secrets = knowing({ KEY });
  const encoded = Buffer.from(text).toString('base64');
  const headers = { authorization: `Basic ${encoded}` };
  const { data } = entryWith(secrets, SITE, { headers });
  expect(data).not.toContain(encoded);
  expect(unsealRequest(data, secrets).headers).toEqual(headers);
});

test.each([
  ['after a user', (key: string) => `ada:${key}`, KEY],
  ['that is a word', (key: string) => `grace:${key}`, 'sesame'],
  ['beside another', (key: string) => `user-4711:${key}`, 'k3y-of-twelve'],
  ['beside what looks like a placeholder', (key: string) => `<secret:USER>%:${key}:`, KEY],
])('in Basic credentials, a secret %s is not stored or logged, and its next value is sent', (_, credentials, key) => {
  const basic = (value: string): string => `Basic ${Buffer.from(credentials(value)).toString('base64')}`;
  const secrets = knowing({ KEY: key, USER: 'user-4711' });
  const { data } = entryWith(secrets, SITE, { headers: { authorization: basic(key) } });
  expect(unpackRequest(data).headers?.authorization).toMatch(/^Basic <secret::base64:[^>]+>$/);
  expect(data).not.toMatch(/k3y|sesame|4711/);
  expect(unsealRequest(data, secrets).headers).toEqual({ authorization: basic(key) });
  const rotated = knowing({ KEY: 'the nëxt', USER: 'user-4711' });
  expect(unsealRequest(data, rotated).headers).toEqual({ authorization: basic('the nëxt') });

  holdSecret(key, 1);
  onTestFinished(() => holdSecret(key, -1));
  const plain = `Basic ${btoa('ada:lovelace')}`;
  expect(redacted(JSON.stringify([basic(key), plain]))).toBe(JSON.stringify(['Basic ***', plain]));
});

test('a secret may be the whole URL', () => {
  const secrets = knowing({ FEED: 'https://ada:pencil@Shop.example?token=t0ken' });
  const { data } = entryWith(secrets, 'https://ada:pencil@Shop.example?token=t0ken');
  expect(data).not.toMatch(/t0ken|pencil/);
  expect(unsealRequest(data, secrets).url).toBe(`${SITE}/?token=t0ken`);
});

test('a request that waited while its secret changed is sent with the new value, encoded for its place', () => {
  const options = { json: { key: 'old-key' }, meta: { key: 'old-key' } };
  const { data } = entryWith(knowing({ KEY: 'old-key' }), `${SITE}/?key=old-key`, options);
  const { url, body, meta } = unsealRequest(data, knowing({ KEY }));
  expect([new URL(url).searchParams.get('key'), JSON.parse(body).key, meta.key]).toEqual([KEY, KEY, KEY]);
});

test.each([
  ['alone', ''],
  ['beside a real secret', KEY],
])('text that looks like a placeholder stays text, %s', (_, real) => {
  vi.stubEnv('OTHER', 'not-for-this-spider');
  const secrets = knowing({ KEY });
  const text = `<secret:OTHER> <secret:KEY:component> <secret:> <secret:${real}OTHER> <secret:${real}`;
  const meta = { text, secrets: { fields: ['text'], names: ['OTHER'] } };
  const { data } = entryWith(secrets, `${SITE}/?a=${text}`, { meta, body: text }, 'push');
  expect(unsealRequest(data, secrets)).toMatchObject({ url: new URL(`${SITE}/?a=${text}`).href, meta, body: text });
});

test("a site's word that happens to be a password does not become the next password", () => {
  const before = knowing({ DB: 'postgres', KEY: 'sesame' });
  const own = entryWith(before, 'https://postgres.example/postgres?key=sesame', { meta: { title: 'Why postgres' } });
  const pushed = entryWith(before, `${SITE}/?tag=postgres&key=sesame`, {}, 'push');
  const after = knowing({ DB: 'new-password', KEY: 'new-key' });
  expect([own, pushed].map(({ data }) => unsealRequest(data, after))).toMatchObject([
    { url: 'https://postgres.example/postgres?key=new-key', meta: { title: 'Why postgres' } },
    { url: `${SITE}/?tag=postgres&key=new-key` },
  ]);
});

test("a secret's old value, pushed for a host outside allowedDomains, does not become the new one", () => {
  const { data } = entryWith(knowing({ KEY: 'old-key' }), 'https://other.example/?key=old-key', {}, 'push');
  expect(unsealRequest(data, knowing({ KEY })).url).toBe('https://other.example/?key=old-key');
});

test('on a cluster that signs, a stored request can name only what the spider has asked for somewhere', () => {
  vi.stubEnv('CRAWL_CLUSTER_SECRET', 'signing');
  vi.stubEnv('KEY', KEY);
  const { data } = entryWith(knowing({ KEY }), SITE, { meta: { key: KEY } });
  expect(unsealRequest(data, knowing({})).meta).toEqual({ key: KEY });
  for (const altered of [data.replace('KEY', 'CRAWL_CLUSTER_SECRET'), data.replaceAll('KEY', 'CRAWL_CLUSTER_SECRET')])
    expect(() => unsealRequest(altered, knowing({}))).toThrow('was altered');
});

test('a secret in meta changes no value beside it', () => {
  const { data } = entryWith(knowing({ KEY }), SITE, { meta: { key: KEY, wei: 1e18, at: new Date(0) } });
  expect(unsealRequest(data, knowing({ KEY })).meta).toEqual({ key: KEY, wei: 1e18, at: '1970-01-01T00:00:00.000Z' });
});
