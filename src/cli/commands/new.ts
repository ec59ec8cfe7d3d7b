import type { Command } from 'commander';
import { scaffold } from '../../devtools/new/scaffold.js';
import { redacted } from '../../util/redaction.js';
import type { GlobalFlags } from '../flags.js';
import { print, printJson, table } from '../terminal.js';

export function defineNew(command: Command): void {
  command.argument('<name>', "the spider's name").argument('[url]', 'the page that it starts from');
  command.action(async (name: string, url: string | undefined) => {
    const { spider, created } = scaffold(process.cwd(), name, url);
    if (command.optsWithGlobals<GlobalFlags>().json) return printJson({ spider, created });
    const page = url === undefined ? 'URL' : shellWord(redacted(new URL(url).href));
    const start = url === undefined ? ' -p start=URL' : '';
    const steps = [
      [`crawl-cluster inspect ${spider} ${page}`, 'see what one page gives'],
      [`crawl-cluster run ${spider}${start}`, 'crawl here, with no Redis'],
      [`crawl-cluster submit ${spider}${start}`, 'crawl on the workers'],
      ...(created.includes('package.json')
        ? [
            ['npm test', 'run its test, with no network'],
            ['npm install && npm run check', 'check its types'],
          ]
        : []),
    ];
    const next = table(steps.map(([line, purpose]) => [`  ${line}`, `# ${purpose}`]));
    return print([...created.map((file) => `created ${file}`), '', 'Next:', next].join('\n'));
  });
}

/** The steps are there to be pasted, and a URL may hold what a shell would act on. */
function shellWord(text: string): string {
  return /^[\w%+,./:=@-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}
