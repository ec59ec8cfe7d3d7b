import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { DIST } from '../../scripts/project.mjs';
import { cli, expectRefusal } from '../support/cli.js';

test('on a terminal, what is printed goes above the status line', () => {
  // With the two streams joined, as a terminal joins them.
  const program = `process.stdout.isTTY = true;
    process.stderr.write = process.stdout.write.bind(process.stdout);
    const { say, showStatus } = require(${JSON.stringify(join(DIST, 'cli', 'terminal.js'))});
    showStatus('running'); console.log('an item'); say('a warning');`;
  const lines = execFileSync(process.execPath, ['-e', program], { encoding: 'utf8' }).split('\n');
  expect(lines.map((line) => line.split('\r\x1b[K').at(-1))).toEqual(['an item', 'a warning', 'running']);
});

test('a malformed param is refused without its value', async () => {
  const refused = await cli(['submit', 'spider.ts', '-p', 'password:hunter22']);
  expectRefusal(refused, 2, /'password:\*\*\*' is invalid. Write it as name=value/);
});
