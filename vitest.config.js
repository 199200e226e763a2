import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    // The default leaves a core idle, which on two cores is half of them.
    maxWorkers: Math.min(availableParallelism(), 4),
    projects: [
      {
        test: {
          name: 'unit',
          include: ['test/**/*.test.ts'],
          exclude: ['test/e2e/**', 'test/invariants/**'],
          testTimeout: 60_000,
          hookTimeout: 60_000,
          // No test mocks a module or keeps state in one, so loading each once a worker is safe.
          isolate: false,
        },
      },
      { test: { name: 'invariants', include: ['test/invariants/*.test.ts'], isolate: false } },
      {
        test: {
          name: 'e2e',
          include: ['test/e2e/**/*.test.ts'],
          // Much of their time is spent waiting for other programs.
          maxWorkers: Math.min(availableParallelism() + 1, 4),
          testTimeout: 240_000,
          hookTimeout: 240_000,
        },
      },
    ],
  },
});
