import { createRoute } from '@hono/zod-openapi';
import type { Context } from 'hono';
import * as z from 'zod';
import { sendCommand, TASK_COMMANDS, type TaskOption } from '../cluster/client/task-commands.js';
import { scheduleOptions } from '../cluster/scheduling/schedule.js';
import { changesSchema, submitOptions } from '../cluster/submission/options.js';
import { reviseOnWorker } from '../cluster/submission/remote-revision.js';
import { checkPushed } from '../engine/system/pushed.js';
import { WrongState } from '../util/errors.js';
import { parseExactly, stringifyExactly } from '../util/large-integers.js';
import { fields } from '../util/validate.js';
import { type Api, type ApiEnv, type ApiServices, capitalised, type Json, json, ofTask, refusals } from './routing.js';
import { taskSchema } from './schemas.js';

const REFUSALS = refusals(404, 409, 413, 415);

/** The route of one command to one task. A command that takes no options has no `body`. */
const commandRoute = <Body extends z.ZodType>(name: string, summary: string, body?: Body) =>
  createRoute({
    method: 'post',
    path: `/tasks/{id}/${name}`,
    operationId: `${name}Task`,
    summary: capitalised(summary),
    request: { params: ofTask, body: (body && json('Its options', body)) as Json<Body> },
    responses: { ...REFUSALS, 200: json('The task as it is now', taskSchema) },
  });

const startTask = createRoute({
  method: 'post',
  path: '/tasks',
  operationId: 'startTask',
  summary: 'Start a task of a deployed spider. It keeps the version that is deployed now.',
  request: {
    headers: z.object({
      'idempotency-key': z
        .string()
        .min(1)
        .max(255)
        .optional()
        .describe('For seven days, the same key gives the same task'),
    }),
    body: {
      required: true,
      ...json(
        'The spider, and the options of submit',
        fields({ spider: z.string("give a deployed spider's name"), ...submitOptions }),
      ),
    },
  },
  responses: { ...REFUSALS, 201: json('The task', z.object({ taskid: z.int() })) },
});

const entry = z.union(
  [z.string(), z.looseObject({ url: z.string() })],
  'expected a URL, or an object that has a "url"',
);

const pushUrls = createRoute({
  ...commandRoute('urls', 'push start URLs. If one is not valid, none is pushed.'),
  operationId: 'pushUrls',
  request: {
    params: ofTask,
    body: { required: true, ...json('URLs, or requests as pushed JSON', fields({ urls: z.array(entry) })) },
  },
  responses: { ...REFUSALS, 200: json('How many were pushed', z.object({ pushed: z.int() })) },
});

const setTask = commandRoute(
  'set',
  'change its settings, once a worker has loaded its spider with them',
  changesSchema,
);
const scheduleTask = commandRoute('schedule', 'set or replace its schedule', fields(scheduleOptions));
const unscheduleTask = createRoute({
  ...commandRoute('schedule', 'stop its schedule'),
  method: 'delete',
  operationId: 'unscheduleTask',
});

const dismissal = fields({ urls: z.array(z.string()).min(1).optional(), all: z.literal(true).optional() }).refine(
  ({ urls, all }) => !urls !== !all,
  'give either "urls" or "all": true',
);

const dismissFailures = createRoute({
  ...commandRoute('dismiss', 'take entries off its failed list without trying them again'),
  request: { params: ofTask, body: { required: true, ...json('URLs as the list has them, or all', dismissal) } },
  responses: { ...REFUSALS, 200: json('How many were taken off', z.object({ dismissed: z.int() })) },
});

const deleteTask = createRoute({
  ...commandRoute('delete', 'remove it, and all that it stored in Redis'),
  method: 'delete',
  path: '/tasks/{id}',
  responses: { ...refusals(404), 200: json('The task that was deleted', z.object({ taskid: z.int() })) },
});

function checkedEntries(urls: z.output<typeof entry>[]): string[] {
  const texts = urls.map((each) => (typeof each === 'string' ? each : stringifyExactly(each)));
  return checkPushed(texts.map((text, at) => ({ entry: text, place: `entry ${at + 1}` })));
}

/** The routes that change something. */
function toBodySchema(options: Record<string, TaskOption>): z.ZodObject {
  const toField = ({ type, description }: TaskOption): z.ZodType =>
    (type === 'boolean' ? z.boolean() : z.int().min(1)).optional().describe(description);
  return fields(Object.fromEntries(Object.entries(options).map(([name, option]) => [name, toField(option)])));
}

export function addCommandRoutes(api: Api, { client, health }: ApiServices): void {
  /** Carries out a change only if the part of Redis that has the task has just answered. */
  const change = async <Result>(id: number | undefined, work: () => Promise<Result>): Promise<Result> => {
    const read = async (): Promise<unknown> => (id ? (await client.view(id)).frontier.stats() : client.workers());
    await health.probe(read);
    return health.whileUp(work, true);
  };
  /** With `field`, the answer also has what the command gives. */
  const answerWithTask = async (c: Context<ApiEnv>, command: (id: number) => Promise<unknown>, field?: string) => {
    const id = Number(c.req.param('id'));
    const carryOut = async () => {
      const given = await command(id);
      return { ...(await client.stat(id, await health.workers())), ...(field && { [field]: given }) };
    };
    return c.json(await change(id, carryOut), 200);
  };

  api.openapi(startTask, async (c) => {
    const { spider, ...options } = c.req.valid('json');
    const key = c.req.valid('header')['idempotency-key'];
    return c.json({ taskid: await change(undefined, () => client.deployed.start(spider, options, key)) }, 201);
  });
  api.openapi(pushUrls, async (c) => {
    const { id } = c.req.valid('param');
    // The body that was validated has its large integers rounded.
    const entries = checkedEntries(parseExactly<{ urls: z.output<typeof entry>[] }>(await c.req.text()).urls);
    await change(id, () => client.push(id, entries));
    return c.json({ pushed: entries.length }, 200);
  });
  for (const [name, { summary, options }] of TASK_COMMANDS.filter(([name]) => name !== 'delete')) {
    api.openapi(commandRoute(name, summary, options && toBodySchema(options)), (c) => {
      const command = async (id: number): Promise<unknown> => {
        const fault = name === 'rerun' && (await client.parentFault(id));
        if (fault) throw new WrongState(`task ${id} can't run again, because ${fault}; run that one again first`);
        return sendCommand(client, name, id, c.req.valid('json'));
      };
      return answerWithTask(c, command, 'decided');
    });
  }
  api.openapi(setTask, (c) => answerWithTask(c, (id) => client.set(id, c.req.valid('json'), reviseOnWorker)));
  api.openapi(scheduleTask, (c) => answerWithTask(c, (id) => client.schedule(id, c.req.valid('json'))));
  api.openapi(unscheduleTask, (c) => answerWithTask(c, (id) => client.unschedule(id)));
  api.openapi(dismissFailures, async (c) => {
    const [{ id }, { urls }] = [c.req.valid('param'), c.req.valid('json')];
    return c.json({ dismissed: await change(id, () => client.dismiss(id, urls ?? 'all')) }, 200);
  });
  api.openapi(deleteTask, async (c) => {
    const { id } = c.req.valid('param');
    await change(id, () => client.delete(id));
    return c.json({ taskid: id }, 200);
  });
}
