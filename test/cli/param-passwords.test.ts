import { expect, test } from 'vitest';
import { cli } from '../support/cli.js';
import { jobFile } from '../support/files.js';

test('a password that came as a param reaches no log line, even when taken out of its URL', async () => {
  const job = jobFile(`{ name: 'talk', retries: 0, run({ params, log }) {
    log.info(Object.values(params).join(' '));
    throw new Error('refused ' + decodeURIComponent(new URL(params.db).password));
  } }`);
  const params = [
    'db=mysql://ann:zq%21one@db/shop',
    'proxy=http://ann:zq/two@proxy:1',
    'apiToken=zq-three',
    'db_pass=zq-four',
    'bypass=plain',
    'cookies=false',
  ];
  const { stderr } = await cli(['run', job, ...params.flatMap((param) => ['-p', param])]);
  expect(stderr).toContain('mysql://ann:***@db/shop http://ann:***@proxy:1 *** *** plain false');
  expect(stderr).toContain('refused ***');
  expect(stderr).not.toContain('zq');
});
