import { expect, test } from 'vitest';
import { Guard } from '../../src/dashboard/guard.js';

test('it does not start where others can reach it without a token that is too long to guess', () => {
  for (const host of ['0.0.0.0', '::', '192.0.2.1', 'crawl.example']) {
    expect(() => new Guard({ host, allowedHosts: [] })).toThrow(/needs a token; set CRAWL_CLUSTER_DASHBOARD_TOKEN/);
  }
  expect(() => new Guard({ host: '127.0.0.1', allowedHosts: ['crawl.example'] })).toThrow(/needs a token/);
  expect(() => new Guard({ host: '0.0.0.0', token: 'admin', allowedHosts: [] })).toThrow(/16 or more/);
});
