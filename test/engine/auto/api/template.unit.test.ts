import { expect, test } from 'vitest';
import { learn, predict } from '../../../../src/engine/auto/api/template.js';

const get = (url, headers = {}) => ({ url: `http://api.test${url}`, method: 'GET', headers, body: undefined });
const post = (body) => ({ ...get('/graphql'), method: 'POST', body });
const learnt = (samples) => learn(samples.map(([path, ...calls]) => ({ url: `http://a.test${path}`, calls })));

test.each([
  ['a path segment', (id) => [`/item/${id}`, get(`/v3/items/${id}?fields=3`)]],
  ['a number in a slug', (id) => [`/p/oak-lamp-${id}.html`, get(`/p?id=${id}`)]],
  ['a query parameter', (id) => [`/p?id=${id}&lang=en`, get(`/en/${id}`, { 'x-item': `${id}` })]],
  ['a fragment', (id) => [`/#/p/${id}`, get(`/p/${id}`), get(`/reviews/${id}`)]],
  ['a JSON body', (id) => [`/p/${id}`, post(JSON.stringify({ query: 'q', variables: { id } }))]],
])('a call is learnt from %s', (_, sample) => {
  const template = learnt([300, 399].map(sample));
  const [path, ...calls] = sample(7);
  expect(predict(template, `http://a.test${path}`)).toEqual(calls);
});

test('text is escaped for the place that it goes to', () => {
  const template = learnt(['oak', 'elm'].map((word) => [`/s/${word}`, post(`{"q":"${word}"}`)]));
  expect(predict(template, 'http://a.test/s/%22a%20b%22')).toEqual([post('{"q":"\\"a b\\""}')]);
});

test('a signature is not learnt', () => {
  expect(
    learnt([
      ['/p/1', get('/p/1?sig=af')],
      ['/p/2', get('/p/2?sig=9c')],
    ]),
  ).toBeUndefined();
});

test('a page that differs in a part that never varied is not predicted, until a sample shows how', () => {
  const samples = [
    ['books', 1],
    ['books', 2],
    ['toys', 2],
  ].map(([kind, id]) => [`/${kind}/${id}`, get(`/${kind}/${id}`)]);
  expect(predict(learnt(samples.slice(0, 2)), 'http://a.test/games/5')).toBeUndefined();
  expect(predict(learnt(samples), 'http://a.test/games/5?page=2')).toBeUndefined();
  expect(predict(learnt(samples), 'http://a.test/games/5')).toEqual([get('/games/5')]);
});
