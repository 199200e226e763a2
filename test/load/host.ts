import { onTestFinished, vi } from 'vitest';
import { NoAnswer, TIMED_OUT } from '../../src/io/http/transport.ts';

const WORKERS = 20;
const TICK = 50;

const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/**
 * Metacontroller's workers and their one queue, on the rig's clock. The rig's own calls come one after
 * another, and so never keep each other waiting.
 * @param latencyOf the milliseconds that a request takes.
 */
export function startHost(bed, latencyOf, posts = [bed.driver.post]) {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  let isOver = false;
  onTestFinished(() => {
    // A test that has timed out would go on advancing the next one's timers.
    isOver = true;
    vi.useRealTimers();
  });
  const kinds = new Set(bed.kinds.map(({ resource }) => resource.kind));
  const host = { calls: 0, longestCall: 0, runUntil };
  const [queue, busy, versions, due] = [new Map(), new Set(), new Map(), new Map()];

  bed.intercept = async (request, deliver) => {
    const latency = latencyOf(request) ?? 0;
    if (latency > 0) await sleep(Math.min(latency, request.timeout));
    if (latency > request.timeout) throw new NoAnswer(TIMED_OUT, { timedOut: true });
    return deliver();
  };

  async function call(object) {
    const prepared = await bed.driver.prepare(object);
    const { uid } = object.metadata;
    const started = bed.clock.now();
    versions.set(uid, prepared.object.metadata.resourceVersion);
    const response = await posts[host.calls++ % posts.length](prepared.path, prepared.body);
    host.longestCall = Math.max(host.longestCall, bed.clock.now() - started);
    due.set(uid, bed.clock.now() + (response.resyncAfterSeconds ?? Infinity) * 1000);
    bed.driver.commit(prepared, response);
  }

  function dispatch() {
    for (const [uid, object] of queue) {
      if (busy.size === WORKERS || isOver) return;
      queue.delete(uid);
      if (!bed.cluster.find(object)) continue;
      busy.add(uid);
      void call(object).then(() => (busy.delete(uid), dispatch()));
    }
  }

  /** The seconds that it took, or Infinity. */
  async function runUntil(isDone, limitSeconds = 600) {
    for (let elapsed = 0; elapsed <= limitSeconds * 1000 && !isOver; elapsed += TICK) {
      if (isDone()) return elapsed / 1000;
      for (const object of bed.cluster.list().filter(({ kind }) => kinds.has(kind))) {
        const { uid, resourceVersion } = object.metadata;
        const isDue = versions.get(uid) !== resourceVersion || due.get(uid) <= bed.clock.now();
        if (isDue && !busy.has(uid)) queue.set(uid, object);
      }
      dispatch();
      await vi.advanceTimersByTimeAsync(0);
      bed.clock.advance(TICK);
      await vi.advanceTimersByTimeAsync(TICK);
    }
    return Infinity;
  }
  return host;
}
