import type { Command } from 'commander';
import { isSuccess } from '../../fetch/statuses.js';
import { scrape } from '../../library/scrape.js';
import { EXIT_CODE, setExitCode } from '../exit-code.js';
import { type BrowserFlags, type GlobalFlags, withBrowserOptions } from '../flags.js';
import { createLog } from '../log.js';
import { print, printJson, say } from '../terminal.js';

export function defineScrape(command: Command): void {
  withBrowserOptions(command.argument('<url>', 'the page')).action(async (url: string) => {
    const flags = command.optsWithGlobals<GlobalFlags & BrowserFlags>();
    const { browserPath, browserEndpoint } = flags;
    // A crawl's warnings are advice for a spider's author.
    const isUsual = command.getOptionValueSourceWithGlobals('logLevel') === 'default';
    const log = createLog(isUsual ? { ...flags, logLevel: 'error' } : flags);
    const page = await scrape(url, {}, { browserPath, browserEndpoint, log });
    await (flags.json ? printJson(page) : print(page.markdown));
    if (isSuccess(page.status)) return;
    say(`error: the site answered with status ${page.status}`);
    setExitCode(EXIT_CODE.failed);
  });
}
