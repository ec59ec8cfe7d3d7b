import { OpenAPIHono } from '@hono/zod-openapi';
import { NotFound } from '../util/errors.js';
import { toInputError } from '../util/validate.js';
import { addCommandRoutes } from './command-routes.js';
import { addListRoutes } from './list-routes.js';
import { addReadRoutes } from './read-routes.js';
import type { Api, ApiEnv, ApiServices } from './routing.js';
import { addScrapeRoute } from './scrape-route.js';

const PARTS: Record<string, string> = {
  json: 'the body',
  param: 'the path',
  query: 'the query',
  header: 'the headers',
};

/** The routes under /v1. Whoever mounts them checks the token, limits the body and answers errors. */
export function createApi(services: ApiServices): Api {
  const api = new OpenAPIHono<ApiEnv>({
    defaultHook(result) {
      if (!result.success) throw toInputError(result.error, PARTS[result.target] ?? 'the request');
    },
  });
  api.openAPIRegistry.registerComponent('securitySchemes', 'token', { type: 'http', scheme: 'bearer' });
  api.get('/openapi.json', (c) =>
    c.json(
      api.getOpenAPI31Document({
        openapi: '3.1.0',
        info: {
          title: 'crawl-cluster',
          version: '1',
          description: 'A later release may add routes and fields, and takes none away.',
        },
        servers: [{ url: '/v1' }],
        security: [{ token: [] }],
      }),
    ),
  );
  // A command has a stricter check of its own.
  api.get('*', (_, next) => services.health.whileUp(next));
  for (const add of [addReadRoutes, addCommandRoutes, addListRoutes, addScrapeRoute]) add(api, services);
  api.all('*', ({ req }) => {
    throw new NotFound(`the API has no route for ${req.method} on this path; /v1/openapi.json lists its routes`);
  });
  return api;
}
