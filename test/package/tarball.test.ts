import { execFile } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { DIST, ROOT } from '../../scripts/project.mjs';
import { jsonLines } from '../support/cli.js';
import { SHOP_SPIDER, tempFolder } from '../support/files.js';
import { startFleet } from '../support/fleet.js';
import { byUrl, serveShop, shopItems } from '../support/sites.js';
import { FULL } from '../support/size.js';

const manifest = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));

const CONSUMER = `
import { connect, defineSpider } from 'crawl-cluster';
export * as testing from 'crawl-cluster/testing';
export const taskid: number = (await (await connect('redis://host')).submit('shop.ts')).taskid;
export default defineSpider({
  name: 'typed',
  routes: {
    item: {
      async handle({ page, $, log }) {
        // @ts-expect-error Playwright's types have not become any
        page.nothing();
        // @ts-expect-error nor cheerio's
        $('h1').nothing();
        // @ts-expect-error nor pino's
        log.nothing();
      },
    },
  },
});`;

function run(cwd: string, program: string, ...args: string[]) {
  // Those of "npm test" would point an npm inside it at the checkout.
  const { npm_config_local_prefix: _, ...env } = process.env;
  const running = promisify(execFile)(program, args, { cwd, env });
  const stdout = running.then(
    ({ stdout }) => stdout,
    ({ message, stdout }) => Promise.reject(new Error(`${message}\n${stdout}`)),
  );
  onTestFinished(async () => {
    running.child.kill();
    await stdout.catch(() => {});
  });
  return stdout;
}

/** Packs a copy of the build, without `prepare`, which would build again under the other tests. */
async function pack(folder: string): Promise<string> {
  cpSync(DIST, join(folder, 'dist'), { recursive: true });
  for (const name of ['README.md', 'LICENSE', ...manifest.files].filter((each) => each !== 'dist')) {
    cpSync(join(ROOT, name), join(folder, name), { recursive: true });
  }
  writeFileSync(join(folder, 'package.json'), JSON.stringify({ ...manifest, scripts: {} }));
  return join(folder, (await run(folder, 'npm', 'pack', '--silent')).trim());
}

/** The packages that the compiled library and its types import. The command line is bundled with its own. */
function importedPackages(dist: string): string[] {
  const files = readdirSync(dist, { recursive: true, encoding: 'utf8' });
  const names = files
    .filter((file) => /\.d\.ts$|^(?!cli\b).*\.js$/.test(file))
    .flatMap((file) => [
      ...readFileSync(join(dist, file), 'utf8').matchAll(
        /(?:^(?:import|export) .*from |\bimport\()['"]((?:@[\w-]+\/)?\w[\w.:-]*)/gm,
      ),
    ])
    .map(([, name]) => name);
  return [...new Set(names)].filter((name) => !isBuiltin(name) && name !== manifest.name);
}

test.runIf(FULL)(
  'installed from its tarball, it type-checks and crawls on both transports, alone and as a worker',
  async () => {
    const project = tempFolder();
    mkdirSync(join(project, 'spiders'));
    cpSync(SHOP_SPIDER, join(project, 'spiders', 'shop.ts'));
    writeFileSync(join(project, 'package.json'), '{ "type": "module" }');
    writeFileSync(join(project, 'consumer.ts'), CONSUMER);
    await run(project, 'npm', 'install', '--prefer-offline', '--no-audit', '--no-fund', await pack(tempFolder()));

    const installed = join(project, 'node_modules', manifest.name);
    expect(existsSync(join(installed, 'LICENSE'))).toBe(true);
    const imported = importedPackages(join(installed, 'dist'));
    expect(imported).toContain('ioredis');
    expect(imported.filter((name) => !(name in manifest.dependencies))).toEqual([]);

    const tsc = join(ROOT, 'node_modules', '.bin', 'tsc');
    const strict = ['--noEmit', '--strict', '--target', 'es2023', 'consumer.ts', 'spiders/shop.ts'];
    await run(project, tsc, ...strict, '--module', 'nodenext');
    if (FULL) await run(project, tsc, ...strict, '--module', 'esnext', '--moduleResolution', 'bundler');
    const exported = "const all = await Promise.all(['crawl-cluster', 'crawl-cluster/testing'].map((n) => import(n)));";
    const names = await run(project, process.execPath, '--input-type=module', '-e', `${exported} console.log(all)`);
    expect(names).toContain('defineSpider');

    const [shop, fleet] = await Promise.all([serveShop({ items: 2 }), startFleet({ workers: 0 })]);
    const bin = join(project, 'node_modules', '.bin', 'crawl-cluster');
    const cli = (...args: string[]) => run(project, bin, ...args, '--redis', fleet.server.url);
    const [rendered, plain] = [`${shop.url}/app`, `${shop.url}/static`];
    const alone = await cli('run', 'spiders/shop.ts', '-p', `start=${plain}/list/1`);
    expect(byUrl(jsonLines(alone))).toEqual(shopItems(plain, 1, 2));

    await fleet.redis.lpush('shop:start_urls', `${rendered}/list/1`, `${plain}/list/1`);
    const id = Number(await cli('crawl', 'shop'));
    const worker = cli('worker', '--processes', '1');
    const items = await Promise.race([fleet.finish(id), worker]);
    expect(byUrl(items)).toEqual([...shopItems(rendered, 1, 2), ...shopItems(plain, 1, 2)]);
  },
  300_000,
);

test('the lock file names no registry, so it installs from any', () => {
  expect(readFileSync(join(ROOT, 'package-lock.json'), 'utf8')).not.toContain('"resolved"');
});
