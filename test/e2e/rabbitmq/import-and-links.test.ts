import { connect as connectAmqp } from 'amqplib';
import { getGlobalDispatcher } from 'undici';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { undiciTransport } from '../../../src/io/http/transport.ts';
import { rabbitmq } from '../../../src/providers/rabbitmq/index.ts';
import { readSettings } from '../../../src/sdk/settings.ts';
import { actionsIn, entryOf, plan, titleOf } from '../../commands/support.ts';
import {
  annotated,
  conditionOf,
  edited,
  manifest,
  named,
  secret,
} from '../../providers/rabbitmq/manifests.ts';
import { EVERYTHING, HAND_WRITTEN } from '../../providers/rabbitmq/migration/exports.ts';
import { ADDRESS, CONNECTION, setUp } from '../../providers/rabbitmq/setup.ts';
import { BROKER_NEEDS, startBroker } from '../../support/broker.ts';
import { eventually } from '../../support/eventually.ts';
import { lacks } from '../../support/needs.ts';
import { using } from './support.ts';

const uriSecret = { name: 'uris' };
const REJECTING = { durable: true, arguments: { 'x-max-length': 0, 'x-overflow': 'reject-publish' } };

describe.skipIf(lacks(...BROKER_NEEDS))('with a real broker and a simulated cluster', () => {
  let broker, far, read, publish, logsIn;
  beforeAll(async () => {
    [broker, far] = await Promise.all([
      startBroker({ links: true }),
      startBroker({ links: true, settings: { cluster_name: 'far' } }),
    ]);
    ({ read, publish, logsIn } = using(broker));
  });
  afterAll(() => Promise.all([broker?.stop(), far?.stop()]));

  async function byHand(...calls) {
    for (const call of calls) expect((await broker.api(...call)).status, call[1]).toBeLessThan(300);
  }

  function connect() {
    const { bed, state } = setUp();
    const send = undiciTransport(getGlobalDispatcher);
    const writes = [];
    bed.intercept = (request, deliver) => {
      if (request.origin === far.url) return send(request);
      if (request.origin !== ADDRESS) return deliver();
      if (request.method !== 'GET') writes.push(`${request.method} ${request.path}`);
      return send({ ...request, origin: broker.url });
    };
    const until = (check) => eventually(() => bed.advance(20_000).then(check), { every: 500 });
    return {
      bed,
      writes,
      until,
      expectState: (expected, ...objects) =>
        until(() => expect(objects.map(state).filter((one) => !expected.test(one))).toEqual([])),
      imported: async (value) => {
        const { importer } = rabbitmq;
        const settings = readSettings(importer.settings, { 'connection-secret': 'rabbitmq' });
        const documents = [{ value, origin: 'export.json' }];
        const result = await bed.run(importer.run({ settings, documents, includeSecrets: true }));
        return { ...result, objects: result.manifests.filter(({ kind }) => kind !== 'Secret') };
      },
    };
  }

  it('hand-written definitions are imported as what the broker makes of them', async () => {
    const made = async () => {
      const { vhosts, queues, exchanges, bindings, policies, permissions } = await read('definitions');
      const sections = [vhosts, queues, exchanges, bindings, policies, permissions];
      return sections.map((entries) => new Set(entries.map(({ tags: _, ...entry }) => entry)));
    };
    const logins = () =>
      Promise.all(['hashed', 'plain', 'flagged'].map((username) => logsIn({ username, password: 'pw' })));
    await byHand(['POST', 'definitions', HAND_WRITTEN]);
    const loaded = await made();

    const { bed, imported, expectState, writes } = connect();
    const { manifests, objects } = await imported(HAND_WRITTEN);
    await bed.apply(...manifests);
    await expectState(/^Ready$/, ...objects);
    expect([writes, await logins()]).toEqual([[], [true, true, true]]);

    await byHand(
      ...HAND_WRITTEN.vhosts.map(({ name }) => ['DELETE', `vhosts/${name}`]),
      ...HAND_WRITTEN.users.map(({ name }) => ['DELETE', `users/${name}`]),
    );
    const anew = connect();
    await anew.bed.apply(...manifests);
    await anew.expectState(/^Ready$/, ...objects);
    expect([await made(), await logins()]).toEqual([loaded, [true, true, true]]);
  });

  it('the export of one vhost builds it again', async () => {
    await byHand(
      ['PUT', 'vhosts/one', { tags: 'a', default_queue_type: 'quorum', description: 'Ours' }],
      ['PUT', 'vhost-limits/one/max-queues', { value: 50 }],
      ['PUT', 'parameters/federation-upstream-set/one/both', { value: [{ upstream: 'east' }] }],
      ['PUT', 'queues/one/q', { durable: true }],
    );
    const { bed, imported, expectState } = connect();
    const { manifests, notes } = await imported(await read('definitions/one'));
    expect(notes.join('\n')).not.toContain('Left out');
    await byHand(['DELETE', 'vhosts/one']);
    await bed.apply(...manifests);
    await expectState(/^Ready$/, ...manifests);
    expect(await read('definitions/one')).toMatchObject({
      metadata: { tags: ['a'], default_queue_type: 'quorum', description: 'Ours' },
      limits: { 'max-queues': 50 },
      queues: [{ name: 'q' }],
      parameters: expect.arrayContaining([expect.objectContaining({ name: 'both' })]),
    });
  });

  it('an empty key is taken off a shovel, which is Ready for an administrator without a permission', async () => {
    await byHand(['PUT', 'vhosts/closed', {}], ['DELETE', 'permissions/closed/guest']);
    const { bed, until } = connect();
    const uri = broker.amqpUri('/');
    const shovel = named('Shovel', 's', {
      vhost: 'closed',
      uriSecret,
      srcQueue: 'q',
      destExchange: 'amq.direct',
    });
    await bed.apply(secret('uris', { srcUri: uri, destUri: uri }), shovel);
    await until(() =>
      expect(conditionOf(bed.cluster.get(shovel), 'Ready')).toMatchObject({
        status: 'True',
        message: expect.stringContaining('no permission in vhost "closed"'),
      }),
    );
    const at = 'parameters/shovel/closed/s';
    const { value } = await read(at);
    await byHand(['PUT', at, { value: { ...value, 'dest-exchange-key': '' } }]);
    await until(async () => expect((await read(at)).value).toEqual(value));
  });

  it("another shovel's messages do not hold a Shovel's deletion", async () => {
    const ends = { 'src-uri': 'amqp:///shared', 'dest-uri': broker.amqpUri('shared') };
    await byHand(
      ['PUT', 'vhosts/shared', {}],
      ['PUT', 'queues/shared/full', REJECTING],
      [
        'PUT',
        'parameters/shovel/shared/other',
        { value: { ...ends, 'src-exchange': 'amq.fanout', 'dest-queue': 'full' } },
      ],
    );
    await eventually(() => publish('shared', 'amq.fanout', 'key', 'hello'));
    const { bed, expectState } = connect();
    const shovel = named('Shovel', 's', {
      vhost: 'shared',
      uriSecret,
      srcExchange: 'amq.topic',
      destQueue: 'q',
    });
    await bed.apply(secret('uris', { srcUri: ends['src-uri'], destUri: ends['dest-uri'] }), shovel);
    await expectState(/^Ready$/, shovel);
    await bed.delete(shovel);
    await expectState(/^Gone$/, shovel);
    await byHand(['DELETE', 'parameters/shovel/shared/other']);
  });

  it("a shovel of another vhost that delivers over the network holds a Queue's deletion", async () => {
    await byHand(['PUT', 'vhosts/sender', {}], ['PUT', 'vhosts/receiver', {}]);
    const { bed, expectState } = connect();
    const queue = named('Queue', 'q', { vhost: 'receiver' });
    await bed.apply(queue);
    const ends = { 'src-uri': 'amqp:///sender', 'dest-uri': broker.amqpUri('receiver') };
    await byHand([
      'PUT',
      'parameters/shovel/sender/s',
      { value: { ...ends, 'src-queue': 'q', 'dest-queue': 'q' } },
    ]);
    await eventually(async () => expect(await read('vhosts/receiver/connections')).toHaveLength(1));
    await bed.delete(queue);
    await expectState(/^DeletionHeld: A shovel in another vhost delivers/, queue);
    await byHand(['DELETE', 'parameters/shovel/sender/s']);
    await expectState(/^Gone$/, queue);
  });

  it.each([
    ['mended', () => 'amqp:///mended'],
    ['by-host', () => broker.amqpUri('by-host')],
  ])("a shovel's destination queue that is deleted by hand from %s is declared again", async (vhost, uri) => {
    await byHand(['PUT', `vhosts/${vhost}`, {}]);
    const { bed, until, expectState } = connect();
    const shovel = named('Shovel', 's', { vhost, uriSecret, srcQueue: 'from', destQueue: 'to' });
    await bed.apply(secret('uris', { srcUri: uri(), destUri: uri() }), shovel);
    await expectState(/^Ready$/, shovel);
    await byHand(['DELETE', `queues/${vhost}/to`]);
    await until(async () => expect(await read(`queues/${vhost}/to`)).toMatchObject({ durable: true }));
    await publish(vhost, 'amq.default', 'from', 'hello');
    await eventually(async () => expect(await using(broker).take(vhost, 'to')).toEqual(['hello']));
  });

  it("the binding for a shovel's key is kept if the shovel comes from another broker, and not if it goes there", async () => {
    const vhost = 'keyed';
    await byHand(['PUT', `vhosts/${vhost}`, {}]);
    await far.api('PUT', `vhosts/${vhost}`, {});
    const { bed, expectState } = connect();
    const queue = named('Queue', 'q', { vhost });
    const route = { vhost, source: 'amq.topic', destination: 'q', destinationType: 'queue' };
    const [kept, spare] = ['eu', 'us'].map((key) =>
      manifest('Binding', key, { ...route, routingKey: `${key}.*` }),
    );
    await bed.apply(queue, kept, spare);
    await expectState(/^Ready$/, queue, kept, spare);
    const shovel = async (from, to) => {
      const ends = { 'src-uri': from.amqpUri(vhost), 'src-queue': 'from', 'dest-uri': to.amqpUri(vhost) };
      const value = { ...ends, 'dest-exchange': 'amq.topic', 'dest-exchange-key': 'eu.new' };
      await byHand(['PUT', `parameters/shovel/${vhost}/s`, { value }]);
    };
    await shovel(far, broker);
    await eventually(async () => expect(await read(`vhosts/${vhost}/connections`)).toHaveLength(1));
    await bed.delete(kept);
    await expectState(/^DeletionHeld: The shovel "s" delivers to exchange "amq.topic"/, kept);

    await shovel(broker, far);
    await eventually(async () => expect(await read(`consumers/${vhost}`)).toHaveLength(1));
    await expectState(/^Gone$/, kept);
  });

  it("another broker's Shovel that is pruned with a backlog keeps its route and its login here", async () => {
    const vhost = 'visited';
    await byHand(['PUT', `vhosts/${vhost}`, {}], ['PUT', `queues/${vhost}/full`, REJECTING]);
    await far.api('PUT', `vhosts/${vhost}`, {});
    const { bed, expectState } = connect();
    const here = [
      manifest('User', 'u', { importCredentialsSecret: { name: 'login' } }),
      manifest('Permission', 'p', { vhost, user: 'visitor', permissions: EVERYTHING }),
      manifest('Binding', 'b', {
        vhost,
        source: 'amq.fanout',
        destination: 'full',
        destinationType: 'queue',
      }),
    ];
    await bed.apply(secret('login', { username: 'visitor', password: 'a-password' }), ...here);
    await expectState(/^Ready$/, ...here);
    const rabbitmqClusterReference = { connectionSecret: { name: 'far' } };
    const shovel = named('Shovel', 's', {
      vhost,
      uriSecret,
      srcExchange: 'amq.fanout',
      rabbitmqClusterReference,
    });
    await bed.apply(
      secret('far', { uri: far.url, username: 'guest', password: 'guest' }),
      secret('uris', { srcUri: `amqp:///${vhost}`, destUri: broker.amqpUri(vhost, 'visitor:a-password') }),
      shovel,
    );
    await eventually(() => using(far).publish(vhost, 'amq.fanout', 'key', 'hello'));
    const queues = () => using(far).read(`queues/${vhost}?disable_stats=true&enable_queue_totals=true`);
    await eventually(async () => expect(await queues()).toMatchObject([{ messages: 1 }]));
    await eventually(async () => expect(await read(`vhosts/${vhost}/connections`)).toHaveLength(1));

    await bed.delete(...here, shovel);
    await bed.advance(20_000);
    await expectState(/^DeletionHeld/, ...here, shovel);
    expect(await queues()).toMatchObject([{ messages: 1 }]);
    await bed.apply(annotated(shovel, 'deletion-policy', 'delete'));
    await expectState(/^Gone$/, ...here, shovel);
  });

  it("what restarts another vhost's federation link waits, and would destroy its messages", async () => {
    await byHand(
      ...['far-up', 'far-down', 'namesake', 'with-set'].map((name) => ['PUT', `vhosts/${name}`, {}]),
      ['PUT', 'parameters/federation-upstream-set/with-set/s', { value: [{ upstream: 'none' }] }],
      ['PUT', 'queues/far-down/full', REJECTING],
      ['POST', 'bindings/far-down/e/amq.fanout/q/full', {}],
      [
        'PUT',
        'operator-policies/far-down/o',
        { pattern: 'fanout', definition: { expires: 9 }, 'apply-to': 'all' },
      ],
      ['PUT', 'parameters/federation-upstream/far-down/same', { value: { uri: 'amqp:///far-up' } }],
      ['PUT', 'policies/far-down/p', { pattern: 'fanout', definition: { 'federation-upstream': 'same' } }],
    );
    const { bed, expectState } = connect();
    const expectDepth = (messages) =>
      eventually(async () =>
        expect(await read('queues/far-up?disable_stats=true&enable_queue_totals=true')).toMatchObject([
          { messages },
        ]),
      );
    const vhost = named('Vhost', 'with-set');
    await bed.apply(secret('uris', { uri: 'amqp://' }), vhost);
    for (const object of [
      named('Federation', 'same', { vhost: 'namesake', uriSecret }),
      named('OperatorPolicy', 'o', { vhost: 'far-down', pattern: 'fanout', definition: { expires: 9 } }),
      vhost,
    ]) {
      await eventually(() => publish('far-up', 'amq.fanout', 'key', 'hello'));
      await expectDepth(1);
      await (object === vhost ? bed.delete(object) : bed.apply(object));
      await expectState(/^(LinksBusy|DeletionHeld): .*"far-up",? (which )?holds messages/, object);
      await expectDepth(1);
      await bed.apply(annotated(object, 'deletion-policy', 'delete'));
      await expectDepth(0);
    }
  });

  it('an edit right after a burst keeps the messages in a quorum link queue', async () => {
    await byHand(
      ...['burst-up', 'burst-down'].map((name) => ['PUT', `vhosts/${name}`, {}]),
      // Or the queue would drop the message that is refused again and again.
      [
        'PUT',
        'policies/burst-up/p',
        { pattern: '^federation', definition: { 'delivery-limit': -1 }, 'apply-to': 'queues' },
      ],
      ['PUT', 'queues/burst-down/full', REJECTING],
      ['POST', 'bindings/burst-down/e/amq.fanout/q/full', {}],
      ['PUT', 'policies/burst-down/p', { pattern: 'fanout', definition: { 'federation-upstream': 'burst' } }],
    );
    const { bed, expectState, writes } = connect();
    const link = named('Federation', 'burst', { vhost: 'burst-down', uriSecret, queueType: 'quorum' });
    const expectCounted = (messages) =>
      eventually(async () =>
        expect(await read('queues/burst-up')).toMatchObject([{ messages, consumers: 1 }]),
      );
    await bed.apply(secret('uris', { uri: 'amqp:///burst-up' }), link);
    await expectCounted(0);
    await expectState(/^Ready$/, link);
    writes.length = 0;
    await publish('burst-up', 'amq.fanout', 'key', 'hello');
    await bed.apply(edited(link, { maxHops: 2 }));
    expect(writes).toEqual([]);
    // Hawser's clock stands still meanwhile, since it would outrun the broker's.
    await expectCounted(1);
    await expectState(/^LinksBusy: .*holds messages/, link);
    await byHand(
      ['PUT', 'queues/burst-down/roomy', { durable: true }],
      ['POST', 'bindings/burst-down/e/amq.fanout/q/roomy', {}],
      ['DELETE', 'queues/burst-down/full'],
    );
    await expectState(/^Ready$/, link);
    expect(writes).toEqual(['PUT /api/parameters/federation-upstream/burst-down/burst']);
    expect((await using(broker).take('burst-down', 'roomy'))[0]).toBe('hello');
  });

  describe('the plan for an upstream that is removed with a link', () => {
    it.each([
      ['Policy', 'amq.topic', {}],
      ['Exchange', 'x', {}],
      ['FederationUpstreamSet', 'amq.topic', {}],
      ['Federation', 'amq.topic', { resourceCleanupMode: 'never' }],
      ['Policy', 'q', {}],
      ['Federation', 'q', { consumerTag: 'mine' }],
    ])('is what happens when the %s of %s goes', async (kind, federated, settings) => {
      const [up, vhost] = [`plan-${kind}-${federated}-up`, `plan-${kind}-${federated}`];
      await byHand(['PUT', `vhosts/${vhost}`, {}], ['PUT', `queues/${vhost}/q`, { durable: true }]);
      const { bed, expectState } = connect();
      const bySet = kind === 'FederationUpstreamSet';
      const definition = bySet ? { 'federation-upstream-set': 'set' } : { 'federation-upstream': vhost };
      const upstream = named('Vhost', 'up', { name: up });
      const objects = [
        upstream,
        named('Exchange', 'x', { vhost }),
        named('Federation', 'f', { name: vhost, vhost, uriSecret, ...settings }),
        ...(bySet ? [named(kind, 'set', { vhost, upstreams: [{ upstream: vhost }] })] : []),
        named('Policy', 'p', { vhost, pattern: `^${federated}$`, definition }),
      ];
      const uris = secret('uris', { uri: kind === 'Policy' ? broker.amqpUri(up) : `amqp:///${up}` });
      await bed.apply(uris, ...objects);
      await expectState(/^Ready$/, ...objects);
      const client = await connectAmqp(broker.amqpUri(vhost));
      onTestFinished(() => client.close());
      await (await client.createChannel()).consume('q', () => {});
      await eventually(async () => expect(await read(`queues/${up}`)).toMatchObject([{ consumers: 1 }]));

      const base = [CONNECTION, uris, ...objects];
      const without = async (...removed) =>
        actionsIn(
          await plan(
            bed,
            base.filter((one) => !removed.includes(one)),
            { base },
          ),
        );
      const link = objects.find((one) => one.kind === kind);
      expect(await without(upstream)).toEqual({ 'Vhost up': 'blocked' });
      await eventually(async () =>
        expect(await without(upstream, link)).toEqual({ 'Vhost up': 'delete', [titleOf(link)]: 'delete' }),
      );
      await bed.delete(upstream, link);
      await expectState(/^Gone$/, upstream, link);
      expect(await read(`vhosts/${up}`)).toBeUndefined();
      await broker.api('DELETE', `parameters/federation-upstream/${vhost}/${vhost}`);
    });

    it('is unknown for a login that cannot see whether a shovel is the consumer', async () => {
      await byHand(
        ['PUT', 'vhosts/unseen', {}],
        ['PUT', 'users/maker', { password: 'maker-password', tags: 'policymaker' }],
        ['PUT', 'permissions/unseen/maker', EVERYTHING],
      );
      const { bed, expectState } = connect();
      const uris = secret('uris', { srcUri: broker.amqpUri('unseen'), destUri: 'amqp:///unseen' });
      const objects = [
        named('Queue', 'from', { vhost: 'unseen' }),
        named('Shovel', 's', { vhost: 'unseen', uriSecret, srcQueue: 'from', destQueue: 'to' }),
      ];
      await bed.apply(uris, ...objects);
      await expectState(/^Ready$/, ...objects);
      const planned = async (login) =>
        entryOf(await plan(bed, [login, uris], { base: [login, uris, ...objects] }), 'Queue from');
      await eventually(async () => expect(await read('queues/unseen/from')).toMatchObject({ consumers: 1 }));
      await eventually(async () => expect(await planned(CONNECTION)).toMatchObject({ action: 'delete' }));
      const maker = secret('rabbitmq', { uri: ADDRESS, username: 'maker', password: 'maker-password' });
      expect(await planned(maker)).toMatchObject({
        action: 'unknown',
        message: expect.stringMatching(/cannot tell .* shovel "s"/),
      });
      await bed.delete(...objects);
      await expectState(/^Gone$/, ...objects);
    });
  });

  describe.each([
    [
      'Shovel',
      (vhost) => [
        named('Shovel', 'link', { vhost, uriSecret, srcExchange: 'amq.fanout', destExchange: 'amq.fanout' }),
      ],
    ],
    [
      'Federation',
      (vhost) => [
        named('Federation', 'link', { name: vhost, vhost, uriSecret }),
        named('Policy', 'link', {
          vhost,
          pattern: '^amq.fanout$',
          definition: { 'federation-upstream': vhost },
        }),
      ],
    ],
  ])('editing or deleting a %s whose destination refuses its messages', (kind, objectsIn) => {
    async function filled(name, source, uriOf = source.amqpUri) {
      const [up, down] = [`${kind}-${name}-up`, `${kind}-${name}-down`];
      await source.api('PUT', `vhosts/${up}`, {});
      await byHand(
        ['PUT', `vhosts/${down}`, {}],
        ['PUT', `queues/${down}/full`, REJECTING],
        ['POST', `bindings/${down}/e/amq.fanout/q/full`, {}],
      );
      const test = connect();
      const [link, ...others] = objectsIn(down);
      const from = (uri) => secret('uris', { uri, srcUri: uri, destUri: `amqp:///${down}` });
      await test.bed.apply(from(uriOf(up)), link, ...others);
      await eventually(() => using(source).publish(up, 'amq.fanout', 'key', 'hello'));
      const queues = () => using(source).read(`queues/${up}?disable_stats=true&enable_queue_totals=true`);
      await eventually(async () => expect(await queues()).toMatchObject([{ messages: 1 }]));
      return { ...test, link, others, up, down, from, queues };
    }

    async function blocked(...where) {
      const test = await filled(...where);
      const { link, others, queues } = test;
      await test.bed.apply(edited(link, { reconnectDelay: 7 }));
      await test.expectState(/^LinksBusy/, link);
      await test.bed.delete(...others, link);
      for (const object of [link, ...others]) {
        await test.expectState(/^DeletionHeld: Deleting the .* would destroy its queue/, object);
      }
      expect(await queues()).toMatchObject([{ messages: 1 }]);
      return test;
    }

    it('waits if they are on another broker, where the last edit does destroy them', async () => {
      const { bed, link, others, queues, expectState } = await filled('far', far);
      const edits = [
        edited(link, { reconnectDelay: 7 }),
        ...others.map((one) => edited(one, { priority: 1 })),
      ];
      await bed.apply(...edits);
      await expectState(/^LinksBusy: .*another broker/, ...edits);
      expect(await queues()).toMatchObject([{ messages: 1 }]);
      await bed.apply(annotated(edits.at(-1), 'deletion-policy', 'delete'));
      await eventually(async () => expect(await queues()).toMatchObject([{ messages: 0 }]));
      await bed.apply(annotated(edits[0], 'deletion-policy', 'guarded'));
      await bed.delete(link);
      await expectState(/^DeletionHeld: .*another broker/, link);
    });

    it('takes a new password for another broker once the old one has failed', async () => {
      const name = `${kind}-login`;
      const setPassword = (password) => far.api('PUT', `users/${name}`, { password, tags: '' });
      await setPassword('old-password');
      await far.api('PUT', `vhosts/${kind}-rotated-up`, {});
      await far.api('PUT', `permissions/${kind}-rotated-up/${name}`, EVERYTHING);
      const uriWith = (password) => (vhost) => far.amqpUri(vhost, `${name}:${password}`);
      const test = await filled('rotated', far, uriWith('old-password'));
      await setPassword('new-password');
      await test.bed.apply(test.from(uriWith('new-password')(test.up)));
      await test.expectState(/^LinksBusy/, test.link);
      await far.api('DELETE', `connections/username/${name}`);
      await test.expectState(/^Ready$/, test.link);
      // A shovel's queue goes with its connection.
      await eventually(async () =>
        expect(await test.queues()).toMatchObject([{ messages: kind === 'Shovel' ? 0 : 1 }]),
      );
    });

    it('keeps the Binding that is pruned with it, without which they would be dropped', async () => {
      const { bed, link, down, queues, expectState } = await filled('pruned', broker);
      const route = { vhost: down, source: 'amq.fanout', destination: 'full', destinationType: 'queue' };
      const binding = manifest('Binding', 'route', route);
      await bed.apply(binding);
      await expectState(/^Ready$/, binding);
      await bed.delete(binding, link);
      await expectState(new RegExp(`^DeletionHeld: A link delivers .* its ${kind} default/link`), binding);
      expect(await queues()).toMatchObject([{ messages: 1 }]);
      await bed.apply(annotated(link, 'deletion-policy', 'delete'));
      await expectState(/^Gone$/, link, binding);
    });

    it.runIf(kind === 'Shovel')('keeps the login that is pruned with it, without which they go', async () => {
      const [username, vhost] = ['pruned-login', 'Shovel-login-up'];
      await byHand(
        ['PUT', `vhosts/${vhost}`, {}],
        ['PUT', `users/${username}`, { password: 'a-password', tags: '' }],
        ['PUT', `permissions/${vhost}/${username}`, EVERYTHING],
      );
      const uriOf = (up) => broker.amqpUri(up, `${username}:a-password`);
      const { bed, link, queues, expectState } = await filled('login', broker, uriOf);
      const user = manifest('User', 'u', { importCredentialsSecret: { name: 'login' } });
      const permission = manifest('Permission', 'p', { vhost, user: username, permissions: EVERYTHING });
      await bed.apply(secret('login', { username, password: 'a-password' }), user, permission);
      await expectState(/^Ready$/, user, permission);
      await eventually(async () => expect(await read(`vhosts/${vhost}/connections`)).toHaveLength(1));
      await bed.delete(user, permission, link);
      await expectState(/^DeletionHeld: .* would destroy its queue/, user, permission, link);
      expect(await queues()).toMatchObject([{ messages: 1 }]);
      await bed.apply(annotated(user, 'deletion-policy', 'delete'));
      await eventually(async () => expect(await queues()).toEqual([]));
      await expectState(/^Gone$/, user, permission, link);
    });

    it('waits until they are through', async () => {
      const { link, down, expectState } = await blocked('network', broker);
      await byHand(
        ['PUT', `queues/${down}/roomy`, { durable: true }],
        ['POST', `bindings/${down}/e/amq.fanout/q/roomy`, {}],
        ['DELETE', `queues/${down}/full`],
      );
      await expectState(/^Gone$/, link);
      expect((await using(broker).take(down, 'roomy'))[0]).toBe('hello');
    });

    it('destroys them under the policy delete', async () => {
      const { bed, link, queues, expectState } = await blocked(
        'direct',
        broker,
        (vhost) => `amqp:///${vhost}`,
      );
      await bed.apply(annotated(link, 'deletion-policy', 'delete'));
      await expectState(/^Gone$/, link);
      await eventually(async () => expect(await queues()).toEqual([]));
    });
  });
});
