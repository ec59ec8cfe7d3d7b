import type { Logger } from 'pino';
import type { Browser } from 'playwright';
import { readMessage } from '../../../util/errors.js';
import { BrowserUnreachable, NoBrowser } from '../../errors.js';
import type { BrowserHandle, BrowserProvider, RelayAddress } from './browser-provider.js';
import { Endpoint, type Protocol } from './endpoint.js';
import { loadChromium } from './launch.js';
import { probeRelay } from './relay-probe.js';

const CONNECT_MS = 15_000;
/** For this long after it failed, an endpoint is tried only after the others. */
const AVOID_MS = 30_000;
const UNREACHABLE = /ECONN|ENOTFOUND|EAI_AGAIN|EHOSTUNREACH|ENETUNREACH|ETIMEDOUT|Timeout \d+ms/;

interface Service {
  endpoint: Endpoint;
  /** The protocols that it may speak, the likelier first. */
  protocols: readonly Protocol[];
  connections: number;
  failedAt: number;
  /** Whether one of its browsers has reached a relay of this process. */
  connectsBack?: true;
}

/** Connects to browsers that run elsewhere: Playwright servers, or CDP addresses. It never signals a process. */
export class RemoteBrowserProvider implements BrowserProvider {
  readonly ignoresFlags = true;
  readonly #services: Service[];
  #hasConnected = false;

  constructor(
    urls: readonly string[],
    first: number,
    private readonly log: Logger,
  ) {
    const services = urls.map((text): Service => {
      const endpoint = new Endpoint(text);
      return { endpoint, protocols: endpoint.protocols, connections: 0, failedAt: 0 };
    });
    this.#services = [...services.splice(first % services.length), ...services];
  }

  /** Takes the endpoint with the fewest of this process's connections that answers. */
  async open(): Promise<BrowserHandle> {
    const avoided = ({ failedAt }: Service): number => Number(Date.now() - failedAt < AVOID_MS);
    const failures: string[] = [];
    for (const service of this.#services.toSorted((a, b) => avoided(a) - avoided(b) || a.connections - b.connections)) {
      service.connections++;
      try {
        const browser = await connect(service);
        this.#hasConnected = true;
        for (const failure of failures) this.log.warn(`${failure}, so ${service.endpoint.label} is used`);
        return createHandle(browser, service);
      } catch (error) {
        service.connections--;
        service.failedAt = Date.now();
        failures.push(`the browser at ${service.endpoint.label} can't be used (${readMessage(error)})`);
      }
    }
    const Failure = this.#hasConnected ? BrowserUnreachable : NoBrowser;
    throw new Failure(`${failures.join('; ')}; start it, or correct --browser-endpoint`);
  }
}

async function connect(service: Service): Promise<Browser> {
  const { endpoint, protocols } = service;
  const chromium = loadChromium();
  const causes = new Map<Protocol, string>();
  for (const protocol of protocols) {
    try {
      const [url, options] = [endpoint.url.href, { timeout: CONNECT_MS }];
      const browser = await (protocol === 'cdp'
        ? chromium.connectOverCDP(url, options)
        : chromium.connect(url, options));
      service.protocols = [protocol];
      return browser;
    } catch (error) {
      causes.set(protocol, endpoint.explain(error));
      if (UNREACHABLE.test(String(error))) break;
    }
  }
  const [first, second = first] = causes.values();
  if (first === second) throw new Error(first);
  const each = [...causes].map(([protocol, cause]) => `as ${protocol}+${endpoint.label}, ${cause}`);
  throw new Error(each.join('; '));
}

function createHandle(browser: Browser, service: Service): BrowserHandle {
  const close = browser.close.bind(browser);
  let isClosing = false;
  browser.close = () => {
    isClosing = true;
    return close();
  };
  browser.on('disconnected', () => {
    service.connections--;
    if (!isClosing) service.failedAt = Date.now();
  });
  let probing: Promise<RelayAddress | undefined> | undefined;
  const relayAddress = (): Promise<RelayAddress | undefined> => {
    probing ??= probe(browser, service);
    // Only a success is remembered, so that `resume` tries again.
    const forget = (): void => {
      probing = undefined;
    };
    probing.then((address) => address ?? forget(), forget);
    return probing;
  };
  const kill = (): void => {
    service.failedAt = Date.now();
    // This closes only our contexts and our connection.
    close().catch(() => {});
  };
  return { browser, kill, remote: { label: service.endpoint.label, relayAddress } };
}

/** A service that has connected back before is only busy or failing if it does not now. */
async function probe(browser: Browser, service: Service): Promise<RelayAddress | undefined> {
  const { endpoint } = service;
  const trouble = (cause: string): BrowserUnreachable =>
    new BrowserUnreachable(`the browser at ${endpoint.label} did not connect back to this machine (${cause})`);
  const address = await probeRelay(browser, endpoint.url.hostname).catch((error) => {
    throw trouble(endpoint.explain(error));
  });
  if (!address && service.connectsBack) throw trouble('it has before');
  if (address) service.connectsBack = true;
  return address;
}
