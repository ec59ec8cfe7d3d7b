import type { Gap } from '../cluster/client/gaps.js';
import { EXIT_CODE, setExitCode } from './exit-code.js';
import { say } from './terminal.js';

/** Says why a list was only a part, and sets the exit code by it. */
export function reportGaps(gaps: Gap[]): void {
  for (const { kind, message } of gaps) {
    say(`this is only a part: ${message}`);
    setExitCode(kind === 'failed' ? EXIT_CODE.failed : EXIT_CODE.incomplete);
  }
}
