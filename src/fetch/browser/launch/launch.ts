import { createRequire } from 'node:module';
import type { Logger } from 'pino';
import type { BrowserType } from 'playwright';
import { readMessage } from '../../../util/errors.js';
import { NoBrowser } from '../../errors.js';
import { DEFAULT_USER_AGENT } from '../../network/client-hints.js';
import { BrowserProcess } from './browser-process.js';
import type { BrowserHandle } from './browser-provider.js';
import { findBrowser, INSTALL_HINT } from './executable.js';

// A second --disable-features replaces Playwright's, so this one repeats its list. A test keeps the two in step.
const PLAYWRIGHT_DISABLES = `AvoidUnnecessaryBeforeUnloadCheckSync DestroyProfileOnBrowserClose HttpsUpgrades
  HttpsFirstBalancedModeAutoEnable LensOverlay MediaRouter PaintHolding SuppressFullscreenFromUnfocusedView
  ThirdPartyStoragePartitioning AvoidCorsURLLoaderRestartOnRedirect TcpPortRandomizationWin OptimizationHints
  NetworkTimeServiceQuerying AimEnabled PreconnectToSearch msForceBrowserSignIn
  msEdgeUpdateLaunchServicesPreferredVersion`.split(/\s+/);

const V8_FLAGS = [
  // Optimised code dies with its document, so only the hottest functions repay it.
  '--invocation-count-for-maglev=20000',
  '--invocation-count-for-turbofan=40000',
  // The other cores have their own tabs.
  '--single-threaded-gc',
  // Left to grow, the young generation of a booted app takes 40 MB more.
  '--max-semi-space-size=4',
];

const FLAGS = [
  // RenderDocument builds a new frame for each navigation, which costs a reused tab a fifth of its speed.
  `--disable-features=${[...PLAYWRIGHT_DISABLES, 'RenderDocument'].join(',')}`,
  // The first two are Playwright's. The network service, as a process of its own, costs a hop for every request.
  '--enable-features=CDPScreenshotNewSurface,SkipListAccountsWithoutGaiaCookies,NetworkServiceInProcess2',
  `--js-flags=${V8_FLAGS.join(' ')}`,
  '--disable-gpu',
  '--disable-background-networking',
  '--disable-quic',
  // WebRTC's UDP would go round a proxy and the guard. The headless shell reads one flag, a full browser the other.
  '--force-webrtc-ip-handling-policy=disable_non_proxied_udp',
  '--webrtc-ip-handling-policy=disable_non_proxied_udp',
  // For what a tab's own user agent does not reach, such as a shared worker.
  `--user-agent=${DEFAULT_USER_AGENT}`,
];

/** What Playwright and Chromium write when the kernel or the container denies what the sandbox needs. */
const SANDBOX_FAILURE =
  /sandboxing failed|No usable sandbox|SUID sandbox helper|move to new namespace|FATAL:.*(sandbox\/linux|credentials\.cc|zygote_host)/;
/** What Playwright writes when the process ends before it has answered. */
const ENDED_EARLY = /browser has been closed/;

type Launched = Pick<BrowserHandle, 'browser' | 'kill'>;

export function loadChromium(): BrowserType {
  // An import would first scan megabytes of source for its exports.
  return createRequire(import.meta.url)('playwright').chromium;
}

export async function launch(setting: string | undefined, log: Logger, flags: string[]): Promise<Launched> {
  const chromium = loadChromium();
  const executablePath = findBrowser(setting, chromium.executablePath());
  // With no sandbox to keep it in, the GPU process is only another hop for every frame.
  const startOnce = async (chromiumSandbox: boolean): Promise<Launched> => {
    const started = new BrowserProcess();
    const browser = await started.launch(chromium, {
      executablePath,
      // Signals are ours to handle: a worker first finishes its pages.
      handleSIGINT: false,
      handleSIGTERM: false,
      handleSIGHUP: false,
      chromiumSandbox,
      args: [...FLAGS, ...flags, ...(chromiumSandbox ? [] : ['--in-process-gpu'])],
    });
    return { browser, kill: () => started.kill() };
  };
  // One crash does not show that there is no browser, and that verdict ends a `run`.
  const start = (chromiumSandbox: boolean): Promise<Launched> =>
    startOnce(chromiumSandbox).catch((error) => {
      if (!ENDED_EARLY.test(String(error)) || SANDBOX_FAILURE.test(String(error))) throw error;
      return startOnce(chromiumSandbox);
    });
  try {
    if (process.getuid?.() === 0) return await start(false);
    return await start(true).catch(async (error) => {
      if (!SANDBOX_FAILURE.test(String(error))) throw error;
      const launched = await start(false);
      log.warn("Chromium's sandbox can't run on this machine, so pages are rendered without it");
      return launched;
    });
  } catch (error) {
    throw new NoBrowser(`${executablePath ?? 'the browser'} did not start (${readMessage(error)}); ${INSTALL_HINT}`);
  }
}
