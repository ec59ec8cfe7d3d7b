import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../../scripts/project.mjs';
import { textOf } from './pages.js';

const SRC = join(ROOT, 'src');
const sourceOf = (file: string) => readFileSync(join(SRC, file), 'utf8');
const firstGroups = (text: string, pattern: RegExp) => [...text.matchAll(pattern)].map(([, group]) => group);
const firstColumn = (text: string) => firstGroups(text, /^\| (.*?) \|/gm).join();

const SOURCE = readdirSync(SRC, { recursive: true, encoding: 'utf8' })
  .filter((file) => file.endsWith('.ts') && !/^(api|dashboard|devtools)\b/.test(file))
  .map(sourceOf)
  .join('\n')
  .replace(/(^import|\bimport\(|^\s*\/?\*|^\s*\/\/).*/gm, '');

/** Stats are named where they are counted, so they are found by their form. A computed part becomes `*`. */
function statsInSource(): string[] {
  const withSlash =
    /['`]((?!text\/|image\/|application\/)[a-z_][a-zA-Z_]*(?:\/(?:\w|\$\{[^}]*\})+(?:\.\$\{[^}]*\})?)+)['`]/g;
  const withComputedStart = /\bstat = `(\$\{.*?)`/g;
  const plain = [/\.count\('(\w+)'/g, /\bstats\.(\w+) =/g, /: '(\w+_count)'/g];
  const names = [withSlash, withComputedStart, ...plain].flatMap((pattern) => firstGroups(SOURCE, pattern));
  return [...new Set(names.map((name) => name.replace(/\$\{[^}]*\}/g, '*')))];
}

test('stats.md lists every stat that the source counts, and no other', () => {
  const listed = firstGroups(firstGroups(textOf('docs/reference/stats.md'), /^- (.*?): /gm).join(), /`(.*?)`/g);
  const counted = statsInSource();
  const matches = (stat: string, entry: string) => new RegExp(`^${stat.replaceAll('*', '[^/]+')}$`).test(entry);
  expect(counted.filter((stat) => !listed.some((entry) => matches(stat, entry)))).toEqual([]);
  expect(listed.filter((entry) => !counted.some((stat) => matches(stat, entry)))).toEqual([]);
});

test('concepts.md has the middleware in its real order', () => {
  const [, steps] = textOf('docs/start/concepts.md').split('## The order of the middleware');
  const order = firstGroups(sourceOf('fetch/middleware/order.ts'), /^ {2}\['?(\w+)/gm);
  expect(order).toContain('politeness');
  expect(firstGroups(steps, /`(\w+)`/g)).toEqual(order);
});

test('architecture.md lists every folder of src', () => {
  const folders = readdirSync(SRC, { withFileTypes: true }).filter((each) => each.isDirectory());
  const listed = firstGroups(firstColumn(textOf('docs/reference/architecture.md')), /`(\w+)\/`/g);
  expect(listed.sort()).toEqual(folders.map(({ name }) => name).sort());
});
