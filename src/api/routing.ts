// What the files of routes share.
import type { HttpBindings } from '@hono/node-server';
import type { OpenAPIHono } from '@hono/zod-openapi';
import * as z from 'zod';
import type { Client } from '../cluster/client/client.js';
import type { RedisHealth } from './redis-health.js';
import type { Sampler } from './sampler.js';
import { errorSchema } from './schemas.js';

export type ApiEnv = { Bindings: HttpBindings };

export type Api = OpenAPIHono<ApiEnv>;

export interface ApiServices {
  client: Client;
  health: RedisHealth;
  sampler: Sampler;
  /** Whether a scrape may read them. */
  allowPrivateAddresses: boolean;
}

export interface Json<Schema> {
  description: string;
  content: { 'application/json': { schema: Schema } };
}

export function json<Schema extends z.ZodType>(description: string, schema: Schema): Json<Schema> {
  return { description, content: { 'application/json': { schema } } };
}

const REFUSALS = {
  400: 'A bad request',
  401: 'The token is missing or wrong',
  403: 'The token is read-only, or the request comes from another site or by another name',
  404: 'An unknown task or spider',
  409: 'Not in this state',
  413: 'The body is too large',
  415: 'The body is not JSON',
  422: 'The address is private, or robots.txt forbids the page',
  429: 'Too many calls are under way',
  502: 'The page failed',
  503: 'Redis is not answering or is full, or no worker can do it',
  504: 'The page took too long',
};

type Refusal = keyof typeof REFUSALS;
type Refusals = Record<Refusal, Json<typeof errorSchema>>;

/** The refusals that any route may give, and those named. */
export function refusals(...statuses: Refusal[]): Refusals {
  const all: Refusal[] = [400, 401, 403, 503, ...statuses];
  return Object.fromEntries(all.map((status) => [status, json(REFUSALS[status], errorSchema)])) as Refusals;
}

export const capitalised = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

export const positive = z.coerce.number('expected a number').int().min(1);

export const ofTask = z.object({ id: positive.describe("The task's id") });

/** A flag in a query, where every value is text. */
export const queryFlag = z.enum(['true', 'false']).optional();
