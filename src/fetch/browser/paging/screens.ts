import type { Response } from '../../../spider/response.js';
import type { Pagination } from '../../../spider/settings.js';
import type { FetchContext } from '../../fetch-context.js';
import { takePermit } from '../../permit.js';
import type { Capture, Exchange } from '../page/capture.js';
import type { Reader } from '../page/reader.js';
import type { Tab } from '../tab.js';
import { Columns } from './columns.js';
import { suggestNext } from './hints.js';
import { measureTops, type ScreenState } from './in-page.js';
import { type Pager, pagerFor } from './pagers.js';
import { drawnQuietMs, lastQuietMs, quietMsAfterMove } from './quiet-times.js';
import { ScreenCalls } from './screen-calls.js';
import { awaitScreen, type ScreenWait } from './screen-wait.js';

/** A list whose moves have taken this many times `timeoutMs` is taken for endless. */
const MAX_TIMEOUTS = 20;

/** Whether the page shows the screen that is wanted. If that is its last chance, it is worth waiting for. */
export type IsBack = (isLastChance: boolean) => Promise<boolean>;

/** Takes a route that has `paginate` from screen to screen, in the tab that loaded the first. */
export class Screens {
  count = 1;
  /** Why there was no further screen. */
  ending: string | undefined;
  readonly #calls: ScreenCalls;
  readonly #pager: Pager;
  readonly #columns: Columns;
  /** The hashes of the screens so far, so that a list which starts again at its end is read once. */
  readonly #seen = new Set<number>();
  /** What the handler last got. */
  #shown!: ScreenState;
  #rows: string | null;
  /** Whether `#rows` has been seen to change with the screen. */
  #rowsChange = false;
  /** Whether the last move brought other rows. */
  #gaveRows = true;
  /** Whether the last screen came with no move. */
  #cameLate = false;
  #hasClicked = false;
  #actions = 0;
  /** How long the moves have taken, without the waits for a turn at the host. */
  #movingMs = 0;

  constructor(
    private readonly tab: Tab,
    private readonly context: FetchContext,
    private readonly released: AbortSignal,
    private readonly reader: Reader,
    private readonly capture: Capture | undefined,
    private readonly settings: Pagination,
  ) {
    this.#calls = new ScreenCalls(tab, context.route.acceptStatuses);
    this.#pager = pagerFor(tab, settings);
    this.#columns = new Columns(tab, () => this.#awaitDrawn());
    this.#rows = context.route.waitFor ?? null;
  }

  /** Whether this screen is another view of the rows before, and not what a click has brought. */
  get isSameList(): boolean {
    return !this.#pager.changesRows || this.#cameLate;
  }

