import { createRoute } from '@hono/zod-openapi';
import type { Context } from 'hono';
import * as z from 'zod';
import { findGaps } from '../cluster/client/gaps.js';
import type { TaskReader } from '../cluster/client/task-reader.js';
import { countTaken, isLeftBySinks, itemsOfKnownType } from '../cluster/client/whole-items.js';
import { HASH_CURSOR } from '../frontier/redis/hash-cursor.js';
import { toChangeRows } from '../items/export/change-rows.js';
import { formatLines } from '../items/export/json.js';
import { CHANGE_KINDS } from '../store/change.js';
import { InputError, NotFound, WrongState } from '../util/errors.js';
import { fields } from '../util/validate.js';
import { exported, FORMATS, ofOneType } from './export.js';
import { FAILED_KINDS, failedLines, itemLines, type Lines, limited, withCursors } from './lines.js';
import {
  type Api,
  type ApiEnv,
  type ApiServices,
  capitalised,
  json,
  ofTask,
  positive,
  queryFlag,
  refusals,
} from './routing.js';
import { changeLine, failedLine, itemLine, logLine } from './schemas.js';
import { stream } from './streaming.js';

/** Not a literal type, which the router would take for one JSON value. */
const JSON_LINES: string = 'application/x-ndjson';

const cursor = (form: RegExp) =>
  z
    .string()
    .regex(new RegExp(`^$|${form.source}`), 'give the "cursor" of a line of this list')
    .transform((text) => text || undefined)
    .optional()
    .describe('The cursor of the last line that was read');
const limit = positive.optional().describe('The most lines to give');
const last = positive
  .max(1000)
  .optional()
  .describe('Gives this many of the latest lines, and takes no other parameter');
const run = positive.optional().describe('Only those of this run');
const inStream = { after: cursor(/^\d{1,15}-\d{1,15}$/), limit, last };
const ofItems = {
  run,
  type: z.string().optional().describe('Only those of this type'),
  partial: queryFlag.describe('Gives what is left in Redis, for a task whose sinks take its items'),
  held: queryFlag
    .transform((flag) => flag === 'true')
    .optional()
    .describe('Gives the held items in place of the others'),
};

const listRoute = <Query extends z.ZodRawShape>(name: string, summary: string, line: z.ZodType, query: Query) =>
  createRoute({
    method: 'get',
    path: `/tasks/{id}/${name}`,
    operationId: `list${capitalised(name)}`,
    summary,
    request: { params: ofTask, query: fields(query) },
    responses: {
      ...refusals(404, 409),
      200: { description: 'One object a line', content: { [JSON_LINES]: { schema: line } } },
    },
  });

const items = listRoute('items', 'Its items, oldest first', itemLine, {
  ...inStream,
  after: cursor(/^(\d{1,15}-\d{1,15})?(\.\d{1,15}|(,(\d{1,15}-\d{1,15})?)*)$/),
  ...ofItems,
});
const failed = listRoute('failed', 'Its failed requests, then the items that a sink refused', failedLine, {
  after: cursor(HASH_CURSOR),
  limit,
  only: z
    .enum(FAILED_KINDS)
    .optional()
    .describe('"snapshots" is the requests that have one; those lines have no cursor'),
  gone: queryFlag.describe('Only the pages that are gone, or only the other entries'),
});
const kind = z.enum(CHANGE_KINDS).optional().describe('Only those of this kind');
const changes = listRoute('changes', 'What was added, changed and removed, oldest first', changeLine, {
  ...inStream,
  last: last.describe('Gives this many of the latest lines, and takes only "run" and "kind"'),
  run,
  kind,
});
const logs = listRoute('logs', 'Its log, oldest first', logLine, inStream);

const GAPS_HEADER = 'Crawl-Gaps';

