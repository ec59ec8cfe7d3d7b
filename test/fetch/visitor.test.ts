import { expect, test } from 'vitest';
import { jsonLines, ok } from '../support/cli.js';
import { spiderFile, tempFolder } from '../support/files.js';
import { serve } from '../support/sites.js';
import { FULL } from '../support/size.js';

const FACTS = `[navigator.language, (1234.5).toLocaleString(), new Date(0).getHours()].join(' ')`;
const PAGE = `<iframe src="/frame"></iframe><script>
  const facts = ${FACTS};
  const inWorker = new Promise((done) => (new Worker('/worker.js').onmessage = ({ data }) => done(data)));
  const position = new Promise((done) =>
    navigator.geolocation.getCurrentPosition(({ coords }) => done([coords.latitude, coords.longitude]), () => done(null)));
  Promise.all([inWorker, position, fetch('/call')]).then(([worker, position]) => {
    const seen = { facts, worker, position, size: [innerWidth, innerHeight, screen.width] };
    document.body.insertAdjacentHTML('beforeend', '<pre>' + JSON.stringify(seen) + '</pre>');
  });
</script>`;
const FRENCH_MACHINE = { TZ: 'America/Martinique', LANG: 'fr_FR.UTF-8', LC_ALL: 'fr_FR.UTF-8', LANGUAGE: 'fr' };

const VISITORS = [
  {
    visitor: 'the default visitor',
    settings: '',
    header: 'en-US,en;q=0.9',
    facts: 'en-US 1,234.5 0',
    rest: { size: [1280, 720, 1280], position: null },
  },
  {
    visitor: "the spider's visitor",
    settings: `locale: 'de_de', timeZone: 'asia/tokyo', viewport: { width: 390, height: 844 },
      geolocation: { latitude: 59.9, longitude: 10.7 },`,
    header: 'de-DE,de;q=0.9',
    facts: 'de-DE 1.234,5 9',
    rest: { size: [390, 844, 390], position: [59.9, 10.7] },
  },
];

test.each(FULL ? VISITORS : VISITORS.slice(1))(
  "a site sees $visitor on both transports, whatever the machine's zone and language",
  async (row) => {
    const site = await serve({
      '/page': PAGE,
      '/worker.js': { headers: { 'content-type': 'text/javascript' }, body: `postMessage(${FACTS})` },
      '/plain': 'plain',
    });
    const spider = spiderFile(`{
    name: 'visitor', ${row.settings} startUrls: ['/page?1', '/page?2', '/plain'].map((path) => '${site.url}' + path),
    routes: {
      plain: { match: '/plain', mode: 'static', handle: ({ fetch }) => fetch('/more') },
      page: { waitFor: 'pre', handle: ({ $, emit }) => emit(JSON.parse($('pre').text())) },
    },
  }`);
    const { stdout } = await ok(['run', spider, '--tabs', '1'], { env: FRENCH_MACHINE });
    const seen = { facts: row.facts, worker: row.facts, ...row.rest };
    expect(jsonLines(stdout)).toEqual([seen, seen]);
    const sent = Object.fromEntries(site.log.map(({ path, headers }) => [path, headers['accept-language']]));
    expect(Object.keys(sent)).toEqual(expect.arrayContaining(['/frame', '/call', '/worker.js', '/more']));
    expect(sent).toEqual(Object.fromEntries(Object.keys(sent).map((path) => [path, row.header])));
    expect(new Set(site.log.map(({ headers }) => headers['user-agent'])).size).toBe(1);
  },
);

test.runIf(FULL)('the cache keeps the pages of different visitors apart', async () => {
  const site = await serve(({ headers }) => `<p>${headers['accept-language']}</p>`);
  const spider = (locale: string) =>
    spiderFile(`{
      name: 'cached-${site.port}', mode: 'static', cache: true, locale: '${locale}', startUrls: ['${site.url}/'],
      routes: { page: { handle: ({ $, emit }) => emit({ language: $('p').text() }) } },
    }`);
  const cwd = tempFolder();
  const crawl = async (locale: string) => jsonLines((await ok(['run', spider(locale)], { cwd })).stdout);
  expect(await crawl('de')).toEqual([{ language: 'de' }]);
  expect(await crawl('fr')).toEqual([{ language: 'fr' }]);
});
