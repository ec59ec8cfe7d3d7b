import type { Command } from 'commander';
import type { GlobalFlags } from '../flags.js';
import type { Named } from '../project/names.js';
import { findSpider, listSpiders, shownPath, spidersFolder } from '../project/spiders.js';
import { print, printJson, say, table } from '../terminal.js';
import { type SubmitFlags, submitFile, withSubmitOptions } from './submit.js';

export function defineCrawl(crawl: Command): void {
  crawl.argument('[name]', "the spider's name, or its file's");
  withSubmitOptions(crawl).action(async (name: string | undefined) => {
    const { param = {}, json } = crawl.optsWithGlobals<GlobalFlags & SubmitFlags>();
    const folder = spidersFolder(process.cwd());
    if (name !== undefined) return submitFile(crawl, await findSpider(folder, name, param));
    const spiders = await listSpiders(folder, param);
    return json ? printJson(spiders) : show(folder, spiders);
  });
}

async function show(folder: string, spiders: Named[]): Promise<void> {
  if (!spiders.length) return say(`there is no spider in ${folder}; write one with "crawl-cluster new NAME"`);
  await print(table([['SPIDER', 'FILE'], ...spiders.map(({ name = '?', file }) => [name, shownPath(file)])]));
  for (const { file, error } of spiders) if (error) say(`${shownPath(file)} did not load: ${error}`);
}