const format = z.enum(FORMATS).default('jsonl');
const FILE = { 'application/octet-stream': { schema: { type: 'string' as const } } };
const current = queryFlag
  .transform((flag) => flag === 'true')
  .optional()
  .describe('Gives the latest version of each keyed item that is not removed');

const exportItems = createRoute({
  method: 'get',
  path: '/tasks/{id}/export',
  operationId: 'exportItems',
  summary: 'Its items as a file, with nothing around them',
  request: { params: ofTask, query: fields({ format, ...ofItems, current }) },
  responses: {
    ...refusals(404, 409),
    200: {
      description: `The file. If it has only a part of the items, the header ${GAPS_HEADER} says why.`,
      content: FILE,
    },
  },
});

const exportChanges = createRoute({
  method: 'get',
  path: '/tasks/{id}/changes/export',
  operationId: 'exportChanges',
  summary: 'Its changes as a file',
  request: { params: ofTask, query: fields({ format, run, kind }) },
  responses: { ...refusals(404), 200: { description: 'The file', content: FILE } },
});

const listTypes = createRoute({
  method: 'get',
  path: '/tasks/{id}/types',
  operationId: 'listTypes',
  summary: 'The types of its items in Redis. This reads them all.',
  request: { params: ofTask, query: fields({ current }) },
  responses: {
    ...refusals(404, 409),
    200: json('By name', z.object({ types: z.array(z.object({ type: z.string(), items: z.int() })) })),
  },
});

const getSnapshot = createRoute({
  method: 'get',
  path: '/tasks/{id}/snapshots/{snapshot}/{part}',
  operationId: 'getSnapshot',
  summary: 'What the page of a failed request showed',
  request: { params: ofTask.extend({ snapshot: z.string(), part: z.enum(['screenshot', 'html']) }) },
  responses: {
    ...refusals(404),
    200: {
      description: 'The part',
      content: { 'image/jpeg': { schema: { type: 'string' } }, 'text/plain': { schema: { type: 'string' } } },
    },
  },
});

async function checkRun({ view }: TaskReader, run: number | undefined): Promise<void> {
  const latest = (await view.frontier.status()).run;
  if (run && run > latest) throw new NotFound(`task ${view.record.id} has no run ${run}; its latest is ${latest}`);
}

/** Throws if a list of the task's items would look whole and not be. */
async function checkWhole(
  reader: TaskReader,
  query: { type?: string; partial?: string; held?: boolean; current?: boolean; last?: number; after?: string },
): Promise<void> {
  if (query.last || query.held || query.current || query.partial === 'true' || (await isLeftBySinks(reader, query)))
    return;
  const { taskid, itemsLeave } = await reader.view.info();
  // Counting reads every item, so it is done only for a list's first page.
  if (!itemsLeave && (query.after || !(await countTaken(reader, query)))) return;
  throw new WrongState(
    `the sinks of task ${taskid} take its items out of Redis; read them where they went, or add partial=true for any that remain`,
  );
}

/** An item's cursor has a part for each partition, and a held item's has a dot. */
function checkCursor({ view }: TaskReader, { after, held }: { after?: string; held?: boolean }): void {
  if (!after) return;
  if (held ? /\d\./.test(after) : !after.includes('.') && after.split(',').length === view.record.partitions) return;
  throw new InputError('"after" is a cursor of another task or list; give the "cursor" of a line of this list');
}

function fileHeaders(
  id: number,
  { run, format }: { run?: number; format: string },
  about: (string | false | undefined)[],
) {
  const name = ['task', id, run && `run-${run}`, ...about].filter(Boolean).join('-');
  return {
    'content-type': 'application/octet-stream',
    'content-disposition': `attachment; filename="${name}.${format}"`,
  };
}

