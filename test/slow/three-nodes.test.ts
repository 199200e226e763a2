import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { annotated, conditionOf } from '../providers/rabbitmq/manifests.ts';
import { startBrokerCluster } from '../support/broker-cluster.ts';
import { eventually } from '../support/eventually.ts';
import { lacks } from '../support/needs.ts';
import { livesThroughExamples } from './examples.ts';
import { HELD, openSite, SLOW_NEEDS, startHawser, WAITING } from './site.ts';

const TYPES = ['classic', 'quorum', 'stream'];
const QUORUM_OF_TWO = { type: 'quorum', arguments: { 'x-quorum-initial-group-size': 2 } };
const STREAM_OF_TWO = { type: 'stream', arguments: { 'x-initial-cluster-size': 2 } };
const unguarded = (object) => annotated(object, 'deletion-policy', 'delete');

describe.skipIf(lacks(...SLOW_NEEDS))('three nodes', () => {
  let stack, brokers, site, first, third;

  beforeAll(async () => {
    [brokers, stack] = await Promise.all([startBrokerCluster({ links: true }), startHawser()]);
    [first, , third] = brokers.nodes;
    site = await openSite(stack, first);
  });
  afterAll(() => Promise.all([stack?.stop(), brokers?.stop(), site?.recorder.close()]));

  describe('the examples', () => {
    livesThroughExamples(() => site);
  });

  it('lose their empty guarded queues whichever node has them, and a vhost with its empty queue', async () => {
    const objects = [site.object('Vhost', 'together'), await site.fill(third, 'together', 'q', { count: 0 })];
    for (const [at, node] of brokers.nodes.entries()) {
      for (const type of TYPES) {
        objects.push(await site.fill(node, 'empty', `${type}${at}`, { type, count: 0, deleteIfEmpty: true }));
      }
    }
    await site.establish(objects);
    await site.remove(objects);
    await site.expectGone(objects);
    expect(await site.read('queues/empty')).toEqual([]);
    expect(await site.read('vhosts/together')).toBeUndefined();
  });

  describe('with one killed', () => {
    /** Each is in the vhost of its name, where the queue `q` on the third node holds messages. */
    const deleted = {};
    const CASES = [
      ['minority', 'a Queue without a majority'],
      ['flagged', 'a Queue without a majority, under delete and deleteIfEmpty'],
      ['classic', 'a classic Queue'],
      ['unowned', 'a Vhost whose queue has no object'],
      ['earlier', 'a Vhost that was held before'],
      ['pruned', 'a Vhost and its Queue'],
    ];
    let inUse, spared, retained;

    beforeAll(async () => {
      const vhost = (name) => site.object('Vhost', name);
      for (const name of ['unowned', 'earlier']) await site.fill(third, name, 'q');
      Object.assign(deleted, {
        minority: [await site.fill(third, 'minority', 'q', QUORUM_OF_TWO)],
        flagged: [
          unguarded(await site.fill(third, 'flagged', 'q', { ...QUORUM_OF_TWO, deleteIfEmpty: true })),
        ],
        classic: [await site.fill(third, 'classic', 'q')],
        unowned: [vhost('unowned')],
        earlier: [vhost('earlier')],
        pruned: [vhost('pruned'), await site.fill(third, 'pruned', 'q')],
      });
      retained = [
        unguarded(vhost('retained')),
        annotated(await site.fill(third, 'retained', 'q'), 'deletion-policy', 'retain'),
      ];
      inUse = [
        await site.fill(third, 'used', 'classic'),
        await site.fill(third, 'used', 'quorum', QUORUM_OF_TWO),
        await site.fill(third, 'used', 'stream', STREAM_OF_TWO),
      ];
      spared = [vhost('used'), await site.fill(third, 'used', 'trio', { type: 'quorum' })];
      await site.establish(...Object.values(deleted), retained, inUse, spared);
      await site.remove(deleted.earlier);
      await site.expectState(WAITING, deleted.earlier);
      await third.kill();
      await site.remove(...Object.values(deleted), retained[0]);
    });
    afterAll(() => brokers.heal());

    describe.concurrent('while it is down', () => {
      it.each(CASES)('%s: hold the deletion of %s', async (name) => {
        await Promise.all(deleted[name].map((object) => site.expectWaiting(HELD, object)));
      });

      it('hold the deletion of a Vhost under delete, for its retained Queue', async () => {
        await site.expectState(HELD, retained[0]);
      });

      it('have a Queue that cannot be used say so, and one with two of three members Ready', async () => {
        await site.expectState(/^QueueDown: /, inUse);
        await site.expectReady(spared);
      });

      it('declare a new quorum queue', async () => {
        await site.establish(site.object('Queue', 'used', 'new', { type: 'quorum', durable: true }));
        await site.publish('used', 'amq.default', 'new', 'taken');
        await site.expectDepth('used', 'new', 1);
      });
    });

    describe('once it is back', () => {
      beforeAll(() => brokers.heal());

      it.concurrent.each(CASES)('%s: have kept the messages of %s, and let go once drained', async (name) => {
        await site.expectDepth(name, 'q', 3);
        await site.expectState(/holds messages/, deleted[name]);
        expect(await site.take(name, 'q')).toHaveLength(3);
        await site.expectGone(deleted[name]);
        expect(await site.read(`queues/${name}/q`)).toBeUndefined();
      });

      it('have kept the retained queue', () => site.expectDepth('retained', 'q', 3));

      it('have the Queues Ready again, with none declared anew', async () => {
        await site.expectReady(inUse);
        for (const { spec } of inUse) await site.expectDepth('used', spec.name, 3);
        const writes = site.recorder.writes().filter((write) => write.includes('/queues/used/'));
        expect(writes).toEqual(['PUT /api/queues/used/new']);
      });
    });
  });

  it('hold a Vhost with a full queue of any type while its node is stopped', async () => {
    const alone = { quorum: { 'x-quorum-initial-group-size': 1 }, stream: { 'x-initial-cluster-size': 1 } };
    for (const type of TYPES)
      await site.fill(third, `stopped-${type}`, 'q', { type, arguments: alone[type] });
    const vhosts = TYPES.map((type) => site.object('Vhost', `stopped-${type}`));
    await site.establish(vhosts);
    await third.shutDown();
    try {
      await site.remove(vhosts);
      await Promise.all(vhosts.map((vhost) => site.expectWaiting(HELD, vhost)));
    } finally {
      await brokers.heal();
    }
    for (const { spec } of vhosts) await site.expectDepth(spec.name, 'q', 3);
  });

  describe('with the address leading to one that is cut off', () => {
    let exchanges, queue, writes;

    beforeAll(async () => {
      await site.establish(site.object('Vhost', 'cut'));
      await brokers.cutOff(third);
      exchanges = ['correct', 'report'].map((policy) =>
        annotated(site.object('Exchange', 'cut', policy), 'drift-policy', policy),
      );
      queue = site.object('Queue', 'cut', 'newer', { durable: true });
      await site.establish(exchanges, queue);
      writes = site.recorder.writes().length;
      site.leadTo(third);
    });

    it('hold the deletion of a queue that this node has not heard of', async () => {
      await site.remove(queue);
      await site.expectWaiting(WAITING, queue);
    });

    async function expectNoDrift() {
      for (const exchange of exchanges) {
        expect(conditionOf(await site.cluster.get(exchange), 'Drifted')?.status).not.toBe('True');
        expect((await site.reasons(exchange)).filter((reason) => reason.startsWith('Drift'))).toEqual([]);
      }
    }

    it('see no drift in what this node has not heard of', async () => {
      await site.untilChecked('cut');
      await expectNoDrift();
      expect(site.recorder.writes().slice(writes)).toEqual([]);
    });

    it('delete the queue, and have all else Ready, once they are whole', async () => {
      // For a moment the node sees its peers and still has its old copy. Each edit brings a call, so one meets that.
      let edits = 0;
      const edit = (object) =>
        site.cluster.patch(object, { metadata: { annotations: { edits: String(++edits) } } });
      const editAndAsk = async () => {
        // The Queue may have gone already.
        await Promise.all([edit(queue).catch(() => {}), ...exchanges.map(edit)]);
        expect((await third.api('GET', 'exchanges/cut/report')).status).toBe(200);
      };
      await Promise.all([brokers.heal(), eventually(editAndAsk, { every: 100 })]);
      await site.expectGone(queue);
      await site.expectReady(exchanges);
      expect(await site.read('queues/cut/newer')).toBeUndefined();
      await expectNoDrift();
    });
  });
});
