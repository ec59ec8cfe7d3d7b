import type { Page } from 'playwright';
import { findOwnSession } from './private-page.js';

/**
 * Turns Playwright's `request` and `response` events off or on. Inside a booted app they cost a sixth of a page's CPU
 * although nobody listens. Playwright has no public switch, so where its private one is out of reach they stay on.
 */
export async function setNetworkEvents(page: Page, on: boolean): Promise<void> {
  await findOwnSession(page)?.send(on ? 'Network.enable' : 'Network.disable');
}
