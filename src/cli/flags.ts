import { Argument, type Command, InvalidArgumentError, Option } from 'commander';
import type { Params } from '../spider/context.js';
import type { LogOptions } from './log.js';

export interface GlobalFlags extends LogOptions {
  redis?: string;
  json?: boolean;
}

export interface SlotFlags {
  browsers: number;
  tabs: number;
  concurrency: number;
  browserPath?: string;
}

const UNITS_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };

export function wholeNumber(least: number): (text: string) => number {
  return (text) => {
    if (/^\d{1,15}$/.test(text.trim()) && Number(text) >= least) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from ${least}.`);
  };
}

export function duration(text: string): number {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?)\s*([a-z]+)$/.exec(text.trim()) ?? [];
  const ms = Number(amount) * (UNITS_MS[unit] ?? Number.NaN);
  if (ms >= 0 && ms < 1e13) return Math.round(ms);
  throw new InvalidArgumentError('Give a number and a unit, such as 30s, 15m, 12h or 7d.');
}

export function taskArgument(name = '<id>'): Argument {
  return new Argument(name, 'the task').argParser(wholeNumber(1));
}

export function paramOption(): Option {
  return new Option('-p, --param <name=value>', "one of the spider's params; repeatable").argParser<Params>(
    (text, earlier) => {
      const at = text.indexOf('=');
      if (at < 1) throw new InvalidArgumentError('Write it as name=value.');
      return { ...earlier, [text.slice(0, at)]: text.slice(at + 1) };
    },
  );
}

export function withSlotOptions(command: Command): Command {
  return command
    .option('--browsers <count>', 'Chromium processes, started on first need', wholeNumber(0), 1)
    .option('--tabs <count>', 'tabs in each browser', wholeNumber(1), 4)
    .option('--concurrency <count>', 'plain HTTP requests in flight', wholeNumber(0), 32)
    .addOption(new Option('--browser-path <file>', "Chromium's executable").env('CRAWL_CLUSTER_BROWSER'));
}