  /** The first screen, once it is drawn whole. */
  async first(): ReturnType<Reader['when']> {
    const { interact, waitFor = null } = this.context.route;
    this.context.attempt.awaiting = 'the first screen of paginate';
    const wait = { isFirst: true, hasNewRows: () => true, quietMs: drawnQuietMs };
    this.#shown = await this.#await(wait);
    if (!this.#shown.rowCount) await this.#useWholePage();
    this.#seen.add(this.#shown.page);
    const open = this.#calls.awaited(true);
    if (open) this.context.attempt.log.warn(`paginate: the first screen was read while ${open} was still open`);
    this.#calls.giveUpOpen();
    this.#actions = this.tab.actions?.count ?? 0;
    this.#calls.begin();
    return this.#read(interact ? null : waitFor);
  }

  /** With no `waitFor`, the rows are what the handler has selected on the first screen. */
  async useRows(selectors: string[]): Promise<void> {
    if (this.context.route.waitFor !== undefined || !selectors.length || !this.#seen.size) return;
    this.#rows = selectors.join(', ');
    await this.#awaitDrawn();
    if (!this.#shown.rowCount) await this.#useWholePage();
    this.#seen.add(this.#shown.page);
  }

  /** How far down the list each match of `selector` is. */
  locate(selector: string): Promise<number[]> {
    return this.tab.call(measureTops, selector);
  }

  /** Moves on from a list that has been loaded again, until it is back at this screen. */
  async returnTo(isBack: IsBack): Promise<boolean> {
    await this.#awaitDrawn();
    for (let screen = 1; !(await isBack(screen === this.count)); screen++) {
      if (screen === this.count) return false;
      if (!(await this.#pager.obstacle())) await this.#inTurn(() => this.#step(false));
    }
    this.capture?.restart();
    return true;
  }

  /** The next screen once it is drawn whole, with its calls. It throws if the list may not have ended. */
  async next(): Promise<{ response: Response; exchanges?: Exchange[] } | undefined> {
    const { attempt, route } = this.context;
    // An error page or a download has no screens.
    if (!this.#seen.size || this.released.aborted) return undefined;
    attempt.awaiting = `screen ${this.count + 1} of paginate`;
    attempt.renewTimeout(route.timeoutMs);
    this.ending = await this.#advance();
    if (this.ending !== undefined) return void attempt.log.debug(`paginate: ${this.count} screens; ${this.ending}`);
    this.count++;
    this.#seen.add(this.#shown.page);
    const reading = await this.#read(route.waitFor ?? null);
    const exchanges = await this.capture?.answered();
    this.capture?.restart();
    this.#actions = this.tab.actions?.count ?? 0;
    return reading && { response: reading.response, exchanges };
  }

  #read(waitFor: string | null): ReturnType<Reader['when']> {
    return this.#columns.readWhole(() => this.reader.when(waitFor));
  }

  /** Gives the reason if there is no further screen. */
  async #advance(): Promise<string | undefined> {
    // Each later screen's calls count from when the one before was read.
    if (this.count === 1) this.capture?.restart();
    // What the handler did to the rows must not pass for a new screen.
    if (this.#actions !== (this.tab.actions?.count ?? 0)) await this.#awaitDrawn();
    if (await this.#pager.obstacle()) {
      // A button is also disabled while rows load, and a feed grows once it has been scrolled to its end.
      const state = await this.#await({
        hasNewRows: () => this.#gaveRows,
        quietMs: (now) => lastQuietMs(now, this.#pager.changesRows),
      });
      // Rows that show a countdown change for ever.
      const isLate = state.rows !== this.#shown.rows && (!this.#cameLate || state.rowCount > this.#shown.rowCount);
      this.#requireCalls(this.#gaveRows, true);
      const obstacle = await this.#pager.obstacle();
      if (isLate && (obstacle || this.#pager.changesRows)) {
        this.#shown = state;
        this.#cameLate = true;
        return this.#limit();
      }
      if (obstacle && !this.#hasClicked) await this.#checkNext();
      if (obstacle) return obstacle;
    }
    return this.#limit() ?? this.#inTurn(() => this.#move());
  }

  /** A screen asks as much of the site as a page does, so it waits for its turn like one. */
  async #inTurn<Result>(move: () => Promise<Result>): Promise<Result> {
    const { release } = await takePermit(new URL(this.tab.page.url()).host, this.context);
    return move().finally(() => release());
  }

  /** Clicks or scrolls, and waits for what that brings. */
  async #step(isSecondTry: boolean): Promise<void> {
    const { attempt, route } = this.context;
    const { rows } = this.#shown;
    attempt.renewTimeout(route.timeoutMs);
    this.#calls.begin();
    // Timers that run already are from now on taken for clocks, and are not awaited.
    await this.tab.work.withTracker((activity) => activity.begin(false));
    await this.#pager.move(Math.min(10_000, route.timeoutMs / 2));
    const move = { before: this.#shown, changesRows: this.#pager.changesRows };
    this.#shown = await this.#await({
      hasNewRows: (now) => now.rows !== rows,
      quietMs: (now) =>
        quietMsAfterMove(now, { ...move, isSecondTry, hasFailed: !!this.#calls.failure(now.rows !== rows, false) }),
    });
  }

  /** `isSecondTry`: the last click changed the page, but not its rows. */
  async #move(isSecondTry = false): Promise<string | undefined> {
    const [before, start] = [this.#shown, Date.now()];
    this.#requireCalls(this.#gaveRows, false);
    await this.#step(isSecondTry);
    this.#movingMs += Date.now() - start;
    const state = this.#shown;
    const hasNewRows = state.rows !== before.rows;
    this.#cameLate = false;
    this.#gaveRows = hasNewRows && state.rowCount > 0;
    this.#requireCalls(this.#gaveRows, false);
    if (!this.#pager.changesRows) return undefined;
    this.#hasClicked = true;
    if (hasNewRows) {
      this.#rowsChange = true;
      return this.#seen.has(state.page) ? 'it came back to an earlier screen' : undefined;
    }
    const hasChanged = state.page !== before.page && state.changes !== before.changes;
    if (!hasChanged && !isSecondTry) return 'a click changed nothing';
    if (!this.#rowsChange) return void (await this.#useWholePage());
    const ending = `a click changed the page, but not what "${this.#rows}" matches`;
    if (await this.#pager.obstacle()) return ending;
    // A pager that counts on over the same rows has passed the list's end. One that has stalled stands still.
    if (hasChanged && isSecondTry) return 'it only repeats its last screen';
    if (hasChanged && state.spinners <= before.spinners) return this.#move(true);
    this.#reportStall(ending);
    return ending;
  }

  /** A list of one screen may rightly have no button, but the selector may also be misspelt. */
  async #checkNext(): Promise<void> {
    const { attempt, route, task } = this.context;
    const { next } = this.settings;
    if (next === undefined || (await this.tab.page.locator(next).count())) return;
    const button = await suggestNext(this.tab, this.#rows === null ? undefined : [this.#rows]);
    if (button) return this.#reportStall(`"${next}" matches nothing, but "${button.label}" is there (${button.line})`);
    const message = `paginate: "${next}" matches nothing, so the list was read as one screen; if it has more, correct the selector`;
    task.warnOnce.warn(attempt.log, `paginate.next ${route.name}`, message);
  }

  #reportStall(cause: string): void {
    const { attempt } = this.context;
    this.#warn('paginate/stalled', `${cause}, so the list may be incomplete`);
    attempt.note('stalledLists', attempt.info.url, cause);
  }

  /** `waitFor` names something other than the rows. */
  async #useWholePage(): Promise<void> {
    this.#rows = null;
    this.#shown = await this.#await({ isFirst: this.#seen.size === 0, hasNewRows: () => true, quietMs: () => 0 });
  }

  #limit(): string | undefined {
    const { maxScreens } = this.settings;
    const { attempt, route } = this.context;
    if (maxScreens ? this.count < maxScreens : this.#movingMs < MAX_TIMEOUTS * route.timeoutMs) return undefined;
    const ending = maxScreens
      ? `it stopped at maxScreens (${maxScreens})`
      : `it stopped after ${this.count} screens and ${MAX_TIMEOUTS} times timeoutMs`;
    const fix = `${maxScreens ? 'raise' : 'set'} maxScreens to read the rest`;
    this.#warn('paginate/max_screens_reached', `${ending}, and the list goes on; ${fix}`);
    if (!maxScreens) attempt.note('maxScreens');
    return ending;
  }

  #warn(stat: string, message: string): void {
    this.context.attempt.count(stat);
    this.context.attempt.log.warn(`paginate: ${message}`);
  }

  #requireCalls(hasNewRows: boolean, isLast: boolean): void {
    const failure = this.#calls.failure(hasNewRows, isLast);
    if (!failure) return;
    throw new Error(
      `paginate: after screen ${this.count}, ${failure}; if the list does not need it, add it to block.urls or its status to acceptStatuses`,
    );
  }

  async #awaitDrawn(): Promise<void> {
    this.#shown = await this.#await({ hasNewRows: () => true, quietMs: drawnQuietMs });
  }

  #await(wait: Omit<ScreenWait, 'rows' | 'deadline'>): Promise<ScreenState> {
    return awaitScreen(this.tab, this.#calls, { ...wait, rows: this.#rows, deadline: this.context.attempt.deadline });
  }
}
