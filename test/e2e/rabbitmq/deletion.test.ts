import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { annotated, edited, manifest, named, secret, TAKE_ALL } from '../../providers/rabbitmq/manifests.ts';
import { BROKER_NEEDS, startBroker } from '../../support/broker.ts';
import { eventually } from '../../support/eventually.ts';
import { parseManifests } from '../../support/kube-api.ts';
import { blocksOf } from '../../support/manual.ts';
import { lacks } from '../../support/needs.ts';
import { STACK_NEEDS, startStack } from '../../support/stack.ts';
import { expectSafePrune } from './prune.ts';
import { inNamespace, using, watching } from './support.ts';

describe
  .skipIf(lacks(...STACK_NEEDS, ...BROKER_NEEDS, 'kube-controller-manager'))
  .concurrent('Deleting RabbitMQ objects', () => {
    let stack, broker;
    const connection = (uri = broker.url) =>
      secret('rabbitmq', { uri, username: 'guest', password: 'guest' });

    beforeAll(async () => {
      [broker, stack] = await Promise.all([
        startBroker({ links: true }),
        startStack({ providers: 'rabbitmq', controllerManager: true }),
      ]);
    });
    afterAll(() => Promise.all([stack?.stop(), broker?.stop()]));

    it.each([
      { id: 'pruned', cascade: 'background' },
      { id: 'foreground', cascade: 'foreground', losesSecret: true },
    ])('loses no message of the examples, and ends once that is settled: %o', (options) =>
      expectSafePrune({ cluster: stack.cluster, broker }, options),
    );

    it('keeps a queue that moves to a namespace where the broker has another address', async () => {
      const { cluster } = stack;
      const { expectReady, expectGone } = watching(cluster);
      const { publish, take } = using(broker);
      const [from, to] = [await cluster.createNamespace('from'), await cluster.createNamespace('to')].map(
        inNamespace,
      );
      const queue = annotated(named('Queue', 'moved'), 'deletion-policy', 'delete');
      await cluster.apply([
        from(connection()),
        to(connection(`http://localhost:${broker.port}`)),
        from(queue),
      ]);
      await expectReady(from(queue));
      await publish('%2F', 'amq.default', 'moved', 'kept');
      await expectReady(await cluster.apply(to(queue)));
      await cluster.delete(from(queue));
      await expectGone(from(queue));
      expect(await take('%2F', 'moved')).toEqual(['kept']);
      expect(await cluster.events(to(queue))).toMatchObject([{ reason: 'TakenOver' }]);
    });

    it('keeps the dead-letter route of a queue whose deletion is held, through alternate exchanges', async () => {
      const { cluster } = stack;
      const { expectReady, expectState, expectGone } = watching(cluster);
      const { publish, expectOnBroker } = using(broker);
      const place = inNamespace(await cluster.createNamespace('letters'));
      const [queue, dead] = ['jobs', 'dead'].map((name) => place(named('Queue', name)));
      const route = [
        named('Exchange', 'dlx', { arguments: { 'alternate-exchange': 'unrouted' } }),
        named('Exchange', 'unrouted'),
        named('Policy', 'unrouted', { pattern: '^unrouted$', definition: { 'alternate-exchange': 'last' } }),
        named('Exchange', 'last', { type: 'fanout' }),
        manifest('Binding', 'last', { source: 'last', destination: 'dead', destinationType: 'queue' }),
        named('Policy', 'dlx', { pattern: '^jobs$', definition: { 'dead-letter-exchange': 'dlx' } }),
      ].map(place);
      await cluster.apply([place(connection()), queue, dead, ...route]);
      await expectReady(queue, route);
      await expectOnBroker('queues/%2F/jobs', { policy: 'dlx' });
      await publish('%2F', 'amq.default', 'jobs', 'rejected');
      for (const object of [queue, dead, ...route]) await cluster.delete(object);
      await expectState(/^DeletionHeld: Queue letters\/jobs dead-letters through/, dead, route);

      await broker.api('POST', 'queues/%2F/jobs/get', { ...TAKE_ALL, ackmode: 'reject_requeue_false' });
      await expectOnBroker('queues/%2F/dead?disable_stats=true&enable_queue_totals=true', { messages: 1 });
      await expectGone(queue, route);
    });

    it('warns of nothing while vhosts come and go together with their queues', async () => {
      const { cluster } = stack;
      const { expectReady, expectGone } = watching(cluster);
      const place = inNamespace(await cluster.createNamespace('together'));
      const objects = ['a', 'b', 'c']
        .flatMap((vhost) => [
          named('Queue', vhost, { vhost }),
          named('Exchange', vhost, { vhost }),
          named('Vhost', vhost),
        ])
        .map(place);
      await cluster.apply([place(connection()), ...objects]);
      await expectReady(objects);
      await Promise.all(objects.map((object) => cluster.delete(object)));
      await expectGone(objects);
      const events = await Promise.all(objects.map((object) => cluster.events(object)));
      expect(
        events.flat().filter(({ source, type }) => source.component === 'hawser' && type === 'Warning'),
      ).toEqual([]);
    });

    it("replaces a queue and keeps its messages, by the manual's steps", async () => {
      const { cluster } = stack;
      const { expectReady } = watching(cluster);
      const { publish, take, expectOnBroker } = using(broker);
      const [out, dropOld, back, dropRest] = blocksOf('docs/guides/replace-a-queue.md');
      const run = (command) => cluster.kubectl(command.trim().split(' ').slice(1));
      const queue = named('Queue', 'orders', { vhost: 'shop', type: 'classic' });
      const route = { vhost: 'shop', source: 'amq.fanout', destination: 'orders', destinationType: 'queue' };
      await cluster.apply(connection());
      await expectReady(
        await cluster.apply([named('Vhost', 'shop'), queue, manifest('Binding', 'orders', route)]),
      );
      for (const payload of ['one', 'two']) await publish('shop', 'amq.fanout', '', payload);

      await cluster.apply(parseManifests(out));
      await expectOnBroker('queues/shop/orders-holding', { messages: 2 });
      await run(dropOld);
      await cluster.apply([
        edited(queue, { type: 'quorum', arguments: { 'x-message-ttl': 600_000 } }),
        ...parseManifests(back),
      ]);
      await expectOnBroker('queues/shop/orders', { type: 'quorum', messages: 2 });
      await run(dropRest);
      await eventually(() => publish('shop', 'amq.fanout', '', 'three'));
      expect(await take('shop', 'orders')).toEqual(['one', 'two', 'three']);
    });
  });
