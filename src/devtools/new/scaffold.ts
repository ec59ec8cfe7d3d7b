import { existsSync, lstatSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { name as nameSchema } from '../../spider/settings/values.js';
import { errorCode, InputError, unlessThrown } from '../../util/errors.js';
import { check } from '../../util/validate.js';
import { ownPackage } from '../own-package.js';
import { projectFiles, starterTest } from './templates.js';
import { savedPagesTest } from './test-source.js';
import type { Trial } from './trial.js';

const LINK = 'node_modules/crawl-cluster';

/** Paths, relative to the project's folder. */
export interface Scaffold {
  spider: string;
  test?: string;
  created: string[];
}

const isTaken = (folder: string, file: string): boolean => Boolean(unlessThrown(() => lstatSync(join(folder, file))));

/** Where a new spider of this name goes. */
export function freeSpiderPath(folder: string, name: string): string {
  const spider = `spiders/${check(nameSchema, name, "the spider's name")}.ts`;
  if (isTaken(folder, spider)) throw new InputError(`${spider} exists already; choose another name, or remove it`);
  return spider;
}

/** Writes a spider and its test in `folder`, and a project unless it has a package.json. What is there already stays. */
export function scaffold(folder: string, name: string, source: string, trials: Trial[]): Scaffold {
  const spider = freeSpiderPath(folder, name);
  const isNewProject = !existsSync(join(folder, 'package.json'));
  const tests = trials.length || isNewProject ? testFiles(folder, name, trials) : {};
  const files = { [spider]: source, ...(isNewProject && projectFiles()), ...tests };
  const makers = new Map<string, (path: string) => void>();
  for (const [file, text] of Object.entries(files))
    makers.set(file, (path) => writeFileSync(path, text, { flag: 'wx' }));
  // The link that npm would make, so that the editor has its types and the test runs before any install.
  if (isNewProject) makers.set(LINK, (path) => symlinkSync(ownPackage.folder, path, 'junction'));
  return { spider, test: Object.keys(tests)[0], created: createAllOrNone(folder, makers) };
}

/** The test comes first. It is numbered if an earlier spider of this name has left its own. */
function testFiles(folder: string, name: string, trials: Trial[], number = 1): Record<string, string> {
  const stem = number === 1 ? name : `${name}-${number}`;
  const test = `test/${stem}.test.${isCommonJs(folder) ? 'mjs' : 'js'}`;
  const pageFolder = `pages/${stem}`;
  if (isTaken(folder, test) || isTaken(folder, `test/${pageFolder}`))
    return testFiles(folder, name, trials, number + 1);
  if (!trials.length) return { [test]: starterTest(name) };
  const { source, pages } = savedPagesTest(name, pageFolder, trials);
  const saved = Object.entries(pages).map(([file, html]) => [`test/${pageFolder}/${file}`, html]);
  return { [test]: source, ...Object.fromEntries(saved) };
}

function isCommonJs(folder: string): boolean {
  return unlessThrown(() => JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8')).type !== 'module') ?? false;
}

function createAllOrNone(folder: string, makers: Map<string, (path: string) => void>): string[] {
  const created: string[] = [];
  const made: string[] = [];
  for (const [file, make] of makers) {
    if (isTaken(folder, file)) continue;
    const path = join(folder, file);
    try {
      const newFolder = mkdirSync(dirname(path), { recursive: true });
      if (newFolder) made.push(newFolder);
      make(path);
      made.push(path);
      created.push(file);
    } catch (error) {
      for (const own of made.reverse()) rmSync(own, { recursive: true, force: true });
      throw new InputError(`can't write ${path} (${errorCode(error)}); choose another folder`);
    }
  }
  return created;
}
