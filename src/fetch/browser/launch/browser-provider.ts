import type { Browser } from 'playwright';
import type { ProcessWatch } from './process-watch.js';

/** Where a worker's browsers come from. The pool knows nothing of their processes but what this tells it. */
export interface BrowserProvider {
  /** `flags` are Chromium's, for the resources to block. It rejects with a NoBrowser. */
  open(flags: string[]): Promise<BrowserHandle>;
  /** Its browsers are all alike, so one serves routes that block different things. */
  readonly ignoresFlags?: boolean;
}

export interface BrowserHandle {
  browser: Browser;
  /** Absent for a browser on another machine. */
  processes?: ProcessWatch;
  /** Ends a browser that no longer answers, or the connection to it. */
  kill(): void;
  /** Absent for a browser on this machine. */
  remote?: {
    /** Its endpoint, with no token. */
    label: string;
    /** Nothing if the browser can't connect to this process. */
    relayAddress(): Promise<RelayAddress | undefined>;
  };
}

/** Where a relay listens for a browser on another machine. */
export interface RelayAddress {
  host: string;
  /** The browser's own address. Nobody else may connect. */
  client: string;
}
