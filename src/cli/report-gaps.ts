import type { Gap } from '../cluster/client/gaps.js';
import { EXIT_CODE, setExitCode } from './exit-code.js';
import { say } from './terminal.js';

/** Says why a list was only a part, and sets the exit code. That is 3 for a failed run too, since 1 would say that the list is no good. */
export function reportGaps(gaps: Gap[]): void {
  for (const { message } of gaps) {
    say(`this is only a part: ${message}`);
    setExitCode(EXIT_CODE.incomplete);
  }
}
