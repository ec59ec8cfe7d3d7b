import { createServer } from 'node:http';
import { prometheusContentType } from 'prom-client';
import { messageOf } from '../../util/errors.js';
import { redacted } from '../../util/redaction.js';
import { type ListenAddress, listen } from './listen.js';

export interface Monitored {
  /** In Prometheus's text format. */
  metrics(): Promise<string>;
  /** Why it can't do its work, if it can't. */
  trouble(): Promise<string | undefined>;
}

type Answer = [status: number, body: string, type?: string];

/** Serves /metrics and /healthz for as long as the process lives, and gives the URL of the first. */
export async function serveMetrics(address: ListenAddress, flag: string, monitored: Monitored): Promise<string> {
  const server = createServer(async ({ method, url = '' }, response) => {
    const [status, body, type = 'text/plain; charset=utf-8'] = await answer(method, url, monitored).catch(
      (error): Answer => [503, `${redacted(messageOf(error))}\n`],
    );
    response.writeHead(status, { 'content-type': type, allow: 'GET, HEAD' }).end(body);
  });
  return `${await listen(server, address, flag)}/metrics`;
}

async function answer(method: string | undefined, url: string, monitored: Monitored): Promise<Answer> {
  const [path] = url.split('?');
  if (path !== '/metrics' && path !== '/healthz') return [404, 'only /metrics and /healthz are here\n'];
  if (method !== 'GET' && method !== 'HEAD') return [405, 'use GET\n'];
  if (path === '/metrics') return [200, await monitored.metrics(), prometheusContentType];
  const trouble = await monitored.trouble();
  return trouble ? [503, `${trouble}\n`] : [200, 'ok\n'];
}
