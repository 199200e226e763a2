import { expect, it } from 'vitest';
import { annotated, named } from './manifests.ts';
import { setUp } from './setup.ts';

const QUEUE = named('Queue', 'orders');

function counted() {
  const site = setUp();
  const { driver } = site.bed;
  const [send, calls] = [driver.send.bind(driver), []];
  driver.send = (call) => (calls.push(call), send(call));
  return { ...site, calls };
}

it('a new queue is Ready after one call', async () => {
  const { bed, state, calls } = counted();
  // As the CRD's default has it.
  await bed.apply({ ...QUEUE, status: { observedGeneration: -1 } });
  expect([state(QUEUE), calls.length]).toEqual(['Ready', 1]);
});

it("a first status that someone's finalizer has made Metacontroller drop comes again within 30 s", async () => {
  const { bed, state } = setUp();
  const { intercept } = bed;
  bed.intercept = (request, deliver) => {
    const { finalizers } = bed.cluster.get(QUEUE).metadata;
    if (request.method === 'PUT')
      bed.cluster.patch(QUEUE, { metadata: { finalizers: [...finalizers, 'example.com/backup'] } });
    return intercept(request, deliver);
  };
  await bed.apply(QUEUE);
  expect(state(QUEUE)).toBe('Unchecked');
  await bed.advance(30_000);
  expect(state(QUEUE)).toBe('Ready');
});

it("an idle object is checked at each of its controller's periodic calls, and has no timer before the thirtieth", async () => {
  const { bed, broker, read } = setUp();
  await bed.apply(QUEUE);
  await bed.advance(30_000);
  broker.api('DELETE', 'queues/%2F/orders');
  bed.clock.advance(1000);
  await bed.resync(QUEUE);
  expect(read('queues/%2F/orders').name).toBe('orders');
  await bed.settle();
  expect(await bed.resync(QUEUE)).toMatchObject({ resyncAfterSeconds: 30 * 60 });
});

it('one with an interval of its own is checked at a periodic call only if its timer has been lost', async () => {
  const { bed, broker, read } = setUp({ defaults: { interval: 45_000 } });
  await bed.apply(annotated(QUEUE, 'interval', '1m'));
  await bed.advance(30_000);
  broker.api('DELETE', 'queues/%2F/orders');

  bed.clock.advance(20_000);
  const { resyncAfterSeconds } = await bed.resync(QUEUE);
  expect(broker.api('GET', 'queues/%2F/orders').status).toBe(404);
  expect(resyncAfterSeconds).toBeLessThanOrEqual(40);

  bed.clock.advance(40_000);
  await bed.resync(QUEUE);
  expect(read('queues/%2F/orders').name).toBe('orders');
});

it('a repair on a broker with a new id stores no status, and the next check records that id', async () => {
  const { bed, broker, statusOf, read } = setUp();
  await bed.apply(QUEUE);
  await bed.advance(30_000);
  const before = statusOf(QUEUE);
  broker.api('DELETE', 'queues/%2F/orders');
  broker.api('PUT', 'global-parameters/internal_cluster_id', { value: 'after-the-wipe' });
  await bed.advance(60_000);
  expect([read('queues/%2F/orders').name, statusOf(QUEUE)]).toEqual(['orders', before]);
  await bed.advance(60_000);
  expect(statusOf(QUEUE).accessedBrokerProof).not.toBe(before.accessedBrokerProof);
});
