import { existsSync, lstatSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { crawlableUrl } from '../../spider/request.js';
import { name as nameSchema } from '../../spider/settings/values.js';
import { InputError } from '../../util/errors.js';
import { check } from '../../util/validate.js';
import { ownPackage } from '../own-package.js';
import { projectFiles, spiderSource } from './templates.js';

const LINK = 'node_modules/crawl-cluster';

/**
 * Writes a spider in `folder`, and a project unless it has a package.json. What is there already stays as it is.
 * The paths that it gives are relative to the folder.
 */
export function scaffold(folder: string, name: string, url?: string): { spider: string; created: string[] } {
  const spider = `spiders/${check(nameSchema, name, "the spider's name")}.ts`;
  const source = spiderSource(name, url === undefined ? undefined : crawlableUrl(url));
  const created: string[] = [];
  const create = (file: string, make: (path: string) => void): void => {
    const path = join(folder, file);
    try {
      mkdirSync(dirname(path), { recursive: true });
      if (lstatSync(path, { throwIfNoEntry: false })) return;
      make(path);
      created.push(file);
    } catch (error) {
      throw new InputError(`can't write ${path} (${(error as NodeJS.ErrnoException).code}); choose another folder`);
    }
  };
  const write = (file: string, text: string): void => create(file, (path) => writeFileSync(path, text, { flag: 'wx' }));

  write(spider, source);
  if (!created.length) throw new InputError(`${spider} exists already; choose another name, or remove it`);
  if (!existsSync(join(folder, 'package.json'))) {
    for (const [file, text] of Object.entries(projectFiles(name))) write(file, text);
    // The link that npm would make, so that the editor has its types and the test runs before any install.
    create(LINK, (path) => symlinkSync(ownPackage.folder, path, 'junction'));
  }
  return { spider, created };
}
