// What a spider gets from `import 'crawl-cluster'`.

export type { Extracted, Field, Fields } from './html/fields/field.js';
export type { ItemChange } from './items/changes/change.js';
export { fileSink } from './items/sinks/files/file-sink.js';
export { mysql } from './items/sinks/mysql/mysql.js';
export { postgres } from './items/sinks/postgres/postgres.js';
export { redisList } from './items/sinks/redis-list.js';
export type {
  BrowserContext,
  Context,
  Interaction,
  Item,
  Params,
} from './spider/context.js';
export { defineSpider, type Route, type SpiderDefinition } from './spider/define.js';
export { defineJob, type JobContext } from './spider/job.js';
export type { Middleware } from './spider/middleware.js';
export { proxyList } from './spider/overrides.js';
export type { Parents } from './spider/parents.js';
export type { Request, RequestOptions } from './spider/request.js';
export type { Response } from './spider/response.js';
export { s3 } from './spider/s3.js';
export { secret } from './spider/secret.js';
export type { PipelineStep } from './spider/settings/items.js';
export type { Sink, SinkItem, SinkResult, SinkTask } from './spider/sink.js';
export { type WebhookEvent, webhook } from './spider/webhook.js';
export { FailRequest, RetryRequest } from './util/errors.js';
