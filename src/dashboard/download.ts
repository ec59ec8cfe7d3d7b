import { createReadStream } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import type { ServerResponse } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { ItemQuery, TaskView } from '../cluster/client/task-view.js';
import { linesOf } from '../items/export/json.js';
import { openOutput } from '../items/export/open-output.js';
import { serialise } from '../items/pipeline/serialise.js';

/** Sends text as a file that a browser saves and never shows. `name` must hold nothing that a user or a site wrote. */
export function sendFile(response: ServerResponse, name: string, text: AsyncIterable<string | Buffer>): Promise<void> {
  response.writeHead(200, {
    'content-type': 'application/octet-stream',
    'content-disposition': `attachment; filename="${name}"`,
  });
  return pipeline(text, response);
}

export async function* jsonLinesOf(values: AsyncIterable<object>): AsyncIterable<string> {
  for await (const value of values) yield `${serialise(value)}\n`;
}

async function* itemLines(view: TaskView, query: ItemQuery): AsyncIterable<string> {
  for await (const batch of view.items(query)) yield* linesOf(batch);
}

/** Sends what `crawl-cluster items` would write. */
export async function sendItems(
  response: ServerResponse,
  view: TaskView,
  format: string,
  query: ItemQuery,
): Promise<void> {
  const name = `task-${view.record.id}${query.run ? `-run-${query.run}` : ''}.${format}`;
  if (format === 'jsonl') return sendFile(response, name, itemLines(view, query));
  // The other formats are written to a file, since a CSV's header depends on its last item.
  const folder = await mkdtemp(join(tmpdir(), 'crawl-cluster-download-'));
  try {
    const output = await openOutput(join(folder, name));
    try {
      for await (const batch of view.items(query)) {
        if (response.destroyed) return;
        await output.write(batch);
      }
    } finally {
      await output.close();
    }
    await sendFile(response, name, createReadStream(join(folder, name)));
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
