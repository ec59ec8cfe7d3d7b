import type { Tab } from '../tab.js';
import { createCellGatherer } from './columns-script.js';

/** Reads grids that draw only the columns in view. */
export class Columns {
  /** Whether the page has such a grid. Unknown until something has been scrolled sideways. */
  areVirtual: boolean | undefined;

  constructor(
    private readonly tab: Tab,
    private readonly awaitDrawn: () => Promise<unknown>,
  ) {}

  /** Calls `read` while each row holds all its cells, in the order of the columns. */
  async readWhole<Result>(read: () => Promise<Result>): Promise<Result> {
    if (this.areVirtual === false) return read();
    const gatherer = await this.tab.page.evaluateHandle(createCellGatherer);
    try {
      let moves = 0;
      for (; await gatherer.evaluate((it) => it.advance()); moves++) await this.awaitDrawn();
      if (moves) this.areVirtual = (await gatherer.evaluate((it) => it.fill())) || !!this.areVirtual;
      return await read();
    } finally {
      // The page may have gone, which is then the error to report.
      await gatherer.evaluate((it) => it.restore()).catch(() => {});
      await gatherer.dispose();
    }
  }
}
