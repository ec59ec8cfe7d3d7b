import { type Command, InvalidArgumentError, Option } from 'commander';
import type { EngineOptions } from '../engine/engine.js';
import { Endpoint } from '../fetch/browser/launch/endpoint.js';
import { chooseBrowserLimits } from '../fetch/browser/pool/limits.js';
import { DEFAULT_CONCURRENCY } from '../fetch/http/concurrency.js';
import type { Params } from '../spider/context.js';
import { millisecondsIn, UNITS_MS } from '../spider/settings/duration.js';
import type { LogOptions } from './log.js';

export interface GlobalFlags extends LogOptions {
  redis?: string;
  json?: boolean;
}

export type BrowserFlags = Pick<EngineOptions, 'browserPath' | 'browserEndpoint'>;

export type SlotFlags = BrowserFlags & Pick<EngineOptions, 'browsers' | 'tabs' | 'concurrency'>;

export interface ParamFlags {
  param?: Params;
}

export interface ShareFlags extends ParamFlags {
  weight?: number;
  priority?: number;
}

export interface ScheduleFlags {
  every?: number;
  cron?: string;
  timezone?: string;
}

export function wholeNumber(least: number): (text: string) => number {
  return (text) => {
    if (/^\d{1,15}$/.test(text.trim()) && Number(text) >= least) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from ${least}.`);
  };
}

export function duration(text: string): number {
  const ms = millisecondsIn(text);
  if (ms < 1e13) return ms;
  throw new InvalidArgumentError('Give a number and a unit, such as 30s, 15m, 12h or 7d.');
}

/** The inverse of `duration`, in the largest unit that is exact. */
export function shownDuration(ms: number): string {
  const [unit, size] = Object.entries(UNITS_MS).findLast(([, each]) => ms % each === 0) ?? ['ms', 1];
  return `${ms / size}${unit}`;
}

/** Gives a command a task's id as its first argument. */
export function withTaskId(command: Command, id = '<id>'): Command {
  return command.argument(id, 'the task', wholeNumber(1));
}

/** Lets an option be given many times. */
export function each<Value>(parse: (text: string) => Value): (text: string, earlier?: Value[]) => Value[] {
  return (text, earlier = []) => [...earlier, parse(text)];
}

export function pairs(form: string): (text: string, earlier?: Params) => Params {
  return (text, earlier) => {
    const at = text.indexOf('=');
    if (at < 1) throw new InvalidArgumentError(`Write it as ${form}.`);
    return { ...earlier, [text.slice(0, at)]: text.slice(at + 1) };
  };
}

export function paramOption(description = "one of the spider's params; repeatable"): Option {
  return new Option('-p, --param <name=value>', description).argParser(pairs('name=value'));
}

export function withBrowserOptions(command: Command): Command {
  const endpoints = new Option('--browser-endpoint <url>', 'use a Playwright server or a CDP address; repeatable')
    .env('CRAWL_CLUSTER_BROWSER_ENDPOINT')
    .argParser((text, before: string[] = []) => [...before, ...text.split(/\s+/).filter(Boolean)]);
  return command
    .addOption(new Option('--browser-path <file>', "Chromium's executable").env('CRAWL_CLUSTER_BROWSER'))
    .addOption(endpoints)
    .hook('preAction', () => {
      // Checked here, since commander's own error would show the URL with its token.
      for (const url of command.opts<BrowserFlags>().browserEndpoint ?? []) new Endpoint(url);
    });
}

export function withShareOptions(command: Command): Command {
  const number = (form: RegExp, advice: string) => (text: string) => {
    if (form.test(text.trim())) return Number(text);
    throw new InvalidArgumentError(advice);
  };
  const weight = number(/^(?=.*[1-9])\d{0,6}\.?\d{1,3}$/, 'Give a number above 0, such as 3 or 0.5.');
  const priority = number(/^[-+]?\d{1,6}$/, 'Give a whole number, such as 10 or -1.');
  return command
    .option('--weight <number>', 'its share of slot time, relative to other busy tasks (default: 1)', weight)
    .option('--priority <number>', 'a task with a higher priority gets free slots first (default: 0)', priority);
}

export function withScheduleOptions(command: Command): Command {
  return command
    .addOption(new Option('--every <duration>', 'run it again this often').argParser(duration).conflicts('cron'))
    .option('--cron <expression>', 'run it again at these times')
    .option('--timezone <name>', 'the time zone of --cron, such as Europe/Berlin (default: UTC)');
}

export function withSlotOptions(command: Command): Command {
  command
    .option(
      '--browsers <count>',
      'the most Chromium processes or connections (default: to suit the machine)',
      wholeNumber(0),
    )
    .option('--tabs <count>', 'the most tabs in each browser (default: to suit the machine)', wholeNumber(1))
    .option('--concurrency <count>', 'plain HTTP requests in flight', wholeNumber(0), DEFAULT_CONCURRENCY)
    .hook('preAction', () => {
      const limits = chooseBrowserLimits(command.opts());
      for (const [flag, value] of Object.entries(limits)) command.setOptionValue(flag, value);
    });
  return withBrowserOptions(command);
}
