import type { DonePage, FailedPage, Observer } from '../../engine/observers.js';
import type { PageResult } from '../../engine/page/handled-page.js';
import { addToTally, tallyName } from '../../engine/tally.js';
import type { Task } from '../../engine/task.js';
import { readMessage } from '../../util/errors.js';
import { ExampleCollector } from './examples.js';
import { readExpectations } from './expectations.js';
import { readFacts } from './page-facts.js';
import { RouteCounter } from './route-counter.js';
import { Suspects, suspectGroup } from './suspects.js';

/** One route in one run. */
interface RouteWatch {
  run: number;
  counter: RouteCounter;
  examples: ExampleCollector;
  suspects: Suspects;
}

/** Looks at each page of a task in this process. It counts what the page gave, and holds back what is suspect. */
export class PageReview implements Observer {
  readonly #routes = new Map<string, RouteWatch | Promise<RouteWatch>>();

  constructor(private readonly task: Task) {}

  /** Returns a promise only for a route's first pages, and the few that serve as examples. */
  pageDone(page: DonePage): Promise<void> | undefined {
    if (page.isAddition) return undefined;
    const watch = this.#watch(page.route.name, page.attempt.lease.run);
    if (!(watch instanceof Promise)) return this.#review(watch, page, page.result);
    const result = { ...page.result };
    return watch.then((opened) => this.#review(opened, page, result));
  }

  pageFailed({ attempt, route, note }: FailedPage): void {
    addToTally(attempt, tallyName(route.name, 'failed'));
    if (!note.gone) return;
    addToTally(attempt, tallyName(route.name, 'gone'));
    if (attempt.stored.referer && !route.list && !route.revisitAfter)
      addToTally(attempt, tallyName(route.name, 'dead'));
    // Only the end of the run shows whether pages have left, or the site is down.
    if (this.task.spider.settings.changes) note.heldIn = suspectGroup(attempt.lease.run);
  }

  #review(watch: RouteWatch, page: DonePage, result: PageResult): Promise<void> | undefined {
    const { attempt, route, note } = page;
    const facts = readFacts(result);
    watch.counter.count(attempt, facts);
    const suspects = watch.suspects.find(attempt, facts, result.handled);
    if (suspects) {
      note.heldIn ??= suspectGroup(watch.run, route.name);
      if (this.task.spider.settings.checks?.hold !== false) for (const item of suspects) item.heldIn ??= note.heldIn;
    }
    if (!watch.examples.mayWant(note.id)) return undefined;
    return watch.examples.compare(note.id, { ...result }).then(
      (counts) => {
        for (const [metric, ...subjects] of counts) addToTally(attempt, tallyName(route.name, metric, ...subjects));
      },
      (error) =>
        attempt.log.warn(`the page was not kept as an example, which changes no result: ${readMessage(error)}`),
    );
  }

  #watch(route: string, run: number): RouteWatch | Promise<RouteWatch> {
    const known = this.#routes.get(route);
    if (known instanceof Promise) return known.then(() => this.#watch(route, run));
    if (known?.run === run) return known;
    const opening = this.#open(route, run).finally(() => this.#routes.delete(route));
    const opened = opening.then((watch) => {
      this.#routes.set(route, watch);
      return watch;
    });
    this.#routes.set(route, opened);
    return opened;
  }

  async #open(route: string, run: number): Promise<RouteWatch> {
    const { kv, spider } = this.task;
    const expectations = await readExpectations(kv, route, run);
    return {
      run,
      counter: new RouteCounter(route, Object.keys(spider.settings.checks?.filled ?? {})),
      examples: new ExampleCollector(kv, route, run, expectations.examples),
      suspects: new Suspects(spider.route(route), expectations),
    };
  }
}
