import type { BareTab } from './bare-tab.js';
import { findPrivatePage, type PrivatePage } from './private-page.js';

/** Sets the scripts that run at the start of a page's documents and web workers, in place of those set before. */
export type SetStartScripts = (scripts: { document: string; worker: string }) => Promise<void>;

export function openStartScripts({ page, unwatched }: Pick<BareTab, 'page' | 'unwatched'>): SetStartScripts {
  const privatePage = findPrivatePage(page);
  return privatePage ? byOwnSession(privatePage) : byPublicMethods(unwatched);
}

/** Playwright starts a worker before anyone else can reach it, and its `addInitScript` waits for the old page's frames. */
function byOwnSession(page: PrivatePage): SetStartScripts {
  const session = page.delegate._mainFrameSession._client;
  // Playwright gives this to each frame that gets a process of its own.
  const forFrames = { source: '' };
  let expression = '';
  let added: object | undefined;
  page.initScripts.push(forFrames);
  page.on('worker', () => {
    const newest = session._connection._sessions.get([...page._workers.keys()].at(-1) ?? '');
    // It fails when the worker has ended.
    newest?.send('Runtime.evaluate', { expression }).catch(() => {});
  });
  return async ({ document: source, worker }) => {
    [forFrames.source, expression] = [source, worker];
    [added] = await Promise.all([
      session.send('Page.addScriptToEvaluateOnNewDocument', { source }),
      added && session.send('Page.removeScriptToEvaluateOnNewDocument', added),
    ]);
  };
}

/** Here a worker gets its script only once its own has run. */
function byPublicMethods(page: BareTab['unwatched']): SetStartScripts {
  let expression = '';
  let added: { dispose(): Promise<void> } | undefined;
  page.on('worker', (worker) => worker.evaluate(expression).catch(() => {}));
  return async ({ document, worker }) => {
    expression = worker;
    [added] = await Promise.all([page.addInitScript(document), added?.dispose()]);
  };
}
