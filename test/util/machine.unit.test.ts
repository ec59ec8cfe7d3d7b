import { availableParallelism, totalmem } from 'node:os';
import { expect, test } from 'vitest';
import { chooseBrowserLimits } from '../../src/fetch/browser/pool/limits.js';
import { countCores, measureSpareBytes, readIdleMs, readMemory } from '../../src/util/machine.js';

const MB = 2 ** 20;

const kernel =
  (cgroups: string, files: Record<string, string | number>) =>
  (path: string): string =>
    path === '/proc/self/cgroup' ? cgroups : `${files[path.replace('/sys/fs/cgroup/', '')] ?? ''}`;

test("cgroup v2: a parent's limits count, and cache that can be dropped is available", () => {
  const read = kernel('0::/pod/app\n', {
    'pod/cpu.max': '50000 100000\n',
    'pod/app/cpu.max': 'max 100000\n',
    'pod/memory.max': 300 * MB,
    'pod/memory.current': 290 * MB,
    'pod/memory.stat': `anon 1\nfile_mapped ${20 * MB}\nactive_file ${30 * MB}\ninactive_file ${30 * MB}\n`,
    'pod/app/memory.max': 'max\n',
  });
  expect(countCores(read)).toBe(1);
  expect(readMemory(read)).toEqual({ totalBytes: 300 * MB, availableBytes: 50 * MB });
  expect(measureSpareBytes(readMemory(read))).toBeLessThan(0);
});

test('cgroup v1: a container sees its own group as the topmost', () => {
  const read = kernel('5:cpuset:/other\n4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc\n0::/\n', {
    'cpu/cpu.cfs_quota_us': '100000\n',
    'cpu/cpu.cfs_period_us': '100000\n',
    'memory/memory.limit_in_bytes': 300 * MB,
    'memory/memory.usage_in_bytes': 250 * MB,
    'memory/memory.stat': `inactive_file 1\ntotal_inactive_file ${10 * MB}\n`,
  });
  expect(countCores(read)).toBe(1);
  expect(readMemory(read)).toEqual({ totalBytes: 300 * MB, availableBytes: 60 * MB });
});

test.each(['', '0::/\n', '4:memory:/\n1:cpu:/\n'])("with no limit, all is the machine's: %j", (cgroups) => {
  const read = kernel(cgroups, {
    'cpu/cpu.cfs_quota_us': '-1\n',
    'cpu/cpu.cfs_period_us': '100000\n',
    'memory/memory.limit_in_bytes': '9223372036854771712\n',
  });
  expect(countCores(read)).toBe(availableParallelism());
  expect(readMemory(read).totalBytes).toBe(totalmem());
});

test('only the cores of the affinity mask count as idle', () => {
  const stat = [100, 900, 200, 300].map((idle, core) => `cpu${core} 1 2 3 ${idle} 10 0 0\n`).join('');
  const files = {
    '/proc/stat': `cpu  4 8 12 1500 40 0 0\n${stat}`,
    '/proc/self/status': 'Cpus_allowed_list:\t0,2-3\n',
  };
  expect(readIdleMs(kernel('', files))).toBeCloseTo(2100);
});

test.each([
  [{}, 2, 16_384, { browsers: 1, tabs: 64 }],
  [{}, 16, 65_536, { browsers: 8, tabs: 64 }],
  [{}, 16, 2048, { browsers: 2, tabs: 8 }],
  [{}, 1, 100, { browsers: 1, tabs: 1 }],
  [{ browsers: 4 }, 1, 4096, { browsers: 4, tabs: 8 }],
  [{ browsers: 0 }, 4, 4096, { browsers: 0, tabs: 32 }],
  [{ tabs: 2 }, 16, 65_536, { browsers: 1, tabs: 2 }],
  [{ browserEndpoint: ['a', 'b', 'c'] }, 1, 512, { browsers: 3, tabs: 4 }],
])('the flags %j, on %i cores with %i MB, allow %j', (given, cores, megabytes, limits) => {
  expect(chooseBrowserLimits(given, cores, megabytes * MB)).toEqual(limits);
});
