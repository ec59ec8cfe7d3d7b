import { once } from 'node:events';
import { hostname } from 'node:os';
import { type Command, Option } from 'commander';
import * as api from '../../authoring.js';
import { Worker } from '../../cluster/worker.js';
import { messageOf } from '../../spider/errors.js';
import { duration, type GlobalFlags, type SlotFlags, withSlotOptions } from '../flags.js';
import { createLog } from '../log.js';
import { redisSetting } from '../saved-config.js';
import { stopOnSignals } from '../signals.js';

interface Flags extends GlobalFlags, SlotFlags {
  name?: string;
  lease: number;
}

export function addWorker(program: Command): void {
  const command = withSlotOptions(program.command('worker').description("serve the cluster's tasks until stopped"))
    .option('--processes <count>', 'child processes')
    .option('--name <name>', 'how the fleet knows it (default: host and process id)')
    .addOption(
      new Option('--lease <duration>', 'how long its requests stay its own if it dies')
        .argParser(duration)
        .default(10_000, '10s'),
    )
    .action(async () => {
      const flags = command.optsWithGlobals<Flags>();
      const { name = `${hostname()}-${process.pid}`, lease: leaseMs, browsers, tabs, concurrency } = flags;
      if (leaseMs < 500) command.error('error: --lease must be at least 500ms');
      const log = createLog(flags);
      process.on('unhandledRejection', (error) => log.error(`unhandled rejection: ${messageOf(error)}`));
      const stop = stopOnSignals(log);
      const worker = await Worker.start({ ...flags, name, leaseMs, redis: redisSetting(flags.redis).url }, api, log);
      log.info({ name, browsers, tabs, concurrency }, 'worker ready');
      if (!stop.asked.aborted) await once(stop.asked, 'abort');
      await worker.stop(stop.patience);
      log.info('worker stopped');
    });
}
