import { expect, test } from 'vitest';
import { cli, expectRefusal, ok } from '../support/cli.js';
import { tempFolder } from '../support/files.js';
import { startFleet } from '../support/fleet.js';
import { FULL } from '../support/size.js';

const newUser = () => ({ XDG_CONFIG_HOME: tempFolder(), CRAWL_CLUSTER_REDIS: undefined });

test.runIf(FULL)('Redis comes from the flag, else the environment, else the stored setting', async () => {
  const { server } = await startFleet({ workers: 0 });
  const env = newUser();
  await ok(['config', '--redis', server.url], { env });
  await ok(['stat'], { env });
  const overridden = { env: { ...env, CRAWL_CLUSTER_REDIS: 'redis://127.0.0.1:1' } };
  expectRefusal(await cli(['stat'], overridden), 1, /127\.0\.0\.1:1\b/);
  await ok(['stat', '--redis', server.url], overridden);
});

test('config shows the stored address without its password, and --clear restores the default', async () => {
  const env = newUser();
  const stored = await ok(['config', '--redis', 'redis://:hunter2@127.0.0.1:1'], { env });
  const shown = await ok(['config'], { env });
  expect(shown.stdout).toContain('127.0.0.1:1');
  expect(JSON.stringify([stored, shown])).not.toContain('hunter2');
  await ok(['config', '--clear'], { env });
  expect((await ok(['config'], { env })).stdout).toContain('127.0.0.1:6379');
});
