import { existsSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../../scripts/project.mjs';
import { commandLine } from '../support/commands.js';
import { PAGES, textOf } from './pages.js';

const anchorsOf = (text: string) =>
  [...text.matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test('every link leads to a file and a heading, and the index lists every page', () => {
  const broken = PAGES.flatMap(({ path, text }) =>
    [...text.replace(/^```.*?^```/gms, '').matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].flatMap(
      ([link, file, anchor]) => {
        const target = file ? join(dirname(path), file) : path;
        const headings = anchorsOf(PAGES.find((page) => page.path === target)?.text ?? '');
        return existsSync(join(ROOT, target)) && (!anchor || headings.includes(anchor)) ? [] : `${path}: ${link}`;
      },
    ),
  );
  expect(broken).toEqual([]);
  const index = PAGES.find(({ path }) => path === 'docs/README.md');
  const pages = PAGES.filter((page) => page !== index && page.path.startsWith('docs/')).map(({ path }) => path);
  expect(pages.filter((path) => !index.text.includes(`](${relative('docs', path)})`))).toEqual([]);
});

test('every command line in the manual has a real command and real flags, and every command is listed', async () => {
  const { commands, globalFlags } = await commandLine();
  const wrong = PAGES.flatMap(({ path, text }) =>
    [...text.matchAll(/(?:^|`|\$ |&& |npx )crawl-cluster ((?:cache )?[a-z-]+)\b([^`#&|\n]*)/gm)].flatMap(
      ([line, name, rest]) => {
        const flags = [...globalFlags, ...(commands.get(name)?.options.map((option) => option.flags) ?? [])];
        const known = flags.join(' ').split(/[ ,]+/);
        const used = rest.match(/(?<=[ [])--[a-z-]+/g) ?? [];
        return commands.has(name) && used.every((flag) => known.includes(flag)) ? [] : `${path}: ${line}`;
      },
    ),
  );
  expect(wrong).toEqual([]);
  const listing = textOf('docs/reference/cli.md');
  expect([...commands.keys()].filter((name) => !listing.includes(`\`${name}`))).toEqual([]);
});
