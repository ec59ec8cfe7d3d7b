import type { TaskReport } from '../engine/reports/report.js';
import { redacted } from '../util/redaction.js';

/** A run of `crawl` failed, or lacks pages or items. It is thrown after all the items that the run did give. */
export class RunFailed extends Error {
  override readonly name: string = 'RunFailed';
  readonly #report: TaskReport;

  constructor(report: TaskReport) {
    const { name, state, reason, causes } = report;
    const outcome = { finished: 'is incomplete', paused: 'is paused' }[state as string] ?? 'failed';
    const why = [reason, ...causes.map(({ message }) => message)].filter(Boolean);
    super(redacted([`the run of "${name}" ${outcome}`, why.join('\n')].filter(Boolean).join(': ')));
    this.#report = report;
  }

  /** The run's counts, causes and stats. As a plain property it would bury the message wherever the error is printed. */
  get report(): TaskReport {
    return this.#report;
  }
}
