import { STATUS_CODES } from 'node:http';
import { unescape as percentDecoded } from 'node:querystring';
import { parseItem, serialise } from '../../items/pipeline/serialise.js';
import type { WebhookEvent, WebhookOptions } from '../../spider/webhook.js';
import { messageOf } from '../../util/errors.js';

const TIMEOUT_MS = 15_000;

/** The endpoint gave no answer, so its other messages need not be tried now. */
export class Unreachable extends Error {}

/** Posts one event, and throws unless the answer is a success. */
export async function post({ url, secret, body: bodyOf }: WebhookOptions, id: string, json: string): Promise<void> {
  const body = bodyOf ? serialise(Object(await bodyOf(parseItem<WebhookEvent>(json)))) : json;
  const now = new Date();
  const headers: Record<string, string> = {
    'content-type': 'application/json',
    'user-agent': 'crawl-cluster',
    'webhook-id': id,
    'webhook-timestamp': String(Math.floor(now.getTime() / 1000)),
  };
  if (secret) {
    const { Webhook } = await import('standardwebhooks');
    headers['webhook-signature'] = new Webhook(secret).sign(id, now, body);
  }
  const target = new URL(url);
  if (target.username) {
    headers.authorization = `Basic ${Buffer.from(percentDecoded(`${target.username}:${target.password}`)).toString('base64')}`;
    Object.assign(target, { username: '', password: '' });
  }
  const request = {
    method: 'POST',
    headers,
    body,
    redirect: 'manual',
    signal: AbortSignal.timeout(TIMEOUT_MS),
  } as const;
  const response = await fetch(target, request).catch((error) => {
    throw new Unreachable(
      error.name === 'TimeoutError' ? `no answer in ${TIMEOUT_MS / 1000} s` : messageOf(error.cause ?? error),
    );
  });
  await response.body?.cancel();
  if (!response.ok) throw new Error(`HTTP ${response.status} ${STATUS_CODES[response.status] ?? ''}`.trim());
}
