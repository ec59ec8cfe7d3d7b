import { readFileSync } from 'node:fs';
import { createServer, type IncomingMessage } from 'node:http';
import { getRequestListener } from '@hono/node-server';
import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response';
import { Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import type { Logger } from 'pino';
import { prometheusContentType } from 'prom-client';
import * as z from 'zod';
import { createApi } from '../api/api.js';
import { answerTo, HttpError } from '../api/errors.js';
import { NO_REDIS, RedisHealth } from '../api/redis-health.js';
import type { ApiEnv, ApiServices } from '../api/routing.js';
import { Sampler } from '../api/sampler.js';
import type { Client } from '../cluster/client/client.js';
import { clusterMetrics } from '../cluster/monitoring/cluster-metrics.js';
import { type ListenAddress, listen } from '../cluster/monitoring/listen.js';
import { NotFound } from '../util/errors.js';
import { check } from '../util/validate.js';
import { type Guard, hasBody, isChange, type Session } from './guard.js';
import { SignOuts } from './sign-outs.js';

const MAX_BODY_BYTES = 2 ** 20;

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

const signInBody = z.object({ token: z.string() });

interface DashboardOptions extends ListenAddress {
  guard: Guard;
  log: Logger;
  allowPrivateAddresses?: boolean;
}

/** A request passes the steps from top to bottom, until one answers or refuses it. */
function createApp(services: ApiServices, guard: Guard, signOuts: SignOuts): Hono<ApiEnv> {
  const { client, health } = services;
  const authenticate = async (request: IncomingMessage): Promise<Session> => {
    const { readOnly, sessionId } = guard.checkToken(request);
    if (sessionId) await signOuts.check(sessionId, isChange(request));
    return { readOnly };
  };
  const app = new Hono<ApiEnv>();
  // A health probe may use any host name and has no token. It learns only up or down, and sends nothing to Redis.
  app.get('/healthz', (c) => (health.isUp ? c.text('ok\n') : c.text(`${NO_REDIS}\n`, 503)));
  app.use(({ env: { incoming }, req }, next) => {
    guard.checkHost(incoming);
    guard.checkSite(incoming);
    // Many clients name a type for a body that they do not send, which the router would try to parse.
    if (!hasBody(incoming)) req.raw.headers.delete('content-type');
    return next();
  });
  app.get('/', async (c, next) => {
    const token = c.req.query('token');
    if (token === undefined) return next();
    // An old link leads to the sign-in form. Either way, the token leaves the address bar.
    if (guard.accepts(token)) c.header('set-cookie', guard.cookieFor(token, c.env.incoming));
    return c.redirect('./', 303);
  });
  for (const [path, name, type] of FILES) {
    const text = readFileSync(new URL(`static/${name}`, import.meta.url), 'utf8');
    app.get(path, (c) => c.body(text, 200, { 'content-type': type }));
  }
  const onError = (): never => {
    throw new HttpError(413, 'the body is larger than 1 MB; send it in parts');
  };
  app.use(bodyLimit({ maxSize: MAX_BODY_BYTES, onError }));
  app.post('/session', async (c) => {
    const { token } = check(signInBody, await c.req.json().catch(() => undefined), 'the body');
    return c.json({}, 200, { 'set-cookie': guard.cookieFor(token, c.env.incoming) });
  });
  app.delete('/session', async (c) => {
    const session = guard.findSession(c.env.incoming);
    if (session) await signOuts.add(session.sessionId);
    return c.json({}, 200, { 'set-cookie': guard.cookieFor(undefined, c.env.incoming) });
  });
  app.get('/session', async (c) => c.json(await authenticate(c.env.incoming)));
  app.use(async (c, next) => {
    await authenticate(c.env.incoming);
    return next();
  });
  app.get('/metrics', async (c) =>
    c.body(await health.whileUp(() => clusterMetrics(client)), 200, { 'content-type': prometheusContentType }),
  );
  app.route('/v1', createApi(services));
  app.all('*', () => {
    throw new NotFound('there is nothing here; the dashboard is at /, and its API at /v1');
  });
  return app;
}

export async function startDashboard(client: Client, options: DashboardOptions) {
  const { guard, log, allowPrivateAddresses = false, ...address } = options;
  const health = new RedisHealth(client);
  const sampler = new Sampler(client, log);
  const services = { client, health, sampler, allowPrivateAddresses };
  const app = createApp(services, guard, new SignOuts(services, log)).onError((error, c) => {
    const { outgoing } = c.env;
    const { status, body } = answerTo(error);
    const isAnswered = outgoing.headersSent || outgoing.destroyed;
    if (status === 500 && !isAnswered) log.error(`${c.req.method} ${c.req.path} failed: ${body.error}`);
    if (!isAnswered) return c.json(body, status, status === 401 ? { 'www-authenticate': 'Bearer' } : {});
    if (!outgoing.writableEnded) outgoing.destroy();
    return RESPONSE_ALREADY_SENT;
  });
  const answer = getRequestListener(app.fetch);
  const server = createServer((request, response) =>
    answer(request, response.setHeaders(new Map(Object.entries(HEADERS)))),
  );
  const url = await listen(server, address, '--listen');
  const stop = new AbortController();
  void health.run(stop.signal);
  void sampler.run(stop.signal);
  return {
    url,
    close() {
      stop.abort();
      server.close().closeAllConnections();
    },
  };
}
