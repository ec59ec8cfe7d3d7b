import { pino } from 'pino';
import { expect, test } from 'vitest';
import { loadForFetching } from '../../src/devtools/unset-secrets.js';
import * as api from '../../src/index.js';
import { writeSpider } from '../support/files.js';

function load(settings: string) {
  const file = writeSpider(`import { mysql, secret } from 'crawl-cluster';
    export default { name: 'a', sinks: [mysql({ url: secret('UNSET_DB') })], ${settings},
      routes: { page: { handle: () => secret('UNSET_KEY') } } };`);
  return loadForFetching({ file, params: {}, api }, pino({ enabled: false }));
}

test("inspect does without a sink's secret, and demands one that a site would be sent", async () => {
  const spider = await load('retries: 0');
  expect(spider.route('page').handle).toThrow(/secret "UNSET_KEY" is not set/);
  for (const settings of [
    "login: { url: 'http://127.0.0.1/', perform() {}, accounts: [{ password: secret('UNSET_LOGIN') }] }",
    "proxy: 'http://ann:' + encodeURIComponent(secret('UNSET_LOGIN')) + '@127.0.0.1:1'",
  ]) {
    await expect(load(settings)).rejects.toThrow(/secret "UNSET_LOGIN" is not set/);
  }
});
