import { afterAll, expect, onTestFinished, test, vi } from 'vitest';
import { hidePasswordsIn, secret, secretOrPlaceholder } from '../../src/spider/secret.js';
import { Spider } from '../../src/spider/spider.js';
import { PASSWORD_KEY, redacted, SECRET_HEADER, SECRET_NAME } from '../../src/util/redaction.js';

afterAll(() => void vi.unstubAllEnvs());

test('a secret is hidden whole, however it is spelt, even if another is part of it', () => {
  // The process hides these from then on, in other files too, so no other test may use them.
  vi.stubEnv('SHORT', 'quillon').stubEnv('LONG', 'quillon "22"');
  const [, long] = ['SHORT', 'LONG'].map(secret);
  expect(redacted(`${long} ${encodeURIComponent(long)} ${JSON.stringify(long)}`)).toBe('*** *** "***"');
});

test("a param's password is hidden until a minute after the last spider that has it is unloaded", () => {
  vi.useFakeTimers({ toFake: ['setTimeout'] });
  onTestFinished(() => void vi.useRealTimers());
  const tasks = [new AbortController(), new AbortController()];
  for (const { signal } of tasks) hidePasswordsIn({ token: 'marrowfat' }, signal);
  const shown = tasks.flatMap((task) => {
    task.abort();
    const atOnce = redacted('marrowfat');
    vi.advanceTimersByTime(60_000);
    return [atOnce, redacted('marrowfat')];
  });
  expect(shown).toEqual(['***', '***', '***', 'marrowfat']);
});

test('a URL that only the workers know is left for them to check', () => {
  const url = secretOrPlaceholder('CRAWL_CLUSTER_UNSET');
  const routes = { page: { handle() {} } };
  const spider = (url) => new Spider({ name: 'a', proxy: url, login: { url, perform() {} }, routes }, {});
  expect(spider(url).settings.login.url).toBe(url);
  expect(() => spider('/login')).toThrow(/proxy: not a valid.*login.url: give the login page's URL in full/);
});

test('hiding passwords leaves the other fields of a line of JSON whole', () => {
  const line = { url: 'http://shop.example:8080', to: 'ann@shop.example', proxy: 'http://ann:a"b@proxy:1' };
  expect(JSON.parse(redacted(JSON.stringify(line)))).toEqual({ ...line, proxy: 'http://ann:***@proxy:1' });
});

test.each(['password', 'db_passwd', 'keyPassphrase', 'passcode', 'user_pass', 'pwd', 'client_secret'])(
  '%s names a secret in a param, a header, a form and a URL alike',
  (name) => {
    const patterns = [SECRET_NAME, SECRET_HEADER, new RegExp(`^${PASSWORD_KEY}$`, 'i')];
    expect(patterns.filter((pattern) => !pattern.test(name))).toEqual([]);
    expect(redacted(`http://a.test/?${name}=hunter2&page=2`)).toBe(`http://a.test/?${name}=***&page=2`);
  },
);

test.each(['AWS_SECRET_ACCESS_KEY', 'secretKey', 'private_key', 'signingKey', 'slackWebhook', 'webhookUrl'])(
  'the value of the param %s is hidden in a log',
  (name) => {
    hidePasswordsIn({ [name]: `value-of-${name}`, sortKey: 'by-price' });
    expect(redacted(`value-of-${name} by-price`)).toBe('*** by-price');
  },
);

test.each(['compass', 'passenger', 'secretary'])('%s names no secret', (name) => {
  const patterns = [SECRET_NAME, SECRET_HEADER, new RegExp(`^${PASSWORD_KEY}$`, 'i')];
  expect(patterns.filter((pattern) => pattern.test(name))).toEqual([]);
});