/** The routes whose answers may be of any size. */
export function addListRoutes(api: Api, { client }: ApiServices): void {
  /** The lists of a task that is deleted meanwhile just end, so the task is looked for again at the end. */
  async function* whole<Chunk>(id: number, chunks: AsyncIterable<Chunk>): AsyncIterable<Chunk> {
    yield* chunks;
    await client.view(id);
  }

  async function send<Query extends { after?: string; limit?: number; last?: number; run?: number }>(
    c: Context<ApiEnv>,
    query: Query,
    read: (reader: TaskReader, query: Query) => Lines,
    takenWithLast: string[] = [],
  ): Promise<Response> {
    const id = Number(c.req.param('id'));
    const reader = await client.reader(id);
    await checkRun(reader, query.run);
    const other = Object.keys(query).find((name) => name !== 'last' && !takenWithLast.includes(name));
    if (query.last && other) throw new InputError(`"last" does not go with "${other}"; leave one of them out`);
    async function* text(): AsyncIterable<string> {
      for await (const batch of limited(read(reader, query), query.limit))
        if (batch.length) yield* formatLines(batch.map((json) => ({ json })));
    }
    return stream(c, { 'content-type': JSON_LINES }, whole(id, text()));
  }

  api.openapi(items, (c) =>
    send(c, c.req.valid('query'), async function* (reader, query) {
      await checkWhole(reader, query);
      checkCursor(reader, query);
      yield* itemLines(reader, query);
    }),
  );
  api.openapi(failed, (c) => send(c, c.req.valid('query'), failedLines));
  api.openapi(changes, (c) =>
    send(c, c.req.valid('query'), (reader, query) => withCursors(reader.changes(query)), ['run', 'kind']),
  );
  api.openapi(logs, (c) => send(c, c.req.valid('query'), (reader, query) => withCursors(reader.logs(query))));
  api.openapi(exportItems, async (c) => {
    const [{ id }, query] = [c.req.valid('param'), c.req.valid('query')];
    const reader = await client.reader(id);
    await checkRun(reader, query.run);
    await checkWhole(reader, query);
    const gaps = new Set((query.held ? [] : await findGaps(reader, query)).map(({ kind }) => kind));
    // A type is text that a spider chose, so little of it may reach a header.
    const about = [query.current && 'current', query.type?.replace(/[^\w-]+/g, '_').slice(0, 64)];
    const headers = { ...fileHeaders(id, query, about), ...(gaps.size > 0 && { [GAPS_HEADER]: [...gaps].join(', ') }) };
    const batches = whole(id, ofOneType(itemsOfKnownType(reader, query, '"type"'), query.format));
    return stream(c, headers, exported(batches, query.format, c.req.raw.signal));
  });
  api.openapi(exportChanges, async (c) => {
    const [{ id }, query] = [c.req.valid('param'), c.req.valid('query')];
    const reader = await client.reader(id);
    await checkRun(reader, query.run);
    const rows = whole(id, toChangeRows(reader.changes(query), `changes.${query.format}`));
    return stream(c, fileHeaders(id, query, ['changes']), exported(rows, query.format, c.req.raw.signal));
  });
  api.openapi(listTypes, async (c) => {
    const counts = new Map<string, number>();
    for await (const batch of (await client.reader(c.req.valid('param').id)).items(c.req.valid('query'))) {
      c.req.raw.signal.throwIfAborted();
      for (const { type } of batch) counts.set(type, (counts.get(type) ?? 0) + 1);
    }
    return c.json(
      { types: [...counts].map(([type, items]) => ({ type, items })).sort((a, b) => a.type.localeCompare(b.type)) },
      200,
    );
  });
  api.openapi(getSnapshot, async (c) => {
    const { id, snapshot, part } = c.req.valid('param');
    const body = await (await client.view(id)).frontier.logs.snapshot(snapshot, part);
    if (!body) throw new NotFound('this snapshot is no longer kept; retry the request to take another');
    // A site wrote this HTML, so it must never be served as HTML.
    return new Response(new Uint8Array(body), {
      headers: { 'content-type': part === 'html' ? 'text/plain; charset=utf-8' : 'image/jpeg' },
    });
  });
}
