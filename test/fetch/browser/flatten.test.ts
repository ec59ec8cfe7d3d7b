import { expect, test } from 'vitest';
import { spiderFile } from '../../support/files.js';
import { sharedFleet } from '../../support/fleet.js';
import { MODES, outcomes } from '../../support/outcomes.js';
import { links, serve } from '../../support/sites.js';
import { FULL } from '../../support/size.js';

const fleet = sharedFleet();

const shadow = (tag: string, inside: string, children = '') =>
  `<${tag}><template shadowrootmode="open">${inside}</template>${children}</${tag}>`;
const frame = (src: string, more = '') => `<iframe src="${src}" ${more}></iframe>`;
const slowly = (body: string) => () => new Promise<string>((resolve) => setTimeout(resolve, 300, body));
/** A route for `path` that emits what `fields`, in source text, reads. */
const route = (path: string, settings: string, fields = `text: $('body').text()`) =>
  `${path.replace(/\W/g, '')}: { match: '${path}', retries: 0, ${settings},
    handle: ({ request, $, xpath, emit }) => emit({ from: request.url, ${fields} }) },`;

test('shadow roots are read as they are displayed, and keep their shape in $', async () => {
  const table = `<x-table><tr></tr></x-table><script>
    const host = document.querySelector('x-table');
    const make = (tag, ...children) => { const made = document.createElement(tag); made.append(...children); return made; };
    host.attachShadow({ mode: 'open' }).append(make('table', make('tbody', make('slot'))));
    host.append(make('tr', make('td', 'a')), make('x-row', make('tr', make('td', 'b'))));
    document.body.append(Object.assign(make('script'), { type: 'text/plain', text: '<!--<script></' + 'script>' }), new Comment('--><i>'));
    setTimeout(() => document.querySelector('x-card').shadowRoot.querySelector('footer').append(make('em', '!')), 100);
  </script>`;
  const card = shadow(
    'x-card',
    `<style>h1{}</style>${shadow('x-title', '<h1><slot></slot></h1>', '<slot name="title">none</slot>')}<footer><slot name="note">fallback</slot></footer>`,
    '<b slot="title">A &lt;lamp&gt; &amp;amp;</b><u>not slotted</u>',
  );
  const site = await serve({
    '/page': `<p>${card}</p>${table}<pre title='"&amp;lt;'>\n\nx</pre><noscript><img src=n></noscript><form><input name=attributes><input name=childNodes></form>`,
  });
  const fields = `card: $('p > x-card').text(), title: xpath('string(//x-title/h1/b)'), pre: [$('pre').text(), $('pre').attr('title')],
    rows: $('tbody > tr > td, tbody > x-row > tr > td').text(), image: $('noscript > img').attr('src'),
    inputs: $('body > form > input').length, strays: $('i, u').length`;
  const found = await outcomes('browser', site.url, ['/page'], {
    fleet,
    routes: route('/page', `flatten: true, waitFor: 'p x-card footer > em'`, fields),
  });
  expect(found['/page']).toMatchObject({
    card: 'A <lamp> &amp;fallback!',
    title: 'A <lamp> &amp;',
    pre: ['\nx', '"&lt;'],
    rows: 'ab',
    image: 'n',
    inputs: 2,
    strays: 0,
  });
});

test('each frame is awaited and read in its place, with its own URLs', async () => {
  const other = await serve(
    {
      '/far/outer': `<title>far</title><div>far</div>${frame('inner')}<img srcset="a.png 1x,b,c.png 2x"><form></form>`,
      '/far/inner': slowly('<base href="/base/"><a href="leaf">inner</a>'),
    },
    { host: '127.0.0.2' },
  );
  const site = await serve({
    '/page': `<title>top</title><p>${frame(`${other.url}/far/outer`)}</p>${shadow('x-box', frame('/calls'))}
      <iframe srcdoc="<s>srcdoc</s>"></iframe>${frame('/empty')}${frame('/blocked')}<iframe id=written></iframe>
      <script>written.contentDocument.write('<s>written</s>')</script>
      <div style="height:20000px"></div>${frame('/lazy', 'loading=lazy')}`,
    '/calls': `<s></s><script>fetch('/data').then((r) => r.text()).then((t) => document.querySelector('s').append(t))</script>`,
    '/data': slowly('called'),
    '/empty': 204,
    '/lazy': '<s>lazy</s>',
    '/moves': `${frame('/lazy', 'onload="this.onload = null; this.src = `/new`; document.body.id = `moved`"')}`,
    '/new': slowly('new'),
    '/set': '<frameset><frame src="/lazy"><frame src="/new"></frameset>',
    '/chosen': `${frame('/lazy', 'id=wanted')}${frame('/never')}${frame('/gone')}${shadow('x-box', 'shadow')}`,
    '/never': () => new Promise(() => {}),
  });
  const fields = `title: $('title').text(), far: $('p > iframe > div').text(), link: $('p iframe iframe a').attr('href'),
    srcset: $('img').attr('srcset'), action: $('form').attr('action'), texts: $('iframe > s').toArray().map((s) => $(s).text())`;
  const found = await outcomes('browser', site.url, ['/page', '/moves', '/set', '/chosen'], {
    fleet,
    settings: 'flatten: true,',
    routes: [
      route('/page', `waitFor: 'p', block: { urls: ['/blocked'] }`, fields),
      route('/moves', `waitFor: '#moved'`),
      route('/set', `waitFor: 'text=new'`, `text: $('frame').text()`),
      route('/chosen', `waitFor: 'body', flatten: { shadow: false, frames: '#wanted' }`),
    ].join(''),
  });
  expect(found['/page']).toEqual({
    from: `${site.url}/page`,
    title: 'top',
    far: 'far',
    link: `${other.url}/base/leaf`,
    srcset: `${other.url}/far/a.png 1x,${other.url}/far/b,c.png 2x`,
    action: `${other.url}/far/outer`,
    texts: ['called', 'srcdoc', 'written', 'lazy'],
  });
  expect(found).toMatchObject({ '/moves': { text: 'new' }, '/set': { text: 'lazynew' }, '/chosen': { text: 'lazy' } });
});

