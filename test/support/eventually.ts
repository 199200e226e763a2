import { setTimeout as sleep } from 'node:timers/promises';

/** Thrown inside `eventually` when waiting longer cannot help, as when the program has exited. */
export class Hopeless extends Error {}

/**
 * Repeats `check` until it stops throwing, and returns its result. When time runs out the last failure
 * is thrown as it was, so an `expect` keeps its diff and its line.
 */
export async function eventually(check, { timeout = 90_000, every = 250 } = {}) {
  const deadline = performance.now() + timeout;
  for (let pause = 10; ; pause *= 2) {
    try {
      return await check();
    } catch (error) {
      if (error instanceof Hopeless) throw error;
      if (performance.now() > deadline) {
        if (error instanceof Error) Reflect.set(error, 'message', `After ${timeout} ms: ${error.message}`);
        throw error;
      }
    }
    await sleep(Math.min(pause, every));
  }
}
