import { writeFileSync } from 'node:fs';
import { join, sep } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { inline } from '../../src/redis/lua-source.js';
import { Scripts } from '../../src/redis/scripts.js';
import { tempFolder } from '../support/files.js';
import { sharedRedis } from '../support/redis.js';

const redis = sharedRedis();

test('a script reads its constants as TypeScript has them', async () => {
  const TEXT = 'it\'s "a" \\n\n\t1\0 $& 中文 😀';
  const folder = tempFolder();
  writeFileSync(join(folder, 'read.lua'), 'return { const.TEXT, 1-const.LIMITS.low, const.LIMITS.share * 8 }');
  const scripts = new Scripts(pathToFileURL(folder + sep), 'test', { TEXT, LIMITS: { low: -2, share: 0.25 } });
  expect(await scripts.run(redis, 'read', [])).toEqual([TEXT, 3, 2]);
});

test.each(['const.MISSING', 'const.LIMITS', 'const.LIMITS.missing'])('%s is refused by name', (reference) => {
  expect(() => inline(`return ${reference}`, { LIMITS: { low: 1 } })).toThrow(`Lua reads ${reference}, which`);
});
