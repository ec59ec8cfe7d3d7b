import type { Document } from 'domhandler';
import type { ReadingTime } from '../reading-time.js';
import { Evaluator } from './evaluator.js';
import { parseXPath } from './parser.js';
import { Tree } from './tree.js';

type Call<Name extends string> = `${Name}(${string})`;
type Result<Expression> =
  Expression extends Call<'string' | 'normalize-space' | 'concat' | 'translate' | 'name' | `substring${string}`>
    ? string
    : Expression extends Call<'count' | 'sum' | 'number' | 'string-length'>
      ? number
      : Expression extends Call<'boolean' | 'not' | 'contains' | 'starts-with'>
        ? boolean
        : string[];

/** XPath 1.0. A path gives the text of each node that it selects; a function such as `count()` gives its value. */
export type XPath = <Expression extends string>(expression: Expression) => Result<Expression>;

export function createXPath(root: () => Document, time: ReadingTime): XPath {
  let evaluator: Evaluator | undefined;
  return <Expression extends string>(expression: Expression) => {
    const [parsed, document] = [parseXPath(expression), root()];
    const found = time.measure('xpath()', () => {
      evaluator ??= new Evaluator(new Tree(document, time));
      return evaluator.read(parsed);
    });
    return found as Result<Expression>;
  };
}
