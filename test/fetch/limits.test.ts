import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { MODES, outcomes, redirect } from '../support/outcomes.js';
import { serve } from '../support/sites.js';
import { firstOf } from '../support/size.js';

const LIMIT = 200_000;
const failure = (pattern) => ({ error: expect.stringMatching(pattern) });

/** A body that goes on until the client hangs up. */
const endless = (type, bytes) => (_, response) => {
  response.writeHead(200, { 'content-type': type }).write('<body>');
  const timer = setInterval(() => response.write(' '.repeat(bytes)), 20);
  response.on('close', () => clearInterval(timer));
};

describe.each(firstOf(MODES, 1))('on a %s route', (mode) => {
  test('a request past a limit fails by its name, and one at the limit does not', async () => {
    const sized = (bytes) => ({ headers: { 'content-length': `${bytes}` }, body: '<h1>fits</h1>'.padEnd(bytes) });
    const pages = {
      '/full': sized(LIMIT),
      '/over': sized(LIMIT + 1),
      '/over-chunked': ' '.repeat(LIMIT + 1),
      '/bomb': { headers: { 'content-encoding': 'gzip' }, body: gzipSync(Buffer.alloc(20 * 2 ** 20, ' ')) },
      '/flood': endless('text/html', 20_000),
      '/flood.json': endless('application/json', 20_000),
      '/trickle': endless('text/html', 1),
      '/silence': () => new Promise(() => {}),
      '/long': redirect(`/${'a'.repeat(9000)}`),
      '/ftp': redirect('ftp://127.0.0.1/file'),
      '/ping': '<meta http-equiv="refresh" content="0; url=/pong">',
      '/nested': '<div>'.repeat(1_000_000),
    };
    const site = await serve({
      ...pages,
      '/pong': '<meta http-equiv="refresh" content="0; url=/ping">',
      '/hops': ({ path }) => {
        const left = Number(path.split('?')[1]);
        return left ? redirect(`/hops?${left - 1}`) : '<h1>arrived</h1>';
      },
    });
    const got = await outcomes(mode, site.url, [...Object.keys(pages), '/hops?20', '/hops?21'], {
      settings: `maxBodyBytes: ${LIMIT},`,
      routes: `slow: { match: /trickle|silence/, timeoutMs: 2000, retries: 0, waitFor: 'body', handle: report },
        nested: { match: '/nested', mode: 'static', maxBodyBytes: 1e7, handle: report },`,
    });
    const tooLarge = failure(/size limit of 200000 bytes.*maxBodyBytes/);
    expect(got).toMatchObject({
      '/full': { heading: 'fits' },
      '/over': tooLarge,
      '/over-chunked': tooLarge,
      '/bomb': tooLarge,
      '/flood': tooLarge,
      '/flood.json': tooLarge,
      '/trickle': failure(/timeoutMs/),
      '/silence': failure(/timeoutMs/),
      '/long': failure(/length limit of 8192/),
      '/ftp': failure(/only http and https/),
      '/ping': failure(/limit of 20 redirects/),
      '/nested': failure(/limit of 30000 nested elements/),
      '/hops?20': { heading: 'arrived' },
      '/hops?21': failure(/limit of 20 redirects/),
    });
    expect(['/bomb', '/flood', '/long', '/hops?21'].map(site.count)).toEqual([1, 1, 1, 1]);
  });
});