test('a frame that fails or breaks off fails its page', async () => {
  const site = await serve({
    '/of/busy': frame('/busy'),
    '/of/cut': frame('/cut'),
    '/of/denied': frame('/denied'),
    '/of/fine': frame('/selector'),
    '/paged': '<iframe srcdoc="<button>next</button>"></iframe>',
    '/selector': 'text',
    '/busy': { status: 503, body: 'busy' },
    '/denied': { headers: { 'x-frame-options': 'DENY' }, body: 'secret' },
    '/cut': (_, response) => {
      response.writeHead(200, { 'content-type': 'text/html', 'content-length': 9000 });
      response.write('<p>half'.repeat(300), () => response.destroy());
      return undefined;
    },
  });
  const found = await outcomes(
    'browser',
    site.url,
    ['/of/busy', '/of/cut', '/of/denied', '/of/fine', '/selector', '/paged'],
    {
      fleet,
      routes:
        route('/of/*', `flatten: true, waitFor: 'body'`) +
        route('/paged', `flatten: true, waitFor: 'body', paginate: { next: 'button' }`) +
        route('/selector', `flatten: { frames: '[' }, waitFor: 'body'`),
    },
  );
  expect(found['/of/fine'].text).toBe('text');
  expect(found['/of/busy'].error).toContain(`the frame ${site.url}/busy did not load (HTTP 503); if it is not needed`);
  expect(found['/of/cut'].error).toContain('/cut did not load (net::ERR_');
  expect(found['/of/denied'].error).toContain('/denied did not load (net::ERR_BLOCKED_BY_RESPONSE)');
  expect(found['/paged'].error).toContain('paginate: "button" is in the frame about:srcdoc');
  expect(found['/selector'].error).toContain('flatten: frames "[" is not a CSS selector');
});

if (FULL)
  test('a wait that ends names the frame that is loading', async () => {
    const site = await serve({
      '/fine': 'A run in which every page fails has failed.',
      '/hangs': frame('/never'),
      '/never': () => new Promise(() => {}),
    });
    const found = await outcomes('browser', site.url, ['/hangs', '/fine'], {
      fleet,
      settings: 'timeoutMs: 12000,',
      routes: route('/hangs', `flatten: true, waitFor: 'body'`),
    });
    expect(found['/hangs'].error).toContain(`the frame ${site.url}/never was still loading`);
  });

test('auto keeps a route with flatten in the browser, and says why', async () => {
  const site = await serve(({ path }) => `<h1>${path}</h1>`);
  const id = await fleet.submit(
    spiderFile(`{
      name: 'flat-auto', mode: 'auto', flatten: true, startUrls: ['${site.url}/1'],
      routes: { page: { waitFor: 'h1', handle: ({ $, emit }) => emit({ title: $('h1').text() }) } },
    }`),
  );
  expect(await fleet.finish(id)).toEqual([{ title: '/1' }]);
  expect((await fleet.stat(id)).auto).toMatchObject([{ way: 'browser', reason: expect.stringContaining('flatten') }]);
});

test.each(MODES)('follow takes a frame by its src, if the selector names it (%s)', async (mode) => {
  const site = await serve({
    '/page': `<main>${links('/link')}${frame('/ad')}</main>${frame('/set', 'class=menu')}${frame('', 'class=menu')}`,
    '/set': '<frameset><frame src="leaf"></frameset>',
  });
  const id = await fleet.submit(
    spiderFile(`{
      name: 'frames-${mode}', mode: '${mode}', startUrls: ['${site.url}/page'],
      routes: { page: { waitFor: 'html', handle: ({ follow, emit }) => follow('main, .menu, frame', ({ url }) => void emit({ url })) } },
    }`),
  );
  const urls = (await fleet.finish(id)).map(({ url }) => url.replace(site.url, ''));
  expect(urls).toEqual(['/link', '/set', '/leaf']);
});
