import type { Logger } from 'pino';
import type { ChainContext } from '../fetch/chain.js';
import type { PageNote, Status } from '../frontier/frontier.js';
import type { ResolvedRoute } from '../spider/spider.js';
import { readMessage } from '../util/errors.js';
import type { Attempt } from './attempt.js';
import type { HandledPage, PageResult } from './page/handled-page.js';
import type { SourcePage } from './page/source.js';

interface EndedPage {
  attempt: Attempt;
  route: ResolvedRoute;
  /** What the frontier will remember of the page. Its `id` is the same in every run. An observer may add to it. */
  note: PageNote;
}

export interface DonePage extends EndedPage {
  /** Its `handled` is taken away once every observer has been called, so take what you need before you wait. */
  result: PageResult;
  /** The page was fetched a second time to add to what it gave, so this is only a part of its output. */
  isAddition: boolean;
  /** In a reparse: the earlier run that fetched it. */
  fetchedIn?: number;
}

export interface FailedPage extends EndedPage {
  /** The page that the handler threw on, if that was the failure. */
  handled?: HandledPage;
}

/** What happens to a task's pages and runs, with the argument of each. */
export interface Events {
  /** A response is about to go to its handler. Auto mode may do this several times for one page. */
  pageFetched: { handled: HandledPage; page: SourcePage; context: ChainContext };
  /** Its handler has ended, and a tab still shows the page. */
  pageHandled: { result: PageResult; context: ChainContext };
  /** A page's result is about to be committed. */
  pageDone: DonePage;
  /** The same for a page that has failed, and has no retry left. */
  pageFailed: FailedPage;
  /** A run is ending for this reason. One process hears of it, perhaps twice. See `Extension.observesRunEnd`. */
  runEnded: string;
  /** The task has paused itself. */
  paused: { run: number; reason: string };
  /** A worker's process reads the status about once a second while pages are in flight, and `run` five times. */
  statusRead: Status;
  /** `run` is about to exit. What is left undone is lost, unless the task `isKept` in a state folder. */
  exiting: { status: Status; signal: AbortSignal; isKept: boolean };
}

/** A promise that one returns is awaited. */
type Listeners = { [Name in keyof Events]?: (event: Events[Name]) => unknown };

export interface Observer extends Listeners {
  /** It only advises, so what it throws is logged. What any other throws in a page's event fails the attempt. */
  advises?: true;
}

/** A task's observers. They are called together, so none may depend on another. */
export class Observers {
  readonly #all: Observer[] = [];

  constructor(private readonly log: Logger) {}

  add(observers: Observer[] = []): void {
    this.#all.push(...observers);
  }

  /** Gives a promise only if an observer does, which most pages then need not wait for. */
  notify<Name extends keyof Events>(name: Name, event: Events[Name]): Promise<unknown> | undefined {
    const waits: Promise<unknown>[] = [];
    for (const observer of this.#all) {
      const listener: Listeners[Name] = observer[name];
      if (!listener) continue;
      const fail = (error: unknown): void => {
        if (!observer.advises) throw error;
        this.log.warn(`an observer of ${name} failed, which changes no result: ${readMessage(error)}`);
      };
      try {
        const wait = listener.call(observer, event);
        if (wait instanceof Promise) waits.push(wait.catch(fail));
      } catch (error) {
        waits.push(Promise.reject(error).catch(fail));
      }
    }
    return waits.length ? Promise.all(waits) : undefined;
  }
}
