import type { Command } from 'commander';
import { TASK_COMMANDS } from '../cluster/client/task-commands.js';

interface ListedCommand {
  summary: string;
  /** Loads the function that gives the command its arguments, flags and action. */
  load(): Promise<(command: Command) => void>;
}

/** By what a person is doing, as `--help` and the manual list them. */
export const COMMAND_GROUPS: Record<string, Record<string, ListedCommand>> = {
  'Write and run a spider': {
    'new': {
      summary: 'write a spider and its test, from a site and a few example values',
      load: async () => (await import('./commands/new.js')).defineNew,
    },
    inspect: {
      summary: 'try a spider on one page, and show its items, links and missed selectors',
      load: async () => (await import('./commands/inspect.js')).defineInspect,
    },
    run: {
      summary: 'run a spider in this process, with no Redis',
      load: async () => (await import('./commands/run.js')).defineRun,
    },
    scrape: {
      summary: 'print one page as markdown, with no spider',
      load: async () => (await import('./commands/scrape.js')).defineScrape,
    },
    repair: {
      summary: "learn a spider's selectors again after a redesign",
      load: async () => (await import('./commands/repair.js')).defineRepair,
    },
    doctor: {
      summary: 'check the machine and the cluster, and say how to fix each problem',
      load: async () => (await import('./commands/doctor.js')).defineDoctor,
    },
    cache: {
      summary: 'manage the response cache',
      load: async () => (await import('./commands/cache.js')).defineCache,
    },
  },
  'Start work on a cluster': {
    submit: {
      summary: 'give a spider or a job to the cluster, as a new task',
      load: async () => (await import('./commands/submit.js')).defineSubmit,
    },
    crawl: {
      summary: "submit a spider from the project's spiders/ folder, or list them",
      load: async () => (await import('./commands/crawl.js')).defineCrawl,
    },
    push: {
      summary: 'give a task start URLs, as arguments or from a text or CSV file',
      load: async () => (await import('./commands/push.js')).definePush,
    },
    workflow: {
      summary: 'submit a graph of tasks',
      load: async () => (await import('./commands/workflow.js')).defineWorkflow,
    },
    schedule: {
      summary: "set or remove a task's schedule",
      load: async () => (await import('./commands/schedule.js')).defineSchedule,
    },
    schedules: {
      summary: 'list the schedules',
      load: async () => (await import('./commands/schedule.js')).defineSchedules,
    },
    deploy: {
      summary: 'register a spider by its name, for the HTTP API and the dashboard to start',
      load: async () => (await import('./commands/deploy.js')).defineDeploy,
    },
    deployments: {
      summary: 'list the deployed spiders',
      load: async () => (await import('./commands/deploy.js')).defineDeployments,
    },
    undeploy: {
      summary: 'remove a deployed spider; its tasks go on',
      load: async () => (await import('./commands/deploy.js')).defineUndeploy,
    },
  },
  'See results': {
    stat: {
      summary: 'show a task, or list the recent ones',
      load: async () => (await import('./commands/stat.js')).defineStat,
    },
    wait: {
      summary: "return when a task's run has ended",
      load: async () => (await import('./commands/wait.js')).defineWait,
    },
    items: {
      summary: "print a task's items as JSON Lines",
      load: async () => (await import('./commands/items.js')).defineItems,
    },
    changes: {
      summary: 'print the items that were added, changed or removed, as JSON Lines',
      load: async () => (await import('./commands/changes.js')).defineChanges,
    },
    failed: {
      summary: "print a task's failed requests, and items that a sink refused, as JSON Lines",
      load: async () => (await import('./commands/failed.js')).defineFailed,
    },
    logs: {
      summary: "print a task's log from all workers",
      load: async () => (await import('./commands/logs.js')).defineLogs,
    },
    history: {
      summary: 'show the pages fetched and the new ones found, for each category',
      load: async () => (await import('./commands/history.js')).defineHistory,
    },
  },
  'Control a task': {
    set: {
      summary: "change a task's settings while it runs; with no id, one of the cluster's proxy lists",
      load: async () => (await import('./commands/set.js')).defineSet,
    },
    ...Object.fromEntries(
      TASK_COMMANDS.map(([name, { summary }]) => [
        name,
        { summary, load: async () => (await import('./commands/task-control.js')).defineTaskControl },
      ]),
    ),
    dismiss: {
      summary: "take entries off a task's failed list without trying them again",
      load: async () => (await import('./commands/dismiss.js')).defineDismiss,
    },
  },
  'Operate a cluster': {
    worker: {
      summary: "serve the cluster's tasks until stopped",
      load: async () => (await import('./commands/worker.js')).defineWorker,
    },
    workers: {
      summary: 'list the live workers, with their load and memory',
      load: async () => (await import('./commands/workers.js')).defineWorkers,
    },
    dashboard: {
      summary: 'serve the HTTP API, and a web page that shows and controls the fleet',
      load: async () => (await import('./commands/dashboard.js')).defineDashboard,
    },
    metrics: {
      summary: "print the cluster's backlog as Prometheus metrics, or serve them",
      load: async () => (await import('./commands/metrics.js')).defineMetrics,
    },
    'proxy-lists': {
      summary: `show the cluster's proxy lists; "set --proxy-list" creates one`,
      load: async () => (await import('./commands/proxy-lists.js')).defineProxyLists,
    },
    'bloom-size': {
      summary: 'show the memory that a Bloom filter needs',
      load: async () => (await import('./commands/bloom-size.js')).defineBloomSize,
    },
    config: {
      summary: 'show which Redis is used, or save the one that --redis names',
      load: async () => (await import('./commands/config.js')).defineConfig,
    },
  },
};

/** Lists every command. Loading is most of a short command's time, so only those that `isNamed` are loaded. */
export async function addCommands(program: Command, isNamed: (name: string) => boolean): Promise<void> {
  for (const [group, commands] of Object.entries(COMMAND_GROUPS)) {
    program.commandsGroup(`${group}:`);
    for (const [name, { summary, load }] of Object.entries(commands)) {
      const command = program.command(name).description(summary);
      if (isNamed(name)) (await load())(command);
    }
  }
  program.commandsGroup('Learn more:').helpCommand('help [command]', "show a command's arguments and flags");
}
