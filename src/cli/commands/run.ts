import { fstatSync } from 'node:fs';
import { setFlagsFromString } from 'node:v8';
import { type Command, Option } from 'commander';
import { openSinkRedis, SinkConnections } from '../../cluster/worker/sink-connections.js';
import type { TaskReport } from '../../engine/reports/report.js';
import { repairAdvice } from '../../frontier/repair-advice.js';
import * as api from '../../index.js';
import { type LocalRunOptions, runLocally } from '../../local/run.js';
import { loadSpiderFile } from '../../local/spider-file.js';
import { EngineThreads } from '../../local/threads/engine-threads.js';
import { slotsNeededBy } from '../../spider/spider.js';
import { InputError } from '../../util/errors.js';
import { type GlobalFlags, type ParamFlags, paramOption, type SlotFlags, withSlotOptions } from '../flags.js';
import { createLog } from '../log.js';
import { Progress } from '../progress.js';
import { redisSetting } from '../saved-config.js';
import { stopOnSignals } from '../signals.js';
import { say } from '../terminal.js';

/** As near to a worker's heap (see `Child`) as a process can get once it has started. */
const HEAP_FLAGS = ['--semi-space-growth-factor=16', '--no-allocation-site-pretenuring'];
const THREAD_PROGRAM = new URL('../run-thread.js', import.meta.url);

type RunFlags = Pick<LocalRunOptions, 'state' | 'fresh' | 'reparse' | 'release' | 'discard'>;

interface Flags extends GlobalFlags, SlotFlags, ParamFlags, RunFlags {
  output?: string;
  sameSinks?: boolean;
}

function heldAdvice({ held, state }: TaskReport, flags: Flags): string | undefined {
  if (!held) return undefined;
  if (flags.state === undefined)
    return `${held} items were held back and are not kept; with --state, --release can deliver them`;
  const without = state === 'running' ? 'carry on' : 'fetch their pages again';
  const choice = `run again with --release to deliver them, or without to ${without}`;
  return `${held} items are held; ${choice}; "crawl-cluster items --held --state ${flags.state}" shows them`;
}

export function defineRun(run: Command): void {
  run
    .argument('<spider>', "the spider's file")
    .addOption(paramOption())
    .option('-o, --output <file>', 'write the items there instead of to stdout')
    .option('--state <folder>', 'remember this run, so that the next is incremental or resumes it')
    .option('--fresh', 'with --state, first forget every page that was seen')
    .addOption(
      new Option('--reparse', "with --state, run the spider's code over its archive, and fetch nothing").conflicts(
        'fresh',
      ),
    )
    .addOption(
      new Option('--release', 'with --state, deliver the held items, and accept the last run').conflicts([
        'discard',
        'fresh',
        'reparse',
      ]),
    )
    .option('--discard', 'with --state, first drop the held items')
    .option('--same-sinks', 'with a --state folder from version 0.1.0, the sinks are listed as in its last run');
  withSlotOptions(run).action(async (file: string) => {
    const flags = run.optsWithGlobals<Flags>();
    const needsState = (['reparse', 'release', 'discard'] as const).find((flag) => flags[flag]);
    if (needsState && flags.state === undefined)
      throw new InputError(`--${needsState} needs an earlier run; give its --state folder`);
    const log = createLog(flags);
    for (const flag of HEAP_FLAGS) setFlagsFromString(flag);
    const { bundle, spider, source } = await loadSpiderFile(file, flags.param ?? {}, api);
    for (const route of spider.routes.values()) {
      const flag = slotsNeededBy(route);
      if (flags[flag] === 0) throw new InputError(`route "${route.name}" would never run with --${flag} 0; raise it`);
    }
    // Whatever reads the items may print to the same terminal, in the middle of a live line.
    const isPiped = flags.output === undefined && fstatSync(process.stdout.fd).isFIFO();
    const progress = new Progress(process.stderr.isTTY && !isPiped);
    const { get: redis } = new SinkConnections(() => openSinkRedis(redisSetting(flags.redis).url, log), log);
    const report = await runLocally(
      spider,
      {
        ...flags,
        source: { ...source, sameSinks: flags.sameSinks },
        redis,
        stop: stopOnSignals(log),
        onProgress: (sofar) => progress.update(sofar),
        addEngines: (first) => new EngineThreads(first, { program: THREAD_PROGRAM, bundle, engine: flags }),
      },
      log,
    );
    progress.finish(
      report,
      report.state === 'running' && flags.state ? 'run it again to carry on' : undefined,
      heldAdvice(report, flags),
    );
    const advice = flags.state && repairAdvice(report, `--state ${flags.state}`, file);
    if (advice) say(advice);
    if (report.outputNote) say(report.outputNote);
  });
}
