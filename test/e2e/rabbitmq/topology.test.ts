import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import {
  annotated,
  conditionOf,
  decoded,
  edited,
  manifest,
  named,
  secret,
} from '../../providers/rabbitmq/manifests.ts';
import { crd, examples, namespace } from '../../providers/rabbitmq/setup.ts';
import { BROKER_NEEDS, startBroker } from '../../support/broker.ts';
import { eventually } from '../../support/eventually.ts';
import { lacks } from '../../support/needs.ts';
import { STACK_NEEDS, startStack } from '../../support/stack.ts';
import { BROKER_WIDE, inNamespace, startRecorder, using, watching } from './support.ts';

const TOPOLOGY = examples().filter(({ kind }) => kind !== 'Secret');
const example = (kind) => TOPOLOGY.find((object) => object.kind === kind);
const CREDENTIALS = secret('checkout-user-credentials');
const POLICY = { pattern: '.*', definition: { 'max-length': 10 } };

describe.skipIf(lacks(...STACK_NEEDS, ...BROKER_NEEDS, 'kube-controller-manager'))(
  'RabbitMQ topology',
  () => {
    let stack,
      cluster,
      broker,
      recorder,
      expectState,
      expectReady,
      expectGone,
      read,
      expectOnBroker,
      publish,
      take,
      logsIn;
    const connection = () => secret('rabbitmq', { uri: recorder.url, username: 'guest', password: 'guest' });
    const login = async () => decoded(await cluster.get(CREDENTIALS));

    /** A namespace with a connection Secret, and a vhost of the same name. */
    async function tenant(name) {
      const place = inNamespace(await cluster.createNamespace(name));
      const vhost = place(named('Vhost', name));
      await cluster.apply([place(connection()), vhost]);
      return { place, vhost, make: (kind, id, spec) => place(named(kind, id, { vhost: name, ...spec })) };
    }

    beforeAll(async () => {
      [broker, stack] = await Promise.all([
        startBroker({ links: true }),
        startStack({ providers: 'rabbitmq', controllerManager: true }),
      ]);
      recorder = await startRecorder(broker);
      ({ cluster } = stack);
      ({ expectState, expectReady, expectGone } = watching(cluster));
      ({ read, expectOnBroker, publish, take, logsIn } = using(broker));
    });
    afterAll(() => Promise.all([stack?.stop(), broker?.stop(), recorder?.close()]));

    describe('of every kind, as in the examples', () => {
      it('is created', async () => {
        await cluster.apply([...examples(), connection()]);
        await expectReady(TOPOLOGY);
        expect(await logsIn(await login())).toBe(true);
        await publish('shop', 'events', 'order.placed', 'bound');
        expect(await take('shop', 'orders')).toEqual(['bound']);
      });

      it('carries a message through the shovel, and one through the federation', async () => {
        await publish('%2F', 'amq.default', 'legacy-orders', 'shovelled');
        await eventually(async () => expect(await take('shop', 'orders')).toEqual(['shovelled']));

        const definition = { 'federation-upstream': 'head-office' };
        const federate = named('Policy', 'federate', { vhost: 'shop', pattern: '^events$', definition });
        await cluster.apply(federate);
        await eventually(() => publish('%2F', 'amq.topic', 'order.remote', 'federated'));
        await eventually(async () => expect(await take('shop', 'orders')).toEqual(['federated']));
        await cluster.delete(federate);
        await expectGone(federate);
      });

      it('at rest makes no broker write and no API request, but for the read of each composite call', async () => {
        await expectReady(TOPOLOGY);
        await recorder.checks('queues/shop/orders', 2);
        const plurals = TOPOLOGY.map(({ kind }) => `${kind.toLowerCase().replace(/y$/, 'ie')}s`).filter(
          (one) => one !== 'superstreams',
        );
        const tally = async () => [
          recorder.writes().length,
          await cluster.writeCount({ group: 'rabbitmq.com' }),
          await cluster.requestCount({
            resource: [...plurals, 'secrets', 'events', 'customresourcedefinitions'],
            verb: ['GET', 'LIST', 'POST', 'PATCH'],
          }),
          stack.log(),
        ];
        const before = await tally();
        await recorder.checks('queues/shop/orders', 4);
        expect(await tally()).toEqual(before);
      });

      it('is edited', async () => {
        const { username } = await login();
        const edits = [
          [
            'Vhost',
            { tags: ['edited'], limits: { queues: 50 } },
            'vhost-limits/shop',
            [{ value: { 'max-queues': 50 } }],
          ],
          ['Policy', { priority: 3 }, 'policies/shop/orders', { priority: 3 }],
          ['OperatorPolicy', { pattern: '^o' }, 'operator-policies/shop/size-cap', { pattern: '^o' }],
          ['User', { tags: ['monitoring'] }, `users/${username}`, { tags: ['monitoring'] }],
          [
            'Permission',
            { permissions: { read: '.*' } },
            `permissions/shop/${username}`,
            { read: '.*', write: '' },
          ],
          [
            'TopicPermission',
            { permissions: { exchange: 'events', read: 'r' } },
            `topic-permissions/shop/${username}`,
            [{ read: 'r' }],
          ],
          [
            'Federation',
            { reconnectDelay: 2 },
            'parameters/federation-upstream/shop/head-office',
            { value: { 'reconnect-delay': 2 } },
          ],
          [
            'Shovel',
            { srcPrefetchCount: 7 },
            'parameters/shovel/shop/legacy-orders',
            { value: { 'src-prefetch-count': 7 } },
          ],
          [
            'SchemaReplication',
            { endpoints: 'b:1' },
            'global-parameters/schema_definition_sync_upstream',
            { value: { endpoints: ['b:1'] } },
          ],
          [
            'SuperStream',
            { partitions: 3, routingKeys: ['europe', 'america', 'asia'] },
            'bindings/shop/e/invoices/q/invoices-asia',
            [{ routing_key: 'asia' }],
          ],
          // The broker changes none of these three, so only what does not reach it can be edited.
          ['Queue', { deleteIfUnused: true }, 'queues/shop/orders', { type: 'quorum' }],
          ['Exchange', { arguments: {} }, 'exchanges/shop/events', { type: 'topic' }],
        ];
        await cluster.apply(edits.map(([kind, spec]) => edited(example(kind), spec)));
        await expect(cluster.apply(edited(example('Binding'), { routingKey: 'b' }))).rejects.toThrow(
          'cannot be changed',
        );
        for (const [, , path, expected] of edits) await expectOnBroker(path, expected);
        await expectReady(TOPOLOGY);
      });

      async function contents() {
        const { vhosts, users, global_parameters: globals, ...rest } = await read('definitions');
        return new Set([
          ...vhosts,
          // A password that is set again is salted anew.
          ...users.map(({ name, tags, limits }) => ({ name, tags, limits })),
          ...globals.filter(({ name }) => name.startsWith('schema')),
          ...Object.values(rest).filter(Array.isArray).flat(),
        ]);
      }

      it('is tampered with on the broker, and put right', async () => {
        const before = await contents();
        const { username } = await login();
        const link = {
          'src-uri': 'amqp://',
          'dest-uri': 'amqp://',
          'src-queue': 'legacy-orders',
          'dest-exchange': 'amq.fanout',
        };
        const tampering = [
          ['PUT', 'vhosts/shop', { tags: 'by-hand', default_queue_type: 'classic' }],
          ['PUT', 'vhost-limits/shop/max-queues', { value: 99 }],
          ['PUT', 'parameters/shovel/shop/legacy-orders', { value: link }],
          ['DELETE', 'queues/shop/invoices-europe'],
          ['PUT', 'policies/shop/orders', POLICY],
          ['DELETE', 'operator-policies/shop/size-cap'],
          ['PUT', `users/${username}`, { tags: 'administrator', password: 'by-hand' }],
          ['PUT', `permissions/shop/${username}`, { configure: '.*', write: '.*', read: '.*' }],
          ['DELETE', `topic-permissions/shop/${username}`],
          ['DELETE', 'exchanges/shop/events'],
          ['PUT', 'parameters/federation-upstream/shop/head-office', { value: { uri: 'amqp://' } }],
          ['PUT', 'global-parameters/schema_definition_sync_upstream', { value: { username: 'by-hand' } }],
        ];
        for (const call of tampering) expect((await broker.api(...call)).status).toBeLessThan(300);
        await eventually(async () => expect(await contents()).toEqual(before), { every: 1000 });
        await eventually(async () => expect(await logsIn(await login())).toBe(true));
        await expectReady(TOPOLOGY);
      });

      it('comes back on a broker wiped blank, with the same password', async () => {
        const [before, credentials] = [await contents(), await login()];
        await broker.wipe();
        await eventually(async () => expect(await contents()).toEqual(before), { every: 1000 });
        expect([await login(), await logsIn(credentials)]).toEqual([credentials, true]);
        await expectReady(TOPOLOGY);
      });

      it('is deleted', async () => {
        const { username } = await login();
        const vhost = example('Vhost');
        const rest = TOPOLOGY.filter((object) => object !== vhost && object.kind !== 'User');
        for (const object of rest.toSorted((a, b) => (b.kind === 'Shovel') - (a.kind === 'Shovel'))) {
          await cluster.delete(object);
        }
        await expectGone(rest);
        for (const list of [
          'queues/shop',
          'policies',
          'operator-policies',
          'parameters/shovel',
          'parameters/federation-upstream',
          'topic-permissions',
          `users/${username}/permissions`,
        ]) {
          await expectOnBroker(list, []);
        }
        await eventually(async () => expect(await read('exchanges/shop/invoices')).toBeUndefined());
        await Promise.all([cluster.delete(vhost), cluster.delete(example('User'))]);
        await expectGone(vhost, example('User'), CREDENTIALS);
        for (const path of [
          'vhosts/shop',
          `users/${username}`,
          'global-parameters/schema_definition_sync_upstream',
        ]) {
          expect(await read(path)).toBeUndefined();
        }
      });
    });

    describe.concurrent('day to day', () => {
      it('has a deleted queue back at its next check, and its binding after it', async () => {
        const { make, place } = await tenant('lost');
        const queue = make('Queue', 'q');
        const route = { vhost: 'lost', source: 'amq.direct', destination: 'q', destinationType: 'queue' };
        await expectReady(await cluster.apply([queue, place(manifest('Binding', 'b', route))]));
        await broker.api('DELETE', 'queues/lost/q');
        // The second check begins only when the first, which may have been under way, and its successor are over.
        await recorder.checks('queues/lost/q?disable_stats=true&columns=name,type', 3);
        expect(await read('queues/lost/q')).toBeDefined();
        await expectOnBroker('bindings/lost/e/amq.direct/q/q', [{ routing_key: '' }]);
      });

      it('corrects a policy with an event that names the field, or under report shows and leaves it', async () => {
        const { make } = await tenant('drift');
        const corrected = make('Policy', 'corrected', POLICY);
        const reported = annotated(make('Policy', 'reported', POLICY), 'drift-policy', 'report');
        await expectReady(await cluster.apply([corrected, reported]));
        const changed = { ...POLICY, definition: { 'max-length': 1 } };
        for (const name of ['corrected', 'reported'])
          await broker.api('PUT', `policies/drift/${name}`, changed);

        await expectOnBroker('policies/drift/corrected', POLICY);
        await eventually(async () => {
          expect(await cluster.events(corrected)).toMatchObject([
            { reason: 'DriftCorrected', message: expect.stringContaining('spec.definition.max-length') },
          ]);
          const { status } = await cluster.get(reported);
          expect(status.drift).toEqual([
            { path: 'spec.definition.max-length', desired: '10', observed: '1' },
          ]);
        });
        await recorder.checks('policies/drift/reported', 2);
        expect(await read('policies/drift/reported')).toMatchObject(changed);
        expect(conditionOf((await expectReady(reported))[0], 'Drifted').status).toBe('True');
      });

      it('keeps the messages of a queue that cannot be made to match, and says why', async () => {
        const { make, vhost } = await tenant('conflict');
        await expectReady(vhost);
        await broker.api('PUT', 'queues/conflict/q', { durable: true });
        await publish('conflict', 'amq.default', 'q', 'precious');
        const queue = await cluster.apply(make('Queue', 'q', { type: 'quorum' }));
        await expectState(/^Conflict: Cannot change spec.type: .*would lose its messages/, queue);
        await cluster.delete(queue);
        await expectGone(queue);
        expect(await take('conflict', 'q')).toEqual(['precious']);
      });

      it('carries a 64-bit argument exactly', async () => {
        const { make } = await tenant('exact');
        const table = { 'x-max-length-bytes': 9007199254740993n };
        await expectReady(await cluster.apply(make('Queue', 'q', { arguments: table })));
        expect((await read('queues/exact/q')).arguments).toMatchObject(table);
      });

      it('guards a message published just before the deletion, in every type of queue and in their vhost', async () => {
        const { make, vhost } = await tenant('guarded');
        const types = ['classic', 'quorum', 'stream'];
        const queues = types.map((type) => make('Queue', type, { type, deleteIfEmpty: true }));
        await expectReady(await cluster.apply(queues));
        for (const queue of queues) {
          await publish('guarded', 'amq.default', queue.spec.name, 'late');
          await cluster.delete(queue);
        }
        await cluster.delete(vhost);
        await expectState(/^DeletionHeld: .* holds messages/, queues);
        await expectState(/^DeletionHeld: .*Queue guarded\/classic, which is guarded/, vhost);

        expect([await take('guarded', 'classic'), await take('guarded', 'quorum')]).toEqual([
          ['late'],
          ['late'],
        ]);
        await expectGone(queues.slice(0, 2));
        expect(await read('queues/guarded?columns=name')).toEqual([{ name: 'stream' }]);
        const annotations = { 'hawser.dev/deletion-policy': 'delete' };
        await cluster.patch(queues[2], { metadata: { annotations }, spec: { deleteIfEmpty: false } });
        await expectGone(queues, vhost);
        expect(await read('vhosts/guarded')).toBeUndefined();
      });

      it('guards a quorum queue with a consumer, and respects protection of a vhost', async () => {
        const { make, place, vhost } = await tenant('busy');
        const queue = make('Queue', 'q', { type: 'quorum', deleteIfUnused: true });
        const consumer = make('Shovel', 's', {
          uriSecret: { name: 'uris' },
          srcQueue: 'q',
          destExchange: 'amq.fanout',
        });
        const uris = place(
          secret('uris', { srcUri: broker.amqpUri('busy'), destUri: broker.amqpUri('busy') }),
        );
        await cluster.apply([queue, uris, consumer]);
        await expectReady(queue, consumer);
        await broker.api('POST', 'vhosts/busy/deletion/protection');
        await Promise.all([cluster.delete(queue), cluster.delete(vhost)]);
        await expectState(/^DeletionHeld: .* has consumers/, queue);
        await cluster.delete(consumer);
        await expectGone(queue);
        await expectState(/^DeletionHeld: The broker protects/, vhost);
        await broker.api('DELETE', 'vhosts/busy/deletion/protection');
        await expectGone(vhost);
      });

      it('reports links that fail, recovers with their Secret, and runs a one-shot shovel once', async () => {
        const { make, place } = await tenant('links');
        const uris = (password) => {
          const uri = broker.amqpUri('links', `guest:${password}`);
          return place(
            secret('uris', { uri: broker.amqpUri('/', `guest:${password}`), srcUri: uri, destUri: uri }),
          );
        };
        const uriSecret = { name: 'uris' };
        const links = [
          make('Shovel', 's', { uriSecret, srcQueue: 'a', destQueue: 'b' }),
          make('Federation', 'f', { uriSecret }),
        ];
        const federate = make('Policy', 'p', {
          pattern: '^amq.fanout$',
          definition: { 'federation-upstream': 'f' },
        });
        await cluster.apply([uris('wrong-password'), federate, ...links, make('Queue', 'from')]);
        const failed = await expectState(/^LinkFailed/, links);
        expect(JSON.stringify(failed) + stack.log()).not.toContain('wrong-password');
        await cluster.apply(uris('guest'));
        await expectReady(links, make('Queue', 'from'));

        await publish('links', 'amq.default', 'from', 'first');
        const once = make('Shovel', 'once', {
          uriSecret,
          srcQueue: 'from',
          destQueue: 'to',
          srcDeleteAfter: 'queue-length',
        });
        await cluster.apply(once);
        await eventually(async () =>
          expect(conditionOf(await cluster.get(once), 'Ready').message).toMatch(/finished/),
        );
        await publish('links', 'amq.default', 'from', 'second');
        await recorder.checks('parameters/shovel/links/once', 3);
        expect([await take('links', 'to'), await take('links', 'from')]).toEqual([['first'], ['second']]);
      });

      it('rotates and renames a user at once, whatever the interval', async () => {
        const { place } = await tenant('rotation');
        const slow = (object) => place(annotated(object, 'interval', '1h'));
        const user = slow(
          manifest('User', 'u', { tags: ['management'], importCredentialsSecret: { name: 'login' } }),
        );
        const grant = slow(
          manifest('Permission', 'p', {
            vhost: 'rotation',
            userReference: { name: 'u' },
            permissions: { read: 'r' },
          }),
        );
        const logins = [
          ['ann', 'first-one'],
          ['ann', 'second-one'],
          ['bea', 'second-one'],
        ].map(([username, password]) => ({ username, password }));
        await cluster.apply([user, grant]);
        for (const current of logins) {
          await cluster.apply(place(secret('login', current)));
          await eventually(async () =>
            expect(await Promise.all(logins.map(logsIn))).toEqual(logins.map((one) => one === current)),
          );
          await expectOnBroker(`permissions/rotation/${current.username}`, { read: 'r' });
        }
      });

      it.each([
        ['its Secrets first', (objects) => objects.filter(({ kind }) => kind === 'Secret')],
        [
          'its vhost and user first',
          (objects) => objects.filter(({ kind }) => ['Vhost', 'User'].includes(kind)),
        ],
        ['all at once', () => []],
      ])('ends the deletion of a namespace with %s', async (name, first) => {
        const id = name.toLowerCase().replaceAll(' ', '-');
        const { place, vhost } = await tenant(id);
        const objects = examples()
          .filter(({ kind }) => kind !== 'Vhost' && !BROKER_WIDE.includes(kind))
          .map((object) => place(JSON.parse(JSON.stringify(object).replaceAll('shop', id))));
        await cluster.apply(objects);
        await expectReady(objects.filter(({ kind }) => kind !== 'Secret'));
        for (const object of first([place(connection()), vhost, ...objects])) await cluster.delete(object);
        await cluster.delete(namespace(id));
        await eventually(async () => expect(await cluster.get(namespace(id))).toBeUndefined(), {
          timeout: 200_000,
        });
      });
    });

    it('deletes nothing on the broker when its CRDs are deleted', async () => {
      const { make, place, vhost } = await tenant('uninstalled');
      const grant = { vhost: 'uninstalled', userReference: { name: 'u' }, permissions: {} };
      const [user, permission] = [
        manifest('User', 'u', { tags: ['management'] }),
        manifest('Permission', 'p', grant),
      ].map(place);
      await expectReady(
        await cluster.apply([
          user,
          permission,
          make('Queue', 'q'),
          make('SuperStream', 's', { partitions: 1 }),
        ]),
        vhost,
      );
      await eventually(async () =>
        expect((await cluster.get(permission)).metadata.ownerReferences).toHaveLength(1),
      );
      const writes = recorder.writes().length;

      // Owners first, so that the garbage collector deletes objects whose own CRDs still stand.
      for (const plural of ['superstreams', 'users']) await cluster.delete(crd(plural));
      await expectGone(
        crd('superstreams'),
        crd('users'),
        permission,
        make('Queue', 's-partition-0'),
        make('Exchange', 's-exchange'),
      );
      for (const plural of ['vhosts', 'queues', 'policies']) await cluster.delete(crd(plural));
      await expectGone(['vhosts', 'queues', 'policies'].map(crd));

      expect(recorder.writes().slice(writes)).toEqual([]);
      expect(await read('queues/uninstalled?columns=name')).toEqual([{ name: 'q' }, { name: 's-0' }]);
      expect(await logsIn(decoded(await cluster.get(place(secret('u-user-credentials')))))).toBe(true);
    });
  },
);
