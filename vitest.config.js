import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

// The tests make much short-lived garbage, and memory is cheaper than collecting it often.
const execArgv = ['--min-semi-space-size=32', '--max-semi-space-size=64'];

export default defineConfig({
  test: {
    // The default leaves a core idle, which on two cores is half of them.
    maxWorkers: Math.min(availableParallelism(), 4),
    projects: [
      {
        test: {
          name: 'unit',
          execArgv,
          include: ['test/**/*.test.ts'],
          exclude: ['test/e2e/**', 'test/invariants/**', 'test/load/**', 'test/slow/**'],
          testTimeout: 60_000,
          hookTimeout: 60_000,
          // No test mocks a module or keeps state in one, so loading each once a worker is safe.
          isolate: false,
        },
      },
      {
        test: {
          name: 'load',
          execArgv,
          // These fake the timers, so each gets a worker in which no other file has left one running.
          include: ['test/load/*.test.ts'],
          testTimeout: 60_000,
        },
      },
      {
        test: {
          name: 'invariants',
          execArgv,
          include: ['test/invariants/*.test.ts'],
          // One for each provider, or the longest may start last and run alone.
          maxWorkers: 4,
        },
      },
      {
        test: {
          name: 'e2e',
          execArgv,
          // The same for the programs in Go.
          env: { GOGC: '400' },
          include: ['test/e2e/**/*.test.ts'],
          // Much of their time is spent waiting for other programs.
          maxWorkers: Math.min(availableParallelism() + 1, 4),
          testTimeout: 240_000,
          hookTimeout: 240_000,
        },
      },
      {
        test: {
          name: 'slow',
          execArgv,
          env: { GOGC: '400' },
          include: ['test/slow/*.test.ts'],
          // Most cases wait for a guard, and can do that together.
          maxConcurrency: 20,
          testTimeout: 240_000,
          hookTimeout: 240_000,
        },
      },
    ],
  },
});
