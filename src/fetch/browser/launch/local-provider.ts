import { readFile } from 'node:fs/promises';
import type { Logger } from 'pino';
import type { BrowserHandle, BrowserProvider } from './browser-provider.js';
import { launch } from './launch.js';

/** Starts Chromium on this machine. */
export class LocalBrowserProvider implements BrowserProvider {
  constructor(
    /** Chromium's executable, when it is not to be searched for. */
    private readonly browserPath: string | undefined,
    private readonly log: Logger,
  ) {}

  async open(flags: string[]): Promise<BrowserHandle> {
    const browser = await launch(this.browserPath, this.log, flags);
    const session = await browser.newBrowserCDPSession();
    const processes = async (): Promise<{ id: number; type: string }[]> =>
      (await session.send('SystemInfo.getProcessInfo')).processInfo;
    const pid = (await processes()).find(({ type }) => type === 'browser')?.id;
    return {
      browser,
      measureMemory: async () => privateMemoryOf((await processes()).map(({ id }) => id)),
      kill() {
        try {
          if (pid) process.kill(pid, 'SIGKILL');
        } catch {
          // It has just exited by itself.
        }
      },
    };
  }
}

/** What the processes share, such as their code, is left out. Linux only. */
async function privateMemoryOf(pids: number[]): Promise<number> {
  // A process may have ended since it was listed.
  const statuses = await Promise.all(pids.map((pid) => readFile(`/proc/${pid}/status`, 'utf8').catch(() => '')));
  return statuses.reduce((sum, status) => sum + 1024 * Number(/^RssAnon:\s*(\d+)/m.exec(status)?.[1] ?? 0), 0);
}
