import type { Warning } from './review.js';

/** The warnings that compare a run with earlier ones, and that a changed page would cause. */
const SIGNS_OF_REDESIGN = /^(noLinks|noItems|emptyField|placeholder|movedField)$/;
const FAILS_ON_SELECTOR = /waitFor|required field/;

/** The command for a run that looks as if its site was redesigned. `source` is its `--task` or its `--state`. */
export function repairAdvice(
  { run, warnings }: { run: number; warnings: Warning[] },
  source: string,
  file = 'SPIDER',
): string | undefined {
  const isSign = ({ check, message }: Warning): boolean =>
    SIGNS_OF_REDESIGN.test(check) || FAILS_ON_SELECTOR.test(message);
  if (run < 2 || !warnings.some(isSign)) return undefined;
  return `if the site has changed, "crawl-cluster repair ${file} ${source}" learns the selectors again`;
}
