import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { annotated } from '../providers/rabbitmq/manifests.ts';
import { consume, startBrokerCluster, WITHOUT_COLLECTOR } from '../support/broker-cluster.ts';
import { lacks } from '../support/needs.ts';
import { HELD, openSite, SLOW_NEEDS, startHawser } from './site.ts';

const NO_STATISTICS = /^StatisticsDisabled: This broker keeps no statistics/;

describe.skipIf(lacks(...SLOW_NEEDS))('two nodes without the metrics collector, asked at a follower', () => {
  let stack, brokers, site, leader;

  beforeAll(async () => {
    const options = { size: 2, settings: WITHOUT_COLLECTOR };
    [brokers, stack] = await Promise.all([startBrokerCluster(options), startHawser()]);
    [leader] = brokers.nodes;
    site = await openSite(stack, brokers.nodes[1]);
  });
  afterAll(() => Promise.all([stack?.stop(), brokers?.stop(), site?.recorder.close()]));

  async function deleted(object) {
    await site.establish(object);
    await site.remove(object);
    return object;
  }

  describe.concurrent.each([
    ['guarded', {}],
    ['delete', { deleteIfEmpty: true }],
  ])('a Queue under %s with %j', (policy, flags) => {
    const queueIn = async (vhost, options) =>
      annotated(await site.fill(leader, vhost, 'q', { ...flags, ...options }), 'deletion-policy', policy);

    it.each([0, 1, 2])('keeps every message at a delivery limit of %i', async (limit) => {
      const vhost = `${policy}-limit-${limit}`;
      const queue = await queueIn(vhost, { type: 'quorum', arguments: { 'x-delivery-limit': limit } });
      await site.expectWaiting(HELD, await deleted(queue));
      expect(site.recorder.writes().filter((write) => write.includes(vhost))).toEqual([]);
      expect(await site.take(vhost, 'q')).toHaveLength(3);
      await site.expectGone(queue);
    });

    it.each(['classic', 'quorum'])('waits for an unacknowledged message of a %s queue', async (type) => {
      const vhost = `${policy}-unacknowledged-${type}`;
      const queue = await queueIn(vhost, { type, count: 1 });
      const disconnect = await consume(leader, vhost, 'q');
      await site.expectWaiting(HELD, await deleted(queue));
      await disconnect();
      await site.expectDepth(vhost, 'q', 1);
    });

    it.each(['classic', 'quorum'])('deletes an empty %s queue', async (type) => {
      const vhost = `${policy}-empty-${type}`;
      await site.expectGone(await deleted(await queueIn(vhost, { type, count: 0 })));
      expect(await site.read(`queues/${vhost}`)).toEqual([]);
    });

    it('stalls on a stream, whose messages cannot be counted', async () => {
      const queue = await deleted(await queueIn(`${policy}-stream`, { type: 'stream' }));
      await site.expectState(NO_STATISTICS, queue);
      expect(await site.read(`queues/${policy}-stream`)).toHaveLength(1);
    });
  });

  it.concurrent('deleteIfUnused stalls on a quorum queue, whose consumers cannot be counted', async () => {
    const queue = await site.fill(leader, 'unused', 'q', { type: 'quorum', count: 0, deleteIfUnused: true });
    await site.expectState(NO_STATISTICS, await deleted(queue));
    expect(await site.read('queues/unused')).toHaveLength(1);
  });

  it.concurrent('a Vhost waits for a quorum queue that has no object', async () => {
    await site.fill(leader, 'unowned', 'q', { type: 'quorum' });
    const vhost = await deleted(site.object('Vhost', 'unowned'));
    await site.expectWaiting(HELD, vhost);
    expect(await site.take('unowned', 'q')).toHaveLength(3);
    await site.expectGone(vhost);
  });
});
