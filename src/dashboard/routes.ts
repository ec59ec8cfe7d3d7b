import type { IncomingMessage, ServerResponse } from 'node:http';
import { Registry as MetricsRegistry } from 'prom-client';
import * as z from 'zod';
import type { Client } from '../cluster/client/client.js';
import { clusterMetrics } from '../cluster/monitoring/cluster-metrics.js';
import { crawlableUrl } from '../spider/request.js';
import { InputError, messageOf } from '../util/errors.js';
import { check } from '../util/validate.js';
import { jsonLinesOf, sendFile, sendItems } from './download.js';
import { HttpError, readJson, send, sendJson, TEXT } from './exchange.js';
import {
  MAX_TASKS,
  readFailures,
  readFleet,
  readHistory,
  readItems,
  readLatestChanges,
  readTask,
  TASKS_LISTED,
} from './readings.js';
import type { Sampler } from './sampler.js';

const LOG_LINES_SHOWN = 300;

export type Action = 'pause' | 'resume' | 'rerun' | 'retry' | 'release' | 'discard' | 'cancel';

export interface RouteContext {
  request: IncomingMessage;
  response: ServerResponse;
  query: Record<string, string>;
  /** What the pattern's groups matched. */
  parts: string[];
}

/** The pattern is for the method and path, as in "GET /metrics". */
export type Route = [pattern: RegExp, handle: (context: RouteContext) => Promise<void>];

const count = z.coerce.number().int().min(1);
const fleetQuery = z.object({ limit: count.max(MAX_TASKS).default(TASKS_LISTED) });
const itemsQuery = z.object({ run: count.optional(), type: z.string().optional() });
const pushBody = z.object({ lines: z.string() });

/** Validates every line first. A task would put a bad line in its failed list; here the user can be told instead. */
function entriesIn(text: string): string[] {
  const lines = text.split('\n').map((line) => line.trim());
  for (const [index, line] of lines.entries()) {
    try {
      if (line.startsWith('{')) JSON.parse(line);
      else if (line) crawlableUrl(line);
    } catch (error) {
      throw new InputError(`line ${index + 1}: ${messageOf(error)}`);
    }
  }
  if (!lines.some(Boolean)) throw new InputError('give at least one URL');
  return lines.filter(Boolean);
}

/** A route under one task, whose id is taken out of `parts`. */
function ofTask(method: string, rest: string, handle: (id: number, context: RouteContext) => Promise<void>): Route {
  const pattern = new RegExp(`^${method} /api/tasks/(\\d{1,15})${rest}$`);
  return [pattern, ({ parts: [id, ...parts], ...context }) => handle(Number(id), { ...context, parts })];
}

function reading(rest: string, read: (id: number) => Promise<unknown>): Route {
  return ofTask('GET', rest, async (id, { response }) => sendJson(response, await read(id)));
}

/** The routes that need Redis, and the token if one is set. */
export function routesOf(client: Client, sampler: Sampler): Route[] {
  return [
    [
      /^GET \/metrics$/,
      async ({ response }) => send(response, MetricsRegistry.PROMETHEUS_CONTENT_TYPE, await clusterMetrics(client)),
    ],
    [
      /^GET \/api\/fleet$/,
      async ({ response, query }) =>
        sendJson(response, await readFleet(client, sampler, check(fleetQuery, query, 'the query').limit)),
    ],
    reading('', (id) => readTask(client, sampler, id)),
    reading('/breakdown', async (id) => (await client.diagnostics(id)).breakdown()),
    reading('/history', (id) => readHistory(client, id)),
    reading('/items', (id) => readItems(client, id)),
    reading('/changes', (id) => readLatestChanges(client, id)),
    reading('/failures', (id) => readFailures(client, id)),
    reading('/log', async (id) => (await (await client.diagnostics(id)).logs({ limit: LOG_LINES_SHOWN })).lines),
    ofTask('GET', '/snapshots/([^/]+)/(screenshot|html)', async (id, { response, parts: [name = '', part] }) => {
      const body = await (await client.diagnostics(id)).snapshot(name, part as 'screenshot' | 'html');
      if (!body) throw new HttpError(404, 'this snapshot is no longer kept; retry the request to take another');
      // A site wrote this HTML, so it must never be served as HTML.
      send(response, part === 'html' ? TEXT : 'image/jpeg', body);
    }),
    ofTask('GET', '/items\\.(jsonl|json|csv)', async (id, { response, query, parts: [format = ''] }) =>
      sendItems(response, await client.view(id), format, check(itemsQuery, query, 'the query')),
    ),
    ofTask('GET', '/failures\\.jsonl', async (id, { response }) => {
      // An unknown task must be refused before the headers go.
      await client.view(id);
      await sendFile(response, `task-${id}-failures.jsonl`, jsonLinesOf(client.failed(id, { bigint: true })));
    }),
    ofTask('GET', '/changes\\.jsonl', async (id, { response }) => {
      await client.view(id);
      await sendFile(response, `task-${id}-changes.jsonl`, jsonLinesOf(client.changes(id, { bigint: true })));
    }),
    ofTask(
      'POST',
      '/(pause|resume|rerun|retry|release|discard|cancel)',
      async (id, { request, response, parts: [action] }) => {
        await readJson(request, z.object({}));
        await client[action as Action](id);
        sendJson(response, {});
      },
    ),
    ofTask('POST', '/push', async (id, { request, response }) => {
      const entries = entriesIn((await readJson(request, pushBody)).lines);
      await client.push(id, entries);
      sendJson(response, { pushed: entries.length });
    }),
  ];
}
