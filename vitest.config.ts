import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: 'test/support/global-setup.ts',
    // Tests mostly wait on servers and browsers, so even two cores have room for three files.
    maxWorkers: 3,
    // Loading the source again for each file would take a tenth of the suite's time.
    isolate: false,
    // Limits for a hang on a loaded machine, not expectations of speed.
    testTimeout: 120_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 30_000, interval: 25 } },
  },
});
