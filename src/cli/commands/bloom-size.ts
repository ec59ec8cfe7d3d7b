import { type Command, InvalidArgumentError } from 'commander';
import type { ZodType } from 'zod';
import { type BloomSize, bloomPlan } from '../../frontier/bloom.js';
import { bloomCapacity, bloomErrorRate } from '../../spider/settings/dedupe.js';
import type { GlobalFlags } from '../flags.js';
import { print, printJson, table } from '../terminal.js';

export function defineBloomSize(command: Command): void {
  command
    .requiredOption('--capacity <count>', 'URLs that it must hold, such as 1e8', numberFor(bloomCapacity))
    .requiredOption(
      '--error-rate <rate>',
      'the false-positive rate when it is full, such as 1e-6',
      numberFor(bloomErrorRate),
    )
    .action((size: BloomSize) => {
      const plan = bloomPlan(size);
      return command.optsWithGlobals<GlobalFlags>().json ? printJson(plan) : print(table(Object.entries(plan)));
    });
}

function numberFor(schema: ZodType<number>): (text: string) => number {
  return (text) => {
    const { data, error } = schema.safeParse(Number(text));
    if (error) throw new InvalidArgumentError(`${error.issues[0]?.message.replace(/^g/, 'G')}.`);
    return data;
  };
}
