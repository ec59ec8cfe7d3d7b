import { expect, test } from 'vitest';
import { jobFile } from '../../support/files.js';
import { startFleet } from '../../support/fleet.js';

test('with no worker, submit says what its task waits for, and the task is listed', async () => {
  const { ok, client } = await startFleet({ workers: 0 });
  const { stderr } = await ok('submit', jobFile("{ name: 'alone', run() {} }"));
  expect(stderr).toMatch(/as task 1; no worker is alive/);
  expect(await client.list(1)).toMatchObject([{ name: 'alone' }]);
  // To Redis, a range of 0 would mean every task.
  await expect(client.list(0)).rejects.toThrow(/list's limit/);
});
