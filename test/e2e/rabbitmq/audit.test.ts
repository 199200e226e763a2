import { connect } from 'amqplib';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { Dialer } from '../../../src/io/http/dialer.ts';
import { undiciTransport } from '../../../src/io/http/transport.ts';
import { runScript } from '../../../src/engine/run-script.ts';
import { createIo } from '../../../src/io/io.ts';
import { readBroker } from '../../../src/providers/rabbitmq/audit/read.ts';
import { ALL, anAudit, CAP, inShop, shown } from '../../providers/rabbitmq/audit/manifests.ts';
import { annotated, conditionOf, manifest, named, secret } from '../../providers/rabbitmq/manifests.ts';
import { BROKER_NEEDS, startBroker } from '../../support/broker.ts';
import { eventually } from '../../support/eventually.ts';
import { lacks } from '../../support/needs.ts';
import { STACK_NEEDS, startStack } from '../../support/stack.ts';
import { startRecorder, using, watching } from './support.ts';

const AUDIT = annotated(anAudit(), 'interval', '1s');
const uriSecret = { name: 'uris' };
const DECLARED = [
  ...['shop', 'upstream'].map((name) => named('Vhost', name)),
  inShop('Queue', 'orders'),
  inShop('Queue', 'ledger', { type: 'quorum' }),
  inShop('Policy', 'cap', CAP),
  inShop('SuperStream', 'invoices', { partitions: 2 }),
  inShop('Exchange', 'events', { type: 'topic', durable: true }),
  manifest('Exchange', 'far', { name: 'events', vhost: 'upstream', type: 'topic', durable: true }),
  manifest('Binding', 'orders', {
    vhost: 'shop',
    source: 'events',
    destination: 'orders',
    destinationType: 'queue',
    routingKey: '#',
  }),
  inShop('Federation', 'up', { uriSecret }),
  inShop('Policy', 'federate', {
    pattern: '^events$',
    applyTo: 'exchanges',
    definition: { 'federation-upstream': 'up' },
  }),
  inShop('Shovel', 'move', { uriSecret, srcExchange: 'amq.topic', srcExchangeKey: '#', destQueue: 'moved' }),
  manifest('User', 'app', { tags: ['policymaker'], importCredentialsSecret: { name: 'app' } }),
  manifest('Permission', 'app', { vhost: 'shop', userReference: { name: 'app' }, permissions: ALL }),
];

