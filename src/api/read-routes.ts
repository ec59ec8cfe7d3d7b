import { createRoute } from '@hono/zod-openapi';
import * as z from 'zod';
import type { Client } from '../cluster/client/client.js';
import { UnfinishedTasks } from '../cluster/client/unfinished-tasks.js';
import { readRuns } from '../frontier/redis/runs.js';
import { fields } from '../util/validate.js';
import { type Api, type ApiServices, json, ofTask, positive, refusals } from './routing.js';
import type { Breakdown, Run } from './schemas.js';
import * as schemas from './schemas.js';

const CATEGORIES_SHOWN = 100;
const PAGE_RATES_SHOWN = 30;

type Operation = [path: string, operationId: string, summary: string];

const listTasks = createRoute({
  method: 'get',
  path: '/tasks',
  operationId: 'listTasks',
  summary: 'The tasks, newest first. A page may be short or empty although it has a next one.',
  request: {
    query: fields({
      spider: z.string().optional(),
      state: z.enum(schemas.STATES).optional(),
      search: z
        .string()
        .optional()
        .describe(
          'Words to find in the id, name, params and state, or "failures", "failing", "incomplete", "held", "sink error" or "warning"',
        ),
      ids: z
        .string()
        .regex(/^\d{1,15}(,\d{1,15})*$/, 'give ids with commas between them')
        .optional(),
      limit: positive.max(1000).default(50),
      after: positive.optional().describe('The "next" of the page before'),
    }),
  },
  responses: {
    ...refusals(),
    200: json(
      'A page',
      z.object({ tasks: z.array(schemas.taskSchema), next: z.int().nullable().describe('Null on the last page') }),
    ),
  },
});

async function sumCategories(client: Client, id: number): Promise<Breakdown['categories']> {
  const totals = new Map<string, Breakdown['categories'][number]>();
  for (const { category: name, ...row } of await client.history(id)) {
    if (name === null) continue;
    const { fetched = 0, new: found = 0 } = totals.get(name) ?? {};
    totals.set(name, { name, fetched: fetched + row.fetched, new: found + row.new });
  }
  return [...totals.values()].sort((a, b) => b.fetched - a.fetched).slice(0, CATEGORIES_SHOWN);
}

async function listRuns(client: Client, id: number): Promise<Run[]> {
  const { partitions } = (await client.view(id)).frontier;
  const [runs, history] = await Promise.all([readRuns(partitions), client.history(id)]);
  const found = new Map<number | string, number>();
  for (const row of history) found.set(row.period, (found.get(row.period) ?? 0) + row.new);
  return runs.map((run) => ({ ...run, newPages: found.get(run.run) ?? 0 }));
}

/** The routes that read the fleet or a task, and answer with one JSON value. */
export function addReadRoutes(api: Api, { client, health, sampler }: ApiServices): void {
  /** `read` gets the task's id, if the path has one. */
  function get<Schema extends z.ZodType>(
    [path, operationId, summary]: Operation,
    schema: Schema,
    read: (id: number) => Promise<z.output<Schema>>,
  ): void {
    const request = path.includes('{id}') ? { params: ofTask } : undefined;
    const responses = { ...(request ? refusals(404) : refusals()), 200: json<z.ZodType>(summary, schema) };
    api.openapi(createRoute({ method: 'get', path, operationId, summary, request, responses }), async (c) =>
      c.json((await read(Number(c.req.param('id')))) as object, 200),
    );
  }

  const unfinishedTasks = new UnfinishedTasks(client.registry);
  const spiders = z.object({ spiders: z.array(schemas.spiderSchema) });
  const workers = z.object({ workers: z.array(schemas.workerSchema) });
  const schedules = z.object({ schedules: z.array(schemas.scheduleSchema) });
  const runs = z.object({ runs: z.array(schemas.runSchema) });

  get(['/spiders', 'listSpiders', 'The deployed spiders'], spiders, async () => ({
    spiders: await client.deployed.list(),
  }));
  get(['/workers', 'listWorkers', 'The live workers'], workers, async () => ({ workers: await health.workers() }));
  get(['/schedules', 'listSchedules', 'The schedules'], schedules, async () => ({
    schedules: await client.schedules(),
  }));
  get(['/status', 'getStatus', 'What the cluster is doing, and how full it is'], schemas.statusSchema, async () => {
    const [backlog, store, taskCount, unfinished] = await Promise.all([
      client.backlog(),
      client.store(),
      client.registry.countTasks(),
      unfinishedTasks.list(),
    ]);
    const active = backlog.map(({ id, running, queued, inFlight }) => {
      const pageRates = sampler.samples(id).map(({ pages }) => pages);
      return { taskid: id, running, queued, inFlight, pageRates: pageRates.slice(-PAGE_RATES_SHOWN) };
    });
    return { active, taskCount, unfinished, rates: sampler.samples(), store };
  });

  api.openapi(listTasks, async (c) => {
    const { ids, ...filter } = c.req.valid('query');
    const { tasks, next = null } = await client.search(
      { ...filter, ids: ids?.split(',').map(Number) },
      await health.workers(),
    );
    return c.json({ tasks, next }, 200);
  });
  get(['/tasks/{id}', 'getTask', 'One task'], schemas.taskSchema, async (id) =>
    client.stat(id, await health.workers()),
  );
  get(['/tasks/{id}/runs', 'listRuns', 'Its last 500 runs, newest first'], runs, async (id) => ({
    runs: await listRuns(client, id),
  }));
  get(
    ['/tasks/{id}/breakdown', 'getBreakdown', 'Its totals by route, host and category'],
    schemas.breakdownSchema,
    async (id) => ({ ...(await (await client.view(id)).breakdown()), categories: await sumCategories(client, id) }),
  );
  get(['/tasks/{id}/rates', 'getRates', 'Its latest rates'], z.object({ rates: schemas.ratesSchema }), async (id) => ({
    rates: sampler.samples((await client.view(id)).record.id),
  }));
}
