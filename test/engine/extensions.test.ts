import { execFile } from 'node:child_process';
import { appendFileSync, cpSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { ROOT } from '../../scripts/project.mjs';
import { blocksIn, textOf } from '../docs/pages.js';
import { jsonLines } from '../support/cli.js';
import { linkSpider, tempFolder } from '../support/files.js';
import { links, serve } from '../support/sites.js';
import { FULL } from '../support/size.js';

const EXTENSIONS = ['archive', 'auto', 'monitor'];

test.runIf(FULL).each([EXTENSIONS, ...EXTENSIONS.map((name) => [name])].map((names) => [names]))(
  "the crawler builds and runs without %j and their lines, and with the manual's example of an extension",
  async (names) => {
    const cwd = tempFolder();
    for (const part of ['src', 'scripts', 'package.json', 'package-lock.json', 'tsconfig.json'])
      cpSync(join(ROOT, part), join(cwd, part), { recursive: true });
    symlinkSync(join(ROOT, 'node_modules'), join(cwd, 'node_modules'), 'junction');
    for (const name of names) rmSync(join(cwd, 'src', name), { recursive: true });
    const registry = join(cwd, 'src', 'extensions.ts');
    const lines = readFileSync(registry, 'utf8').split('\n');
    writeFileSync(registry, lines.filter((line) => !names.some((name) => line.includes(`'./${name}/`))).join('\n'));
    writeFileSync(
      join(cwd, 'src', 'time-limit.ts'),
      blocksIn(textOf('docs/reference/architecture.md'), 'typescript')[0],
    );
    appendFileSync(registry, "export { timeLimit } from './time-limit.js';\n");
    const { CRAWL_CLUSTER_DIST: _, ...env } = process.env;
    const node = (...args: string[]) => promisify(execFile)(process.execPath, args, { cwd, env });
    await node('scripts/build.mjs').catch(({ stdout, stderr }) => expect.fail(stdout + stderr));

    // Each page links to the next, so only the limit ends a run.
    const site = await serve(({ path }) => links(`/${Number(path.slice(1)) + 1}`));
    const settings = { startUrls: [`${site.url}/0`], itemKey: ['path'], changes: true, politeness: { delayMs: 20 } };
    const args = ['run', linkSpider({ name: 'bare', ...settings }), '--state', 'state', '--param', 'maxSeconds=0.5'];
    const paths = [];
    while (paths.length < 3 || site.count('/0') < 2)
      paths.push(...jsonLines((await node('dist/cli/main.js', ...args)).stdout).map(({ path }) => path));
    expect(paths).toEqual(paths.map((_, index) => `/${index}`));
  },
);
