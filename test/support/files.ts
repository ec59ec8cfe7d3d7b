import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { ROOT } from '../../scripts/project.mjs';

export const SHOP_SPIDER = join(ROOT, 'spiders', 'shop.ts');

/** A folder that lasts as long as the current test. */
export function tempFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), 'crawl-cluster-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Writes `source` as spider.ts, with `others` beside it, where crawl-cluster is not installed. Returns its path. */
export function writeSpider(source: string, others: Record<string, string> = {}): string {
  const folder = tempFolder();
  for (const [name, text] of Object.entries({ ...others, 'spider.ts': source }))
    writeFileSync(join(folder, name), text);
  return join(folder, 'spider.ts');
}

/** Writes a spider from the source of `defineSpider`'s argument. */
export function spiderFile(definition: string): string {
  return writeSpider(`import { defineSpider } from 'crawl-cluster';\nexport default defineSpider(${definition});\n`);
}

/** A static spider that follows every link and emits `{ path }` for each page. Paths under /list are list pages. */
export function linkSpider(settings: { name: string } & Record<string, unknown>): string {
  const handle = `handle({ request, emit, follow }) { emit({ path: new URL(request.url).pathname }); follow('a'); }`;
  return spiderFile(`{
    mode: 'static',
    ...${JSON.stringify(settings)},
    routes: { list: { match: /\\/list/, list: true, ${handle} }, page: { ${handle} } },
  }`);
}

export const pathsOf = (items: { path: string }[]): string[] => items.map(({ path }) => path).sort();

/** Writes a job from the source of `defineJob`'s argument. */
export function jobFile(definition: string): string {
  return writeSpider(`import { defineJob } from 'crawl-cluster';\nexport default defineJob(${definition});\n`);
}
