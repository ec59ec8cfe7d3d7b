import type { Browser } from 'playwright';

/** Where a worker's browsers come from. The pool knows nothing of their processes but what this tells it. */
export interface BrowserProvider {
  /** `flags` are Chromium's, for the resources to block. It rejects with a NoBrowser. */
  open(flags: string[]): Promise<BrowserHandle>;
}

export interface BrowserHandle {
  browser: Browser;
  /** The private memory of its processes, in bytes, or 0 if that can't be known. */
  measureMemory(): Promise<number>;
  /** Ends a browser that no longer answers. */
  kill(): void;
}
