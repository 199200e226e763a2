import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { edited, named, secret } from '../providers/rabbitmq/manifests.ts';
import { eventually } from '../support/eventually.ts';
import { startSilentServer } from '../support/proxy.ts';
import { hawser } from './contenders.ts';
import { cpuMilliseconds, median, peakMemory, progress, residentMemory, secondsFor } from './figures.ts';
import { against, binding, eachAtOnce, emptyVhost, queue, range, secondsToReady, VHOST } from './load.ts';

export const INTERVAL_SECONDS = 60;
const start = () => hawser({ intervalSeconds: INTERVAL_SECONDS });

/** From the blank broker's first answer until it has every queue and binding again. */
export const wipe = (broker) =>
  against(broker, start, async ({ cluster }) => {
    await secondsToReady(cluster, [named('Vhost', VHOST)]);
    await secondsToReady(cluster, range(1000).map(queue));
    await secondsToReady(cluster, range(1000).map(binding));
    await broker.wipe();
    const bound = `exchanges/${VHOST}/amq.direct/bindings/source?columns=destination`;
    const seconds = await secondsToHave(broker, bound);
    return progress('wipe', { seconds });
  });

/** From its creation until a queue on a healthy broker is Ready, behind 200 on one that never answers. */
export const besideSilence = (broker) =>
  against(broker, start, async ({ cluster }) => {
    const silent = await startSilentServer();
    const elsewhere = { rabbitmqClusterReference: { connectionSecret: { name: 'silent' } } };
    await cluster.apply(secret('silent', { uri: silent.url, username: 'guest', password: 'guest' }));
    await eachAtOnce(range(200), (id) => cluster.apply(edited(queue(id), elsewhere)));
    const seconds = await secondsToReady(cluster, [queue('healthy')]).finally(() => silent.close());
    return progress('beside silence', { seconds });
  });

/** Hawser is down for two intervals, and 1,000 queues are deleted meanwhile. From its start until all are back. */
export const outage = (broker) =>
  against(broker, start, async ({ cluster, service }) => {
    await secondsToReady(cluster, range(999).map(queue));
    await service.kill();
    await Promise.all([emptyVhost(broker), sleep(2 * INTERVAL_SECONDS * 1000)]);
    await service.start();
    return progress('outage', {
      seconds: await secondsToHave(broker, `queues/${VHOST}?disable_stats=true&columns=name`),
    });
  });

const secondsToHave = (broker, list) =>
  secondsFor(() =>
    eventually(async () => assert.equal((await broker.api('GET', list)).body.length, 1000), {
      every: 500,
      timeout: 600_000,
    }),
  );

const CHURN = 50;

/** 1,000 queues, of which every ten seconds 50 are replaced and 10 more are deleted on the broker. */
export const soak = (broker, minutes) =>
  against(broker, start, async ({ cluster, pids: { own, apiServer } }) => {
    await secondsToReady(cluster, range(1000).map(queue));
    const samples = [];
    const cpuBefore = cpuMilliseconds(apiServer);
    const end = performance.now() + minutes * 60_000;
    for (let oldest = 0; performance.now() < end; oldest += CHURN) {
      await Promise.all([
        eachAtOnce(range(CHURN, oldest).map(queue), (object) => cluster.delete(object)),
        secondsToReady(cluster, range(CHURN, oldest + 1000).map(queue)),
        eachAtOnce(range(10, oldest + 500), (id) => broker.api('DELETE', `queues/${VHOST}/q-${id}`)),
        sleep(10_000),
      ]);
      samples.push(residentMemory(own));
    }
    const quarter = (index) =>
      median(samples.slice((samples.length * index) / 4, (samples.length * (index + 1)) / 4));
    const [first, second, third, last] = range(4).map(quarter);
    return progress('soak', {
      first,
      second,
      third,
      last,
      peak: peakMemory(own),
      apiServerCores: (cpuMilliseconds(apiServer) - cpuBefore) / (minutes * 60_000),
      replaced: samples.length * CHURN,
    });
  });
