import { onTestFinished } from 'vitest';
import { startChangingShop } from '../../../fixtures/changing-shop.js';
import { Spider } from '../../../src/spider/spider.js';
import { tempFolder } from '../../support/files.js';
import { runInProcess } from '../../support/in-process.js';

export const asText = ({ $, emit }) =>
  emit({
    sku: $('.sku').text(),
    title: $('h1').text(),
    price: $('main > .price').text(),
    stock: $('.stock').text(),
    badge: $('.badge').text(),
  });

export const asNumber = ({ $, emit }) =>
  emit({ sku: $('.sku').text(), title: $('h1').text(), price: Number($('.price').text().replace('$', '')) });

/** A shop, and a way to run a spider on it again and again, in this process. */
export async function monitoredShop(settings = {}, size = 40) {
  const shop = await startChangingShop(size);
  onTestFinished(() => shop.stop());
  const folder = tempFolder();
  function run({ handle = asText, version = '', ...options } = {}) {
    const list = ({ follow }) => {
      follow('a.product');
      follow('a.next');
    };
    const routes = { list: { match: '/list/*', list: true, handle: list }, product: { match: '/item/*', handle } };
    const definition = { name: 'shop', mode: 'static', retries: 0, startUrls: [`${shop.url}/list/1`], routes };
    const spider = new Spider({ ...definition, revisitAfter: 1, ...settings }, {}, undefined, undefined, version);
    return runInProcess(spider, folder, { version, ...options });
  }
  return { shop, run };
}
