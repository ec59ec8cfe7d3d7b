import { readFileSync } from 'node:fs';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { Logger } from 'pino';
import * as z from 'zod';
import type { Client } from '../cluster/client/client.js';
import { type ListenAddress, listen } from '../cluster/monitoring/listen.js';
import { InputError, messageOf } from '../util/errors.js';
import { redacted } from '../util/redaction.js';
import { HttpError, readJson, send, sendJson, TEXT } from './exchange.js';
import type { Guard } from './guard.js';
import { TASKS_LISTED, tasksInView } from './readings.js';
import { watchRedis } from './redis-health.js';
import { routesOf } from './routes.js';
import { Sampler } from './sampler.js';

const POLICY = [
  "default-src 'none'",
  ...['script', 'style', 'img', 'connect'].map((kind) => `${kind}-src 'self'`),
  ...['base-uri', 'form-action', 'frame-ancestors', 'trusted-types'].map((name) => `${name} 'none'`),
  // With no policy allowed, the browser itself refuses to turn any string into markup.
  "require-trusted-types-for 'script'",
];

const HEADERS = {
  'content-security-policy': POLICY.join('; '),
  'x-content-type-options': 'nosniff',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'same-origin',
  'cache-control': 'no-store',
};

/** The page, which holds no data. The build puts these in static/. */
const FILES = [
  ['/', 'index.html', 'text/html; charset=utf-8'],
  ['/main.js', 'main.js', 'text/javascript; charset=utf-8'],
  ['/style.css', 'style.css', 'text/css; charset=utf-8'],
  ['/icon.svg', 'icon.svg', 'image/svg+xml'],
] as const;

const NO_REDIS = 'Redis is not answering; the dashboard will resume when it is back';

const signInBody = z.object({ token: z.string() });

interface DashboardOptions extends ListenAddress {
  guard: Guard;
  log: Logger;
}

interface Dashboard {
  url: string;
  close(): void;
}

export async function startDashboard(client: Client, { guard, log, ...address }: DashboardOptions): Promise<Dashboard> {
  const sampler = new Sampler(() => tasksInView(client, TASKS_LISTED), log);
  const routes = routesOf(client, sampler);
  const files = new Map(
    FILES.map(([path, name, type]) => [
      `GET ${path}`,
      { type, body: readFileSync(new URL(`static/${name}`, import.meta.url)) },
    ]),
  );

  async function handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const url = URL.parse(`http://dashboard${request.url}`);
    const line = `${request.method === 'HEAD' ? 'GET' : request.method} ${url?.pathname}`;
    // A health probe may use any host name and has no token. It learns only up or down, and sends nothing to Redis.
    if (line === 'GET /healthz') {
      return redisIsUp() ? send(response, TEXT, 'ok\n') : send(response, TEXT, `${NO_REDIS}\n`, 503);
    }
    guard.checkHost(request);
    guard.checkSite(request);
    const file = files.get(line);
    if (file) return send(response, file.type, file.body);
    if (line === 'POST /api/session') {
      guard.signIn((await readJson(request, signInBody)).token, request, response);
      return sendJson(response, {});
    }
    guard.checkToken(request);
    // Otherwise commands would pile up, and be carried out long after whoever gave them had given up.
    if (!redisIsUp()) throw new HttpError(503, NO_REDIS);
    for (const [pattern, route] of routes) {
      const parts = pattern.exec(line)?.slice(1);
      if (parts) return route({ request, response, parts, query: Object.fromEntries(url?.searchParams ?? []) });
    }
    throw new HttpError(404, 'there is nothing here; the dashboard is at /');
  }

  const server = createServer((request, response) => {
    response.setHeaders(new Map(Object.entries(HEADERS)));
    handle(request, response).catch((error) => {
      const status = error instanceof HttpError ? error.status : error instanceof InputError ? 400 : 500;
      const message = redacted(messageOf(error));
      if (status === 500 && !response.destroyed) log.error(`${request.method} ${request.url} failed: ${message}`);
      if (status === 401) response.setHeader('www-authenticate', 'Bearer');
      if (response.headersSent) response.destroy();
      else sendJson(response, { error: message }, status);
    });
  });
  const url = await listen(server, address, '--listen');
  const stop = new AbortController();
  const redisIsUp = watchRedis(() => client.workers(), stop.signal);
  void sampler.run(stop.signal);
  return {
    url,
    close() {
      stop.abort();
      server.close().closeAllConnections();
    },
  };
}
