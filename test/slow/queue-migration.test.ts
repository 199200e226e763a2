import { isDeepStrictEqual } from 'node:util';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { edited } from '../providers/rabbitmq/manifests.ts';
import { countReady, keyOf, propertiesOf, startPublisher, takeAll } from './amqp.ts';
import { startBrokerCluster } from '../support/broker-cluster.ts';
import { eventually } from '../support/eventually.ts';
import { lacks } from '../support/needs.ts';
import { startStack } from '../support/stack.ts';
import { openSite, SLOW_NEEDS, VERSIONS } from './site.ts';

const MESSAGES = Number(process.env.MESSAGES ?? 100_000);
const PER_SECOND = 50;
const PATIENCE = { timeout: 30 * 60_000, every: 1000 };

const EDITS = {
  'to-quorum': [{ type: 'classic' }, { type: 'quorum' }],
  'to-classic': [{ type: 'quorum' }, { type: 'classic' }],
  argument: [{ type: 'quorum' }, { type: 'quorum', arguments: { 'x-single-active-consumer': true } }],
};

const MIRRORING = { pattern: '.*', definition: { 'ha-mode': 'all', 'ha-sync-mode': 'automatic' } };

/** A write of each step, in order. */
const STEPS = [
  /^PUT .*shovel.*\.trial$/,
  /^PUT .*exchanges.*\.back$/,
  /^PUT .*shovel.*\.out$/,
  /^DELETE .*bindings.*\/q\/orders\//,
  /^DELETE .*shovel.*\.out$/,
  /^DELETE .*queues.*\/orders(\?|$)/,
  /^PUT .*queues.*\/orders$/,
  /^PUT .*shovel.*\.back$/,
  /^POST .*bindings.*\/e\/events\/q\/orders$/,
  /^DELETE .*shovel.*\.back$/,
  /^DELETE .*queues.*migration$/,
  /^DELETE .*exchanges.*\.out$/,
];

const say = (line) => process.stdout.write(`${line}\n`);
const secondsSince = (start) => Math.round((Date.now() - start) / 1000);

/** A full queue that `leader` leads, with a Binding, a binding made by hand, and a publisher at `entry`. */
async function prepare(site, vhost, [before, after], { leader, entry = leader, count = MESSAGES }) {
  const queue = await site.fill(leader, vhost, 'orders', { ...before, count: 0 });
  await leader.api('PUT', `exchanges/${vhost}/events`, { type: 'topic', durable: true });
  await leader.api('PUT', `queues/${vhost}/bystander`, { durable: true });
  await leader.api('POST', `bindings/${vhost}/e/amq.headers/q/orders`, { arguments: { by: 'hand', n: 1 } });
  const route = { source: 'events', destination: 'orders', destinationType: 'queue', routingKey: 'order.#' };
  const { name: _, ...spec } = site.object('Binding', vhost, 'route', route).spec;
  const binding = { ...site.object('Binding', vhost, 'route'), spec };
  await site.establish(queue, binding);
  const publisher = await startPublisher(entry.amqpUri(vhost), 'events');
  await publisher.fill(count);

  const topology = () =>
    Promise.all(
      ['queues', 'exchanges', 'policies', 'parameters/shovel', 'bindings'].map(async (what) =>
        (
          await entry.api(
            'GET',
            `${what}/${vhost}?disable_stats=true&columns=name,source,destination,routing_key,properties_key`,
          )
        ).body
          .map((one) => JSON.stringify(one))
          .sort(),
      ),
    );
  const topologyBefore = await topology();
  const migrated = edited(queue, { ...after, updateStrategy: 'Migrate' });
  return {
    vhost,
    begin() {
      publisher.keepPublishing(PER_SECOND);
      return site.cluster.apply(migrated);
    },
    untilOver: () => eventually(async () => expect(await site.state(migrated)).toBe('Ready'), PATIENCE),
    /** Gives a line for the report. */
    async expectNothingLost() {
      await publisher.stop();
      expect((await entry.api('GET', `queues/${vhost}/orders`)).body).toMatchObject(after);
      expect(await topology()).toEqual(topologyBefore);
      await site.expectReady(binding);

      const [seen, altered] = [new Set(), []];
      let [total, returns] = [0, 0];
      await takeAll(entry.amqpUri(vhost), 'orders', ({ content, fields, properties }) => {
        const number = Number(content);
        const { 'x-delivery-count': returned = 0, ...headers } = properties.headers;
        const kept = JSON.parse(JSON.stringify({ ...properties, headers }));
        if (fields.routingKey !== keyOf(number) || !isDeepStrictEqual(kept, propertiesOf(number)))
          altered.push(kept);
        seen.add(number);
        total++;
        returns = Math.max(returns, returned);
      });
      expect(publisher.confirmed.size).toBeGreaterThan(count);
      expect([...publisher.confirmed].filter((number) => !seen.has(number)).slice(0, 20)).toEqual([]);
      expect(altered.slice(0, 3)).toEqual([]);
      expect(publisher.unrouted).toEqual([]);
      expect(await countReady(entry.amqpUri(vhost), 'bystander')).toBe(0);
      return `${vhost}: ${publisher.confirmed.size} confirmed, none lost, ${total - seen.size} twice, put back ${returns} times at most`;
    },
  };
}

