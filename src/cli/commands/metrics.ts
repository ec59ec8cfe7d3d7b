import type { Command } from 'commander';
import type { Client } from '../../cluster/client/client.js';
import { clusterMetrics } from '../../cluster/monitoring/cluster-metrics.js';
import type { ListenAddress } from '../../cluster/monitoring/listen.js';
import { type Monitored, serveMetrics } from '../../cluster/monitoring/server.js';
import { succeedsWithin } from '../../util/async.js';
import type { GlobalFlags } from '../flags.js';
import { listenAddress } from '../listen-address.js';
import { createLog } from '../log.js';
import { firstStopSignal } from '../signals.js';
import { print } from '../terminal.js';
import { clientAction } from '../with-client.js';

const ANSWER_WITHIN_MS = 3000;

export function defineMetrics(command: Command): void {
  command.option(
    '--listen <[host:]port>',
    'serve /metrics and /healthz there, on loopback unless a host is given',
    listenAddress,
  );
  clientAction(command, async (client, { listen, ...flags }: GlobalFlags & { listen?: ListenAddress }) => {
    if (flags.json) command.error("error: metrics are in Prometheus's text format only; leave out --json");
    const monitored = monitor(client);
    if (!listen) return print((await monitored.metrics()).trimEnd());
    const stopped = firstStopSignal();
    createLog(flags).info({ url: await serveMetrics(listen, '--listen', monitored) }, 'serving metrics');
    await stopped;
  });
}

function monitor(client: Client): Monitored {
  const ping = inTime(() => client.workers());
  return { metrics: inTime(() => clusterMetrics(client)), problem: () => ping().then(() => undefined) };
}

/** A read blocks for as long as Redis is unreachable. Callers share one read, so that reads do not pile up. */
function inTime<Result>(read: () => Promise<Result>): () => Promise<Result> {
  let reading: Promise<Result> | undefined;
  return async () => {
    reading ??= read().finally(() => {
      reading = undefined;
    });
    const shared = reading;
    if (await succeedsWithin(ANSWER_WITHIN_MS, Promise.allSettled([shared]))) return shared;
    throw new Error(`Redis did not answer in ${ANSWER_WITHIN_MS / 1000} s`);
  };
}
