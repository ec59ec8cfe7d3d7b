import type { TaskReport } from '../engine/reports/report.js';

export const EXIT_CODE = { complete: 0, failed: 1, incomplete: 3 } as const;

/** A command that waits for several runs ends as the worst of them does. */
export function setExitCode(code: number): void {
  if (code !== EXIT_CODE.complete && process.exitCode !== EXIT_CODE.failed) process.exitCode = code;
}

/** How a command that has waited for a run ends. */
export function exitCodeFor({ state, complete, sinks }: TaskReport): number {
  const isCutShort = complete === undefined || sinks.some(({ backlog }) => backlog > 0);
  if (isCutShort || state === 'failed' || state === 'cancelled') return EXIT_CODE.failed;
  return complete ? EXIT_CODE.complete : EXIT_CODE.incomplete;
}
