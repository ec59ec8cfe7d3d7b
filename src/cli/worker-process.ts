// The program of each of a worker's children.
import { Worker as Thread } from 'node:worker_threads';
import { type ChildConfig, type ChildMessage, type ParentMessage, pulseMsFor } from '../cluster/supervisor/protocol.js';
import type { Worker } from '../cluster/worker/worker.js';
import type { WorkerSettings } from './commands/worker.js';
import { STOP_SIGNALS } from './signals.js';

// A terminal or a service manager signals the whole group. The supervisor alone counts, and passes it on.
for (const signal of STOP_SIGNALS) process.on(signal, () => {});
process.on('disconnect', () => process.exit(1));

const [supervisor, maxMemory] = process.argv.slice(2).map(Number);
const lifeline = new URL('../cluster/supervisor/watchdog.js', import.meta.url);
const busy = new Int32Array(new SharedArrayBuffer(4));
new Thread(lifeline, { workerData: { supervisor, maxMemory, busy }, execArgv: [] });

function setBusy(state: boolean): void {
  if (Atomics.exchange(busy, 0, Number(state)) !== Number(state)) Atomics.notify(busy, 0);
}

const send = process.send?.bind(process);
// Libraries in a spider take a `process.send` to mean that their own parent is listening.
process.send = undefined;
const report = (message: ChildMessage): void => void send?.(message, () => {});

let worker: Promise<Worker | undefined> | undefined;
let hurry = (): void => {};
const patience = new Promise<void>((resolve) => {
  hurry = resolve;
});

process.on('message', async (order: ParentMessage<WorkerSettings>) => {
  if (order.type === 'start') worker = start(order.settings, order.seat);
  else if (order.type === 'died') await (await worker)?.reclaimLeases(order.death);
  else if (order.type === 'hurry') hurry();
  else {
    await (await worker)?.stop(patience);
    process.stdout.write('', () => process.stderr.write('', () => process.exit(0)));
  }
});

async function start(settings: WorkerSettings, seat: ChildConfig): Promise<Worker | undefined> {
  const [api, { Worker }, { NewerFormat }, { messageOf }, { createLog }, { redisSetting }] = await Promise.all([
    import('../index.js'),
    import('../cluster/worker/worker.js'),
    import('../cluster/registry/registry.js'),
    import('../util/errors.js'),
    import('./log.js'),
    import('./saved-config.js'),
  ]);
  report({ type: 'pulse' });
  setInterval(report, pulseMsFor(settings.stallMs), { type: 'pulse' });
  try {
    const options = { ...settings, ...seat, redis: redisSetting(settings.redis).url, setBusy, report };
    const started = await Worker.start(options, api, (copy) => createLog(settings, copy));
    report({ type: 'ready' });
    return started;
  } catch (error) {
    report({ type: 'failed', message: messageOf(error), lasting: error instanceof NewerFormat });
    return undefined;
  }
}