describe.skipIf(lacks(...SLOW_NEEDS))('migrating a queue', { timeout: 3_600_000 }, () => {
  let stack;
  beforeAll(async () => {
    stack = await startStack({ providers: 'rabbitmq', interval: '10s' });
  }, 600_000);
  afterAll(() => stack?.stop());

  describe('on three nodes', () => {
    let brokers, site, nodes;
    beforeAll(async () => {
      brokers = await startBrokerCluster({ links: true });
      nodes = { leader: brokers.nodes[0], entry: brokers.nodes[1] };
      site = await openSite(stack, nodes.leader);
    }, 600_000);
    afterAll(() => brokers?.stop());

    it('keeps every confirmed message, under a publisher', async () => {
      const run = await prepare(site, 'calm', EDITS['to-quorum'], nodes);
      const start = Date.now();
      await run.begin();
      await run.untilOver();
      const time = secondsSince(start);
      say(`${await run.expectNothingLost()}, in ${time} s`);
    });

    it('is compared with one bare shovel', async () => {
      const { leader, entry } = nodes;
      await site.fill(leader, 'bare', 'from', { count: 0 });
      await site.fill(leader, 'bare', 'to', { type: 'quorum', count: 0 });
      await leader.api('POST', 'bindings/bare/e/amq.fanout/q/from', {});
      const publisher = await startPublisher(entry.amqpUri('bare'), 'amq.fanout');
      await publisher.fill(MESSAGES);
      await publisher.stop();
      const start = Date.now();
      const value = {
        'src-uri': 'amqp:///bare',
        'src-queue': 'from',
        'dest-uri': 'amqp:///bare',
        'dest-queue': 'to',
      };
      await leader.api('PUT', 'parameters/shovel/bare/move', { value });
      await eventually(
        async () => expect(await countReady(entry.amqpUri('bare'), 'to')).toBe(MESSAGES),
        PATIENCE,
      );
      say(`a bare shovel: ${MESSAGES} messages one way in ${secondsSince(start)} s`);
      await leader.api('DELETE', 'vhosts/bare');
    });

    it('keeps them when Hawser is killed at every step, and the node that does the work once', async () => {
      const runs = [];
      for (const [vhost, edit] of Object.entries(EDITS)) runs.push(await prepare(site, vhost, edit, nodes));
      const { recorder } = site;
      const isLast = (vhost, step) =>
        recorder.requests.at(-1).includes(`/${vhost}/`) && step.test(recorder.requests.at(-1));
      let [kills, restarts] = [0, Promise.resolve()];
      for (const { vhost } of runs) {
        for (const step of STEPS) {
          void recorder
            .when(() => isLast(vhost, step))
            .then(() => {
              kills++;
              if (stack.hawser.running()) process.kill(stack.hawser.pid(), 'SIGKILL');
              restarts = restarts.catch(() => {}).then(() => stack.hawser.restart());
            });
        }
      }
      const start = Date.now();
      await Promise.all(runs.map((run) => run.begin()));

      // The source is a quorum queue with the default delivery limit, and the shovel has messages in hand.
      const moved = () => countReady(nodes.entry.amqpUri('to-classic'), 'orders.hawser-migration');
      await recorder.when(() => isLast('to-classic', STEPS[2]));
      await eventually(async () => expect(await moved()).toBeGreaterThan(MESSAGES / 10), {
        ...PATIENCE,
        every: 200,
      });
      await nodes.leader.kill();
      await brokers.heal();

      await Promise.all(runs.map((run) => run.untilOver()));
      await restarts;
      say(`${kills} kills and a node's, three queues at once, in ${secondsSince(start)} s`);
      for (const run of runs) say(await run.expectNothingLost());
      expect(kills).toBe(runs.length * STEPS.length);
    });
  });

  describe.each(VERSIONS.slice(0, 2))('on $version', ({ version, needs, programs }) => {
    it.skipIf(lacks(...needs))('keeps every confirmed message', async ({ onTestFinished }) => {
      const mirrors = version.startsWith('3.');
      const brokers = await startBrokerCluster({ size: mirrors ? 3 : 1, links: true, programs: programs() });
      onTestFinished(() => brokers.stop());
      const [leader] = brokers.nodes;
      const site = await openSite(stack, leader, `v${version.replaceAll('.', '-')}`);
      const runs = [];
      for (const [vhost, edit] of Object.entries(EDITS)) {
        await leader.api('PUT', `vhosts/${vhost}`, {});
        if (mirrors) await leader.api('PUT', `policies/${vhost}/ha`, MIRRORING);
        runs.push(await prepare(site, vhost, edit, { leader, count: 2000 }));
      }
      // RabbitMQ 3 names a new queue's policy only with its first statistics.
      await eventually(async () => {
        const { stdout } = await stack.cli(['doctor', '--providers=rabbitmq']);
        expect(
          stdout.includes(`queue "orders" in vhost "to-quorum" at ${new URL(site.recorder.url).host}`),
          stdout,
        ).toBe(mirrors);
      });
      // These versions tell what a policy defines only among a queue's statistics.
      const dead = { pattern: '^orders$', priority: 1, definition: { 'dead-letter-exchange': 'amq.fanout' } };
      await leader.api('PUT', 'policies/argument/dead', dead);
      await site.expectOnBroker('queues/argument/orders', { policy: 'dead' });
      await Promise.all(runs.map((run) => run.begin()));
      await site.expectOnBroker('queues/argument/orders.hawser-migration', {
        arguments: { 'x-dead-letter-exchange': 'amq.fanout' },
      });
      await Promise.all(runs.map((run) => run.untilOver()));
      await leader.api('DELETE', 'policies/argument/dead');
      for (const run of runs) say(`${version} ${await run.expectNothingLost()}`);
    });
  });
});
