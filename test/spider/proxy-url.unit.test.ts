import { expect, test } from 'vitest';
import { parseProxy } from '../../src/fetch/network/proxy-server.js';
import { hidePasswordsIn } from '../../src/spider/secret.js';
import { redacted } from '../../src/util/redaction.js';

test.each([
  ['proxy.test:3128', { kind: 'http', host: 'proxy.test', port: 3128, label: 'http://proxy.test:3128' }],
  ['10.0.0.1:80:ann:pw', { port: 80, username: 'ann', password: 'pw', label: 'http://ann:***@10.0.0.1' }],
  ['proxy.test:1:ann@shop.test:a:b@c/d?#%41', { username: 'ann@shop.test', password: 'a:b@c/d?#%41' }],
  ['ann:a:b@c/%41@proxy.test:1', { host: 'proxy.test', username: 'ann', password: 'a:b@c/%41' }],
  ['ann:1234@proxy.test:1', { host: 'proxy.test', password: '1234' }],
  ['key:@proxy.test:1', { username: 'key', password: '', label: 'http://***@proxy.test:1' }],
  ['[::1]:8080:ann:pw', { host: '::1', port: 8080, password: 'pw' }],
  ['socks5://proxy.test:1080:ann:pw', { kind: 'socks', port: 1080, password: 'pw' }],
  ['http://ann:p%40ss@proxy.test', { port: 80, password: 'p@ss' }],
])('the proxy %s is read', (text, expected) => expect(parseProxy(text)).toMatchObject(expected));

test.each([
  'proxy.test',
  'proxy.test:99999',
  'proxy.test:1:hush',
  'ann:hush:proxy.test:1',
  'proxy.test:1@ann:hush',
  'proxy.test:1:ann:hush@other.test:2',
  'proxy.test:1:ann:hush # Berlin',
  'socks4://proxy.test:1:ann:hush',
])('the proxy %s is refused without being quoted', (text) => {
  expect(() => parseProxy(text)).toThrow(/^(?!.*hush).*not a valid proxy/);
});

test('the password of a proxy in a param is hidden', () => {
  hidePasswordsIn({ proxy: 'proxy.test:1:ann:zq/one', proxies: 'a.test:1,bob:zq-two@b.test:2' });
  expect(redacted('zq/one zq-two')).toBe('*** ***');
});
