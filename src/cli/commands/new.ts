import type { Command } from 'commander';
import { PageLoader } from '../../devtools/explore/loader.js';
import { type Draft, draftSpider } from '../../devtools/new/draft.js';
import { readExamples } from '../../devtools/new/examples.js';
import { freeSpiderPath, type Scaffold, scaffold } from '../../devtools/new/scaffold.js';
import type { Trial } from '../../devtools/new/trial.js';
import * as api from '../../index.js';
import { crawlableUrl } from '../../spider/request.js';
import { redacted } from '../../util/redaction.js';
import { type BrowserFlags, type GlobalFlags, withBrowserOptions } from '../flags.js';
import { createLog } from '../log.js';
import { previewTable } from '../preview-table.js';
import { print, printJson, showStatus, table } from '../terminal.js';
import { readTextFile } from '../text-file.js';

interface Flags extends GlobalFlags, BrowserFlags {
  examples?: string;
}

export function defineNew(command: Command): void {
  command
    .argument('<name>', "the spider's name")
    .argument('[url]', 'the page that it starts from')
    .option('--examples <file>', 'CSV or JSON: the url of a few pages, and the values to read from each');
  withBrowserOptions(command).action(async (name: string, url: string | undefined) => {
    const flags = command.optsWithGlobals<Flags>();
    const folder = process.cwd();
    // What can be refused is refused before the site is asked for anything.
    freeSpiderPath(folder, name);
    const start = url === undefined ? undefined : crawlableUrl(url);
    const file = flags.examples;
    const examples = file === undefined ? [] : readExamples(readTextFile(file), file, start?.href);

    const loader = new PageLoader({ ...flags, log: createLog(flags) });
    if (process.stderr.isTTY) showStatus('Reading the site…');
    const draft = await draftSpider({ name, start, examples }, loader, api).finally(() => {
      showStatus('');
      return loader.close();
    });
    const written = scaffold(folder, name, draft.source, draft.trials);
    const notes = draft.notes.map(redacted);
    if (flags.json)
      return printJson({ ...written, items: previewed(draft.trials).flatMap(({ items }) => items), notes });
    const parts = [createdText(written), previewText(draft.trials), notes.join('\n'), nextSteps(written, draft, start)];
    return print(parts.filter(Boolean).join('\n\n'));
  });
}

function createdText({ created }: Scaffold): string {
  const paths = new Set(created.map((file) => file.replace(/[^/]+\.html$/, '')));
  return [...paths].map((path) => `created ${path}`).join('\n');
}

/** Pages that it did not learn from are the better evidence. */
function previewed(trials: Trial[]): Trial[] {
  const withItems = trials.filter(({ items }) => items.length);
  const others = withItems.filter(({ isExample }) => !isExample);
  return others.length ? others : withItems;
}

function previewText(trials: Trial[]): string {
  const shown = previewed(trials);
  if (!shown.length) return '';
  const areOthers = trials.some(({ isExample }) => isExample) && !shown[0]?.isExample;
  return `What it reads${areOthers ? ' on other pages' : ''}:\n${previewTable(shown.flatMap(({ items }) => items)).replace(/^/gm, '  ')}`;
}

function nextSteps({ spider, test, created }: Scaffold, { trials }: Draft, start: URL | undefined): string {
  const page = previewed(trials)[0]?.url ?? start?.href;
  const run = page || trials.length ? spider : `${spider} -p start=URL`;
  const isNewProject = created.includes('package.json');
  const steps = [
    [`crawl-cluster run ${run} -o items.csv`, 'crawl here, with no Redis'],
    [`crawl-cluster submit ${run}`, 'crawl on the workers'],
    [`crawl-cluster inspect ${spider} ${page ? shellWord(redacted(page)) : 'URL'}`, 'see what one page gives'],
    ...(test ? [[isNewProject ? 'npm test' : `node --test ${test}`, 'run its test, with no network']] : []),
    ...(isNewProject ? [['npm install && npm run check', 'check its types']] : []),
  ];
  return `Next:\n${table(steps.map(([line, purpose]) => [`  ${line}`, `# ${purpose}`]))}`;
}

/** The steps are there to be pasted, and a URL may hold what a shell would act on. */
function shellWord(text: string): string {
  return /^[\w%+,./:=@-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}
