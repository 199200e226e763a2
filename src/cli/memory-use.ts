import { setFlagsFromString } from 'node:v8';

/**
 * V8 sizes itself for the machine and not for the work, and would double the service's memory for garbage.
 * These only steer its heuristics, which it reads as it goes, and `NODE_OPTIONS` takes none of them.
 */
const FLAGS = [
  // Nothing outlives a hook call, so the young generation need not grow, and the old one not fourfold.
  '--semi-space-growth-factor=1',
  '--heap-growing-percent=30',
  // Optimising undici's HTTP parser takes some 30 MiB, which the allocator then keeps.
  '--no-wasm-tier-up',
  '--no-wasm-dynamic-tiering',
];

/** Call it before the large modules are loaded, since loading them grows the young generation for good. */
export function keepMemoryLow(): void {
  setFlagsFromString(FLAGS.join(' '));
}
