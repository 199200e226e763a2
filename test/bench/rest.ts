import { setTimeout as sleep } from 'node:timers/promises';
import { hawser, operator } from './contenders.ts';
import { cpuOfAll, peakMemory, progress } from './figures.ts';
import { against, queue, range, secondsToReady } from './load.ts';

/** Longer than it takes to make the queues, and short enough to watch many at rest. */
const intervalSeconds = 20;
const INTERVALS_IN_A_ROUND = 2;

/** Each has a cluster and queues of its own. They rest at the same time, and so on the same machine. */
export function rest(broker, { rounds, count }) {
  const running = (start, measure) => against(broker, () => start({ intervalSeconds }), measure);
  return running(operator, (theirs) =>
    running(hawser, async (ours) => {
      await secondsToReady(ours.cluster, range(count).map(queue));
      await secondsToReady(theirs.cluster, range(count, count).map(queue));
      // Hawser looks at each new queue once more, after half a minute.
      await sleep(3 * intervalSeconds * 1000);
      const figures = { hawser: [], operator: [] };
      while (figures.hawser.length < rounds) {
        const [own, other] = await Promise.all([resting(ours, count), resting(theirs, count)]);
        figures.hawser.push(progress('Hawser, at rest', own));
        figures.operator.push(progress('The operator, at rest', other));
      }
      return { ...figures, memory: peakMemory(ours.pids.own) };
    }),
  );
}

/** For one interval: the checks and hook calls for each queue, and the milliseconds of CPU to check all of them once. */
async function resting({ pids, checks, hookCalls = async () => 0 }, count) {
  // Asking for the counters costs CPU, so that is done outside the window.
  const before = { checks: await checks(), calls: await hookCalls(), cpu: cpuOfAll(pids) };
  await sleep(INTERVALS_IN_A_ROUND * intervalSeconds * 1000);
  const after = { cpu: cpuOfAll(pids), checks: await checks(), calls: await hookCalls() };
  const spent = (figure) => (after[figure] - before[figure]) / INTERVALS_IN_A_ROUND;
  const checksOfEach = spent('checks') / (count + 1);
  // The operator's period has a jitter, so a window can hold more or less than its share of rounds.
  return { checks: checksOfEach, calls: spent('calls') / (count + 1), cpu: spent('cpu') / checksOfEach };
}
