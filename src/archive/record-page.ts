import type { Attempt } from '../engine/attempt.js';
import type { DonePage, Events, FailedPage, Observer } from '../engine/observers.js';
import type { HandledPage } from '../engine/page/handled-page.js';
import { hasBody, type SourcePage } from '../engine/page/source.js';
import { findBodyFile } from '../fetch/body.js';
import { isPage, sentBody } from '../fetch/browser/page/raw-body.js';
import type { ChainContext } from '../fetch/chain.js';
import type { PageNote } from '../frontier/frontier.js';
import type { Archive } from './archive.js';
import { type ArchivedPage, hashRendering, pickHead, type RecordAddress } from './archived-page.js';
import { Scrubber } from './scrub.js';

type Content = Omit<ArchivedPage, 'request' | 'depth'>;

/** What only a tab or a temporary file has, taken before the handler runs. A large download is not archived. */
async function readContent(
  { response, exchanges }: SourcePage,
  { tabs: { current: tab }, route, transport, task }: ChainContext,
): Promise<Omit<Content, 'fetched'> | undefined> {
  if (!hasBody(response)) return { head: response, captured: exchanges };
  const file = findBodyFile(response);
  if (file && !(isPage(response) && file.size <= route.maxBodyBytes)) return undefined;
  const head = pickHead(response);
  if (!transport.renders) return { head, body: response.bytes() };
  const rendered = { head, captured: exchanges, rendering: hashRendering(task.spider.route(route.name)) };
  if (tab?.navigation?.raw || (!tab && !isPage(response))) return { ...rendered, body: response.bytes() };
  const networkId = tab?.navigation?.networkId;
  return {
    ...rendered,
    dom: response.text(),
    body: tab && networkId ? await sentBody(tab.cdp, networkId, head) : undefined,
  };
}

/** Archives each page that is done. One whose handler threw is archived too, for a fixed handler to reparse. */
export class Recorder implements Observer {
  readonly #contents = new WeakMap<HandledPage, Content>();

  constructor(private readonly archive: Archive) {}

  async pageFetched({ handled, page, context }: Events['pageFetched']): Promise<void> {
    const content = await readContent(page, context);
    if (!content) return;
    handled.calls = [];
    this.#contents.set(handled, { ...content, fetched: handled.calls });
  }

  pageDone({ attempt, note, result, fetchedIn }: DonePage): Promise<void> | undefined {
    return fetchedIn === undefined ? this.pageFailed({ attempt, note, handled: result.handled }) : undefined;
  }

  pageFailed({ attempt, note, handled }: Omit<FailedPage, 'route'>): Promise<void> | undefined {
    const content = handled && this.#contents.get(handled);
    return content && record(this.archive, attempt, note, content);
  }
}

/** Writes a page, and notes its address for the frontier to keep. */
async function record(
  archive: Archive,
  { task, stored, lease, info }: Attempt,
  note: PageNote,
  content: Content,
): Promise<void> {
  const { url, method, headers, body, bodyEncoding, meta, category, session, site, referer } = stored;
  const request = { url, method, headers, body, bodyEncoding, meta, category, session, site, referer };
  const page = new Scrubber(task.spider.settings).page({ ...content, request, depth: lease.depth });
  const span = await archive.write(page, lease.run);
  note.archived = JSON.stringify({
    page: note.id,
    url: page.request.url,
    route: info.route,
    ...span,
  } satisfies RecordAddress);
}
