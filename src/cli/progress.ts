import type { TaskReport } from '../engine/reports/report.js';
import { describeCounts } from '../frontier/outcome.js';
import { exitCodeFor, setExitCode } from './exit-code.js';
import { describeState, listFindings, listTraffic } from './findings.js';
import { say, showStatus } from './terminal.js';

const LINE_EVERY_MS = 5000;

/** Shows how a run is going: live on a terminal, and as a plain line now and then elsewhere. */
export class Progress {
  #lineAt = Date.now() + LINE_EVERY_MS;
  #notice: string | undefined;

  constructor(private readonly live = Boolean(process.stderr.isTTY)) {}

  /** A `notice` says why nothing is happening, and is shown once. */
  update(report: TaskReport, given?: string): void {
    const { state, run, queued, inFlight, sinks } = report;
    const stuck = sinks.find(({ error }) => error);
    const notice = given ?? (stuck && `items are waiting for sink "${stuck.name}": ${stuck.error}`);
    // Redis's share of its memory flickers, which is no news.
    const gist = notice?.replace(/\d+%|[\d.]+ [kMG]B/g, '');
    if (notice && gist !== this.#notice) say(notice);
    this.#notice = gist;
    const line = `${state}: ${describeCounts(report)}, ${queued} queued, ${inFlight} in flight (run ${run})`;
    if (this.live) showStatus(line);
    else if (Date.now() >= this.#lineAt && !notice) {
      this.#lineAt = Date.now() + LINE_EVERY_MS;
      say(line);
    }
  }

  /** Says how the run ended, and sets the exit code by it. */
  finish(report: TaskReport, advice?: string, heldAdvice?: string): void {
    const { name, state, run, cutOff, sinks, stats, reparse } = report;
    showStatus('');
    const took =
      stats.elapsed_time_seconds === undefined ? '' : ` in ${Number(stats.elapsed_time_seconds).toFixed(1)} s`;
    const outcome = state === 'running' ? 'interrupted' : describeState(report);
    const left = reparse ? 'new pages left for the next run' : 'cut off by a limit';
    const limited = cutOff && state === 'finished' ? `, ${cutOff} ${left}` : '';
    say(`${name}: run ${run} ${outcome}${took}: ${describeCounts(report)}${limited}${advice ? `; ${advice}` : ''}`);
    for (const line of listFindings(report)) say(line);
    if (heldAdvice) say(heldAdvice);
    for (const sink of sinks.filter(({ backlog }) => backlog > 0))
      say(`${sink.backlog} items have not reached sink "${sink.name}"`);
    for (const line of listTraffic(report)) say(line);
    setExitCode(exitCodeFor(report));
  }
}
