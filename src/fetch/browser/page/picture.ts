import type { Tab } from '../tab.js';
import { showPage } from './in-page.js';

const RESOURCES_WITHIN_MS = 5000;

/** The whole page as a PNG or a PDF, once its images and fonts have arrived. */
export async function takePicture(tab: Tab, format: 'png' | 'pdf', deadline: number): Promise<Buffer> {
  await Promise.all([tab.call(showPage), tab.standby.wake()]);
  await tab.call(loadResources, Math.min(RESOURCES_WITHIN_MS, (deadline - Date.now()) / 4));
  return format === 'png'
    ? tab.page.screenshot({ fullPage: true, timeout: 0 })
    : tab.page.pdf({ printBackground: true });
}

/** Runs in the page, from its source text. */
async function loadResources(ms: number): Promise<void> {
  const loaded = new Promise((resolve) => {
    if (document.readyState === 'complete') resolve(undefined);
    else addEventListener('load', resolve);
  });
  const images = [...document.images].map((image) => {
    // An image below the first screen would wait for a scroll.
    if (image.loading === 'lazy') image.loading = 'eager';
    return image.decode();
  });
  const late = new Promise((resolve) => setTimeout(resolve, ms));
  await Promise.race([Promise.allSettled([loaded, document.fonts.ready, ...images]), late]);
}
