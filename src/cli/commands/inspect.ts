import { type Command, InvalidArgumentError, Option } from 'commander';
import { type Inspection, inspect } from '../../devtools/inspect.js';
import { loadForFetching } from '../../devtools/unset-secrets.js';
import * as api from '../../index.js';
import type { Params } from '../../spider/context.js';
import { type Meta, optionsSchema } from '../../spider/request.js';
import { parseExactly, stringifyExactly } from '../../util/large-integers.js';
import { redacted } from '../../util/redaction.js';
import { type BrowserFlags, duration, type GlobalFlags, paramOption, withBrowserOptions } from '../flags.js';
import { inspectionText } from '../inspection-text.js';
import { createLog } from '../log.js';
import { print, printJson } from '../terminal.js';

interface Flags extends GlobalFlags, BrowserFlags {
  param?: Params;
  route?: string;
  meta?: Meta;
  output: string;
  patience: number;
}

export function defineInspect(command: Command): void {
  command
    .argument('<spider>', "the spider's file")
    .argument('<url>', 'the page')
    .addOption(paramOption())
    .option('--route <name>', 'use this route, whatever the URL matches')
    .option('--meta <json>', "the request's meta, as the page before it would set it", parseMeta)
    .option('-o, --output <folder>', 'for the screenshot and the HTML', '.crawl-inspect')
    .addOption(
      new Option('--patience <duration>', 'give up waitFor once the page has been quiet for this long')
        .argParser(parsePatience)
        .default(2000, '2s'),
    );
  withBrowserOptions(command).action(async (file: string, url: string) => {
    const flags = command.optsWithGlobals<Flags>();
    const { param: params = {}, route, meta, patience: patienceMs } = flags;
    const log = createLog(flags);
    const spider = await loadForFetching({ file, params, api }, log);
    const seen = await inspect(spider, { url, route, meta }, { ...flags, patienceMs }, log);
    // Value by value, since what hides a password could also swallow the quotes between two URLs.
    const shown = parseExactly<Inspection>(stringifyExactly(seen), (_, value) =>
      typeof value === 'string' ? redacted(value) : value,
    );
    if (shown.error) process.exitCode = 1;
    await (flags.json ? printJson(shown) : print(inspectionText(shown)));
  });
}

function parseMeta(text: string): Meta | undefined {
  try {
    return optionsSchema.parse({ meta: parseExactly(text) }).meta;
  } catch {
    throw new InvalidArgumentError('Give a JSON object, such as {"page":2}.');
  }
}

function parsePatience(text: string): number {
  const ms = duration(text);
  if (ms >= 100 && ms <= 3_600_000) return ms;
  throw new InvalidArgumentError('Give from 100ms to 1h.');
}
