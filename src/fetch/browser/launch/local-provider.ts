import type { Logger } from 'pino';
import type { CDPSession } from 'playwright';
import type { BrowserHandle, BrowserProvider } from './browser-provider.js';
import { launch } from './launch.js';
import { ProcessWatch } from './process-watch.js';

/** Starts Chromium on this machine. */
export class LocalBrowserProvider implements BrowserProvider {
  constructor(
    /** Chromium's executable, when it is not to be searched for. */
    private readonly browserPath: string | undefined,
    private readonly log: Logger,
  ) {}

  async open(flags: string[]): Promise<BrowserHandle> {
    const { browser, kill } = await launch(this.browserPath, this.log, flags);
    let session: Promise<CDPSession> | undefined;
    const processes = new ProcessWatch(async () => {
      session ??= browser.newBrowserCDPSession();
      return (await (await session).send('SystemInfo.getProcessInfo')).processInfo;
    });
    browser.on('disconnected', () => processes.stop());
    return { browser, kill, processes };
  }
}
