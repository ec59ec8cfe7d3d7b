import { getOrCreate } from '../../util/maps.js';
import type { Session } from './private-page.js';

interface Attached {
  sessionId: string;
  targetInfo: { targetId: string; openerId?: string };
}

/** For each browser: the parameters of `Emulation.setUserAgentOverride`, by the id of the page that they were set on. */
const overridesByBrowser = new WeakMap<Session, Map<string, object>>();

/** Has the popups of a page, and theirs, start with its user agent. Chromium gives them that of the browser. */
export function passOnToPopups(page: Session, targetId: string, override: object): void {
  const browser = page._connection.rootSession;
  getOrCreate(overridesByBrowser, browser, () => watchPopups(browser)).set(targetId, override);
}

function watchPopups(browser: Session): Map<string, object> {
  const overrides = new Map<string, object>();
  browser.on('Target.detachedFromTarget', ({ targetId }: { targetId: string }) => overrides.delete(targetId));
  browser.on('Target.attachedToTarget', ({ sessionId, targetInfo: { targetId, openerId = '' } }: Attached) => {
    const [override, popup] = [overrides.get(openerId), browser._connection._sessions.get(sessionId)];
    if (!override || !popup) return;
    overrides.set(targetId, override);
    // Playwright sets the popup up while it is paused. Only just before it resumes is ours the last word.
    const send = popup.send.bind(popup);
    popup.send = (method, params) => {
      if (method === 'Runtime.runIfWaitingForDebugger')
        send('Emulation.setUserAgentOverride', override).catch(() => {});
      return send(method, params);
    };
  });
  return overrides;
}
