import { execFile } from 'node:child_process';
import { readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CLI } from '../../scripts/project.mjs';
import { cli, jsonLines, ok } from '../support/cli.js';
import { spiderFile, tempFolder } from '../support/files.js';
import { serve } from '../support/sites.js';

/** Runs the command line where no file may pass 128 KB. */
function cramped(args: string[], cwd: string): Promise<{ code: unknown; stderr: string }> {
  const words = ['-c', 'ulimit -f 256 && exec "$@"', 'sh', process.execPath, CLI, ...args];
  return new Promise((resolve) =>
    execFile('sh', words, { cwd }, (error, _, stderr) =>
      resolve({ code: error ? (error.code ?? error.signal) : 0, stderr }),
    ),
  );
}

async function spiderOf(pages: number, handler: string, settings = '') {
  const site = await serve(() => crypto.getRandomValues(new Uint32Array(16_000)).join().repeat(2));
  return spiderFile(`{
    name: 'full', mode: 'static', retries: 0, ${settings}
    startUrls: Array.from({ length: ${pages} }, (_, n) => '${site.url}/' + n),
    routes: { page: { async handle({ request, emit, save }) { const n = Number(request.url.split('/').pop()); ${handler} } } },
  }`);
}

const numbers = (items: { n: number }[]) => items.map(({ n }) => n).sort((a, b) => a - b);

test('a full disk under run -o is named, with the fix', async () => {
  const file = join(tempFolder(), 'items.jsonl');
  symlinkSync('/dev/full', file);
  expect(await cli(['run', await spiderOf(1, 'emit({ n });'), '-o', file])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`error: can't write ${file}: the disk is full (ENOSPC); free some space`),
  });
});

test('a file that could not take a batch is left valid', async () => {
  const folder = tempFolder();
  const handler = `if (n) while (!(await import('node:fs')).statSync('a.json.partial').size) await new Promise((go) => setTimeout(go, 10));
    emit({ n, text: 'x'.repeat(n * 400_000) });`;
  const { code, stderr } = await cramped(['run', await spiderOf(2, handler), '-o', 'a.json'], folder);
  expect([code, stderr]).toEqual([1, expect.stringMatching(/can't write \S+a.json: .*ulimit -f/)]);
  expect(numbers(JSON.parse(readFileSync(join(folder, 'a.json.partial'), 'utf8')))).toEqual([0]);
});

test('a run whose state folder is full stops, and the next gives every item once', async () => {
  const cwd = tempFolder();
  const spider = await spiderOf(12, `emit({ n, text: 'x'.repeat(30_000) });`);
  const args = ['run', spider, '--state', 'state', '-o', 'a.jsonl', '--concurrency', '1'];
  expect(await cramped(args, cwd)).toEqual({
    code: 1,
    stderr: expect.stringMatching(/error: can't write state.journal.jsonl: /),
  });
  await ok(args, { cwd });
  expect(numbers(jsonLines(readFileSync(join(cwd, 'a.jsonl'), 'utf8')))).toEqual([...Array(12).keys()]);
});

test.each([
  ['cache', 'cache: true,', '', /can't write \.crawl-cache\S+: /],
  ['saved file', "files: 'files',", "await save('a');", /can't write a file in \S+files: /],
])('a %s with no room fails its page by name, and leaves nothing behind', async (_, settings, handler, message) => {
  const cwd = tempFolder();
  expect((await cramped(['run', await spiderOf(1, handler, settings)], cwd)).stderr).toMatch(message);
  expect(readdirSync(cwd, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile())).toEqual([]);
});
