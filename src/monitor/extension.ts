import type { Extension } from '../engine/extension.js';
import { createWarnEarly } from './early-warning.js';
import { FirstLook } from './first-run/first-look.js';
import { EarlyRelease } from './review/early-release.js';
import { GoodPageCollector } from './review/last-good.js';
import { PageReview } from './review/page-review.js';
import { reviewRun } from './review/review-run.js';
import { observeTraps } from './traps/observe-traps.js';
import { reportAbort } from './webhooks/abort.js';
import { readMessages, webhookReports } from './webhooks/outbox.js';
import { RunEvents } from './webhooks/run-events.js';
import { storeWebhooks } from './webhooks/stored-webhooks.js';

/** Reviews each run, looks for crawl traps, and tells the spider's webhooks. */
export const monitor: Extension = {
  open(task) {
    const events = new RunEvents(task);
    const warn = createWarnEarly(task, events);
    return {
      observers: [
        new PageReview(task),
        new GoodPageCollector(task.kv),
        new FirstLook(task),
        new EarlyRelease(task, warn),
        observeTraps(task, warn),
        events,
      ],
      systemWork: { review: reviewRun },
    };
  },
  observesRunEnd: ({ settings }) => settings.notify.length > 0,
  report: async (kv) => ({ webhooks: await webhookReports(kv) }),
  notifier: { store: storeWebhooks, backlog: async (kv) => (await readMessages(kv)).length, reportAbort },
};
