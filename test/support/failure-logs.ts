import { tail } from './process.ts';

const watched = new Set();

/** Prints the end of a program's log whenever a test fails, until the returned function is called. */
export function showLogOnFailure(program) {
  watched.add(program);
  return () => watched.delete(program);
}

// Benchmarks start the same programs with no test runner.
if (process.env.VITEST) {
  const { beforeEach } = await import('vitest');
  beforeEach(({ onTestFailed, task }) => {
    onTestFailed(() => {
      for (const program of watched) {
        const state = program.running() ? 'running' : 'ended';
        const log = tail(program.log(), 30).replace(/^(.{500}).+$/gm, '$1...');
        process.stderr.write(`\n--- ${program.name} (${state}) after "${task.name}" failed\n${log}\n`);
      }
    });
  });
}
