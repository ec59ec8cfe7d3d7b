// Bytes a URL of each filter on an unconfigured Redis, beside scrapy-redis's set of SHA-1 hex. Build first.
import { parseArgs } from 'node:util';
import { cpuSeconds, inBulk, newTask, redis, stop, usedMemory } from './frontier-rig.mjs';

const { values } = parseArgs({
  options: {
    sizes: { type: 'string', default: '1e6,1e7' },
    filters: { type: 'string', default: 'exact,bloom,scrapy-redis' },
  },
});

for (const size of values.sizes.split(',').map(Number)) {
  for (const filter of values.filters.split(',')) {
    await redis.flushall();
    const blooms = filter === 'bloom' ? { task: { capacity: size, errorRate: 1e-6 } } : {};
    const { stateKey } = await newTask({ blooms });
    const add =
      filter === 'scrapy-redis' ? "redis.call('SADD', key('set'), redis.sha1hex(id))" : "remember('task', id)";
    const [memory, cpu] = [await usedMemory(), await cpuSeconds()];
    await inBulk(stateKey, ['bloom', 'filter'], size, add);
    const bytes = ((await usedMemory()) - memory) / size;
    const micros = (((await cpuSeconds()) - cpu) / size) * 1e6;
    console.log(`${filter}, ${size} URLs: ${bytes.toFixed(1)} bytes and ${micros.toFixed(1)} µs each`);
    if (filter === 'exact' && bytes > (size > 1e6 ? 16 : 12)) process.exitCode = 1;
  }
}
await stop();
