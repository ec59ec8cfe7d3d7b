import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { ROOT } from '../../scripts/project.mjs';

const manual = readdirSync(join(ROOT, 'docs'), { recursive: true, encoding: 'utf8' }).filter((file) =>
  file.endsWith('.md'),
);

export const PAGES = ['README.md', 'CHANGELOG.md', 'CONTRIBUTING.md', ...manual.map((file) => `docs/${file}`)].map(
  (path) => ({
    path,
    text: readFileSync(join(ROOT, path), 'utf8'),
  }),
);

/** The pages whose spiders are recipes, which are each run against a site of their own. */
export const RECIPE_PAGES = ['start/recipes', 'guides/forms', 'guides/lists', 'guides/waiting'];

export const textOf = (path: string): string => PAGES.find((page) => page.path === path).text;

export function blocksIn(text: string, language: string): string[] {
  return [...text.matchAll(new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\`$`, 'gms'))].map(([, code]) => code);
}

export function blocksOf(language: string) {
  return PAGES.flatMap(({ path, text }) =>
    blocksIn(text, language).map((code, index) => ({ name: `${basename(path, '.md')}-${index + 1}`, code })),
  );
}