// The objects' own interval is ten minutes, so whatever is repaired here, the audit has woken.
describe.skipIf(lacks(...STACK_NEEDS, ...BROKER_NEEDS))('An audit of a real broker', () => {
  let stack, broker, recorder, client;
  const statusOf = async (audit = AUDIT) => (await stack.cluster.get(audit)).status;
  const expectUndeclared = (names, audit) =>
    eventually(async () => expect(shown(await statusOf(audit))).toEqual(names));

  beforeAll(async () => {
    [broker, stack] = await Promise.all([
      startBroker({ links: true }),
      startStack({ providers: 'rabbitmq', interval: '600s' }),
    ]);
    recorder = await startRecorder(broker);
    await stack.cluster.apply([
      secret('rabbitmq', { uri: recorder.url, username: 'guest', password: 'guest' }),
      secret('app', { uri: recorder.url, username: 'app', password: 'app-password' }),
      secret('uris', { uri: 'amqp:///upstream', srcUri: 'amqp:///shop', destUri: 'amqp:///shop' }),
    ]);
    await watching(stack.cluster).expectReady(await stack.cluster.apply(DECLARED));

    client = await connect(broker.amqpUri('shop'));
    const channel = await client.createChannel();
    for (const [name, options] of [
      ['', { exclusive: true }],
      ['mine', { exclusive: true }],
      ['brief', { autoDelete: true }],
      ['', {}],
    ]) {
      const { queue } = await channel.assertQueue(name, options);
      await channel.bindQueue(queue, 'events', 'client.#');
    }
    await channel.consume('amq.rabbitmq.reply-to', () => {}, { noAck: true });
    await eventually(async () =>
      expect(JSON.stringify(await using(broker).read('queues/upstream'))).toContain('federation: '),
    );
    await watching(stack.cluster).expectReady(await stack.cluster.apply(AUDIT));
  });
  afterAll(async () => {
    await client?.close();
    await Promise.all([stack?.stop(), recorder?.close(), broker?.stop()]);
  });

  it('lists nothing of federation, shovels, streams or clients, and at rest only reads the export', async () => {
    await recorder.checks('definitions', 3);
    expect(await statusOf()).toMatchObject({ undeclaredCount: 0 });
    const [from, { metadata }] = [recorder.requests.length, await stack.cluster.get(AUDIT)];
    await recorder.checks('definitions', 3);
    expect(
      recorder.requests.slice(from).filter((one) => !/^GET \/api\/(definitions|whoami)$/.test(one)),
    ).toEqual([]);
    expect((await stack.cluster.get(AUDIT)).metadata.resourceVersion).toBe(metadata.resourceVersion);
    const objects = await Promise.all(DECLARED.map((one) => stack.cluster.get(one)));
    expect(JSON.stringify(objects)).not.toContain('/woken');
    expect(await stack.cli(['audit'])).toMatchObject({ code: 0, stdout: expect.stringContaining('(100%)') });
  });

  it('has drift undone, also by a replica that has just started', async () => {
    const { expectOnBroker, logsIn } = using(broker);
    for (const isFresh of [false, true]) {
      if (isFresh) await stack.hawser.kill();
      await broker.api('DELETE', 'queues/shop/orders');
      await broker.api('PUT', 'policies/shop/cap', { ...CAP, priority: 9 });
      await broker.api('PUT', 'users/app', { tags: 'policymaker', password: 'taken-over' });
      if (isFresh) await stack.hawser.start();
      await expectOnBroker('bindings/shop/e/events/q/orders', [{ routing_key: '#' }]);
      await expectOnBroker('policies/shop/cap', { priority: 0 });
      await eventually(async () =>
        expect(await logsIn({ username: 'app', password: 'app-password' })).toBe(true),
      );
    }
  });

  it('names an intruder, to an administrator and to a lesser login, until it is declared', async () => {
    await broker.api('PUT', 'users/intruder', { tags: 'administrator', password: 'let-me-in' });
    await broker.api('PUT', 'queues/shop/tap', { durable: true });
    await broker.api('PUT', 'policies/shop/rogue', {
      pattern: '^ord',
      priority: 5,
      definition: { 'dead-letter-exchange': 'nowhere' },
    });
    await broker.api('PUT', 'operator-policies/shop/low', { ...CAP, 'apply-to': 'queues' });
    const inTheVhost = ['OperatorPolicy shop low', 'Policy shop rogue', 'Queue shop tap'];
    await expectUndeclared(['User intruder', ...inTheVhost]);
    expect((await statusOf()).findings.map(({ code }) => code)).toEqual([
      'DeadLetterDeadEnd',
      'PolicyDisplaced',
    ]);
    expect((await using(broker).read('queues/shop/orders?disable_stats=true')).policy).toBe('rogue');
    expect(JSON.stringify(await stack.cluster.events(AUDIT))).toContain('User \\"intruder\\"');
    expect(await (await fetch(`${stack.hawser.url}/metrics`)).text()).toContain(
      'hawser_undeclared_resources{provider="rabbitmq",kind="User"} 1',
    );

    const lesser = anAudit(
      { rabbitmqClusterReference: { connectionSecret: { name: 'app' } } },
      { name: 'lesser' },
    );
    await stack.cluster.apply(lesser);
    await expectUndeclared(inTheVhost, lesser);
    expect(conditionOf(await stack.cluster.get(lesser), 'Ready').message).toContain('cannot see users');

    const { code, stdout } = await stack.cli(['audit', '-o', 'yaml', '--include-secrets']);
    expect(code).toBe(2);
    await stack.cluster.apply(stdout);
    await stack.cluster.apply(annotated(AUDIT, 'reconcile-requested-at', 'now'));
    await expectUndeclared([]);
  });

  it('reads the same a vhost at a time', async () => {
    const dialer = new Dialer();
    const io = createIo({ transport: undiciTransport(() => dialer.dispatcher()) });
    const names = async (username, password, isByVhost) => {
      const { definitions } = await runScript(
        readBroker({ url: broker.url, username, password }, { isByVhost }),
        io,
      );
      const nameOf = ({ vhost, name, user, source, destination }) =>
        [vhost, name, user, source, destination].join();
      return Object.entries(definitions).map(([section, entries]) => [section, entries.map(nameOf).sort()]);
    };
    for (const login of [
      ['guest', 'guest'],
      ['app', 'app-password'],
    ])
      expect(await names(...login, true)).toEqual(await names(...login, false));
    await dialer.close();
  });
});
