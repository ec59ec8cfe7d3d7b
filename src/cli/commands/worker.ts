import { hostname } from 'node:os';
import { type Command, Option } from 'commander';
import type { ListenAddress } from '../../cluster/monitoring/listen.js';
import type { WorkerMetrics } from '../../cluster/monitoring/worker-metrics.js';
import type { ChildLimits } from '../../cluster/supervisor/child.js';
import { divide } from '../../cluster/supervisor/protocol.js';
import { Supervisor } from '../../cluster/supervisor/supervisor.js';
import { countCores } from '../../util/machine.js';
import { duration, type GlobalFlags, type SlotFlags, wholeNumber, withSlotOptions } from '../flags.js';
import { listenAddress } from '../listen-address.js';
import { stopOnSignals } from '../signals.js';

const PROGRAM = new URL('../worker-process.js', import.meta.url);

interface Flags extends GlobalFlags, SlotFlags {
  name?: string;
  processes: number;
  lease: number;
  maxMemory: number;
  stallTimeout: number;
  exitWhenIdle?: number;
  metrics?: ListenAddress;
}

export interface WorkerSettings extends GlobalFlags, SlotFlags, ChildLimits {
  name: string;
  leaseMs: number;
  idleMs?: number;
  monitored: boolean;
}

export function defineWorker(command: Command): void {
  withSlotOptions(command)
    .addOption(
      new Option('--processes <count>', 'child processes, which share --browsers and --concurrency')
        .argParser(wholeNumber(1))
        .default(countCores(), 'one per core'),
    )
    .option('--name <name>', "the worker's name (default: host and process id)")
    .addOption(
      new Option('--lease <duration>', 'how long after it dies its requests go to other workers')
        .argParser(duration)
        .default(10_000, '10s'),
    )
    .option('--max-memory <megabytes>', 'restart a process that uses more', wholeNumber(256), 2048)
    .addOption(
      new Option('--stall-timeout <duration>', 'restart a process that is unresponsive for this long')
        .argParser(duration)
        .default(10_000, '10s'),
    )
    .option('--exit-when-idle <seconds>', 'end once the whole cluster has had no work for this long', wholeNumber(0))
    .option(
      '--metrics <[host:]port>',
      'serve /metrics and /healthz there, on loopback unless a host is given',
      listenAddress,
    )
    .action(async () => {
      const flags = command.optsWithGlobals<Flags>();
      if (flags.lease < 500) command.error('error: --lease must be at least 500ms');
      if (flags.stallTimeout < 1000) command.error('error: --stall-timeout must be at least 1s');
      await supervise(flags);
    });
}

async function supervise(flags: Flags): Promise<void> {
  const { name = `${hostname()}-${process.pid}`, browsers, tabs, concurrency, exitWhenIdle } = flags;
  const idleMs = exitWhenIdle === undefined ? undefined : exitWhenIdle * 1000;
  const { metrics, url } = flags.metrics ? await monitor(flags.metrics) : {};
  const timing = { leaseMs: flags.lease, stallMs: flags.stallTimeout, idleMs };
  const settings: WorkerSettings = { ...flags, ...timing, name, monitored: metrics !== undefined };
  const slotsByChild = divide(flags, flags.processes);
  // The logger loads while the children start, so that they do not wait for it.
  const logger = import('../log.js').then(({ createLog }) => createLog(flags));
  const info = (message: string, fields = {}): Promise<void> => logger.then((log) => log.info(fields, message));
  const { asked, patience: gracePeriod } = stopOnSignals({ info });
  const stop = (): void => {
    if (metrics) metrics.stopping = true;
    supervisor.stop(gracePeriod);
  };
  const supervisor = new Supervisor(PROGRAM, settings, slotsByChild, {
    ready: () =>
      info('worker ready', { name, processes: slotsByChild.length, browsers, tabs, concurrency, metrics: url }),
    restarting(cause, index) {
      metrics?.recordExit(index);
      void logger.then((log) => log.warn(`a process ${cause}; starting another`));
    },
    stats: (stats) => metrics?.record(stats),
    idle() {
      void info(`the cluster has had no work for ${exitWhenIdle} s`);
      stop();
    },
  });
  asked.addEventListener('abort', stop);
  await supervisor.done;
  await info('worker stopped');
}

/** Loaded only on demand, to keep the supervisor small. */
async function monitor(address: ListenAddress): Promise<{ metrics: WorkerMetrics; url: string }> {
  const { WorkerMetrics } = await import('../../cluster/monitoring/worker-metrics.js');
  const { serveMetrics } = await import('../../cluster/monitoring/server.js');
  const metrics = new WorkerMetrics();
  return { metrics, url: await serveMetrics(address, '--metrics', metrics) };
}
