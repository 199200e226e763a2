import { expect, it } from 'vitest';
import { digest } from '../src/data/digest.ts';
import { NoAnswer } from '../src/io/http/transport.ts';
import { LEASES } from '../src/sdk/kube/lease.ts';
import { versionOf } from '../src/sdk/kube/objects.ts';
import { MEMORY_ANNOTATION, readMemory } from '../src/sdk/memory.ts';
import { chart, openArmada } from './providers/armada/support.ts';
import { annotated, edited, manifest, named, secret } from './providers/rabbitmq/manifests.ts';
import { ADDRESS, examples, setUp } from './providers/rabbitmq/setup.ts';

// The safety rules of docs/architecture.md that take a real provider to show, and are no part of its own story.

const URI = 'amqp://guest:guest@broker/%2F';
const user = manifest('User', 'app', { importCredentialsSecret: { name: 'login' } });
const login = (username) => secret('login', { username, password: 'first-password' });

it('a plain RabbitMQ object under correct has no memory', async () => {
  const { bed, converge } = setUp();
  // Limits are remembered, to tell one that was taken out from one that the broker sets.
  await converge(
    ...examples().map((one) => (one.kind === 'Vhost' ? edited(one, { limits: undefined }) : one)),
  );
  const plain = bed.cluster.list().filter(({ kind }) => /^(Vhost|Queue|Exchange|Binding|Policy)$/.test(kind));
  expect(plain.length).toBeGreaterThan(4);
  expect(plain.filter(({ metadata }) => metadata.annotations?.[MEMORY_ANNOTATION])).toEqual([]);
});

it('a one-shot that has finished stays finished when it is restored under a new uid', async () => {
  const { bed, converge, writes, state } = setUp();
  const spec = {
    uriSecret: { name: 'uris' },
    srcQueue: 'from',
    destQueue: 'to',
    srcDeleteAfter: 'queue-length',
  };
  const shovel = named('Shovel', 's', spec);
  await converge(secret('uris', { srcUri: URI, destUri: URI }), shovel);
  await bed.advance();
  expect(writes()).toEqual(['PUT parameters/shovel/%2F/s']);

  const { annotations } = bed.cluster.get(shovel).metadata;
  await bed.delete(shovel);
  await converge(named('Shovel', 's', spec, { annotations }));
  await bed.advance();
  expect([writes(), state(shovel)]).toEqual([[], 'Ready']);
});

it("a password is remembered by its Secret's uid and version, and not by anything made from it", async () => {
  const { bed, converge } = setUp();
  const applied = () => readMemory(bed.cluster.get(user)).ledger.applied['credentials.password'];
  await converge(login('alice'), annotated(user, 'drift-policy', 'report'));
  expect(applied()).toEqual([digest(versionOf(bed.cluster.get(login('alice'))))]);
});

it('a username is remembered before it is sent, so that its login goes with the object after a kill', async () => {
  const { bed, read } = setUp();
  await bed.apply(login('alice'), user);
  bed.cluster.apply(login('bob'));
  let isDead = false;
  bed.intercept = async (request, deliver) => {
    if (isDead) throw new NoAnswer('broke off the connection');
    isDead = request.origin === ADDRESS && request.method === 'PUT';
    return deliver();
  };
  await bed.driver.send(await bed.driver.prepare(user));
  expect(read('users/bob')).toBeDefined();

  bed.intercept = (_, deliver) => deliver();
  bed.driver.post = bed.replica();
  await bed.delete(login('bob'), user);
  expect(read('users').map(({ name }) => name)).toEqual(['guest']);
});

it('a generated password is not sent until its Secret has been read back', async () => {
  const { bed, writes } = setUp();
  const generating = bed.cluster.apply(manifest('User', 'app'));
  await bed.sync(generating);
  expect([bed.cluster.find(secret('app-user-credentials')) !== undefined, writes()]).toEqual([true, []]);
  await bed.sync(generating);
  expect(writes()).toEqual([expect.stringMatching(/^PUT users\//)]);
});

it('a missing vhost lets every object in it go', async () => {
  const { bed, broker, converge, state, writes } = setUp();
  await converge(...examples());
  const inside = examples().filter(({ spec }) => spec?.vhost === 'shop');
  expect(new Set(inside.map(({ kind }) => kind)).size).toBeGreaterThan(8);
  broker.api('DELETE', 'vhosts/shop');
  bed.cluster.apply(annotated(named('Vhost', 'shop'), 'paused', 'true'));
  writes();
  await bed.delete(...inside);
  expect([[...new Set(inside.map(state))], writes()]).toEqual([['Gone'], []]);
});

it("a Helm run takes its Lease in Hawser's namespace, and then stops if the object has moved", async () => {
  const { bed, runs } = await openArmada();
  const app = bed.cluster.apply(chart('app'));
  const leases = [];
  bed.intercept = async (request, deliver) => {
    const reply = await deliver();
    if (request.method === 'POST' && request.path.includes('/leases')) {
      leases.push(...bed.cluster.list(LEASES));
      bed.cluster.patch(app, { metadata: { annotations: { 'hawser.dev/paused': 'true' } } });
    }
    return reply;
  };
  await bed.advance(10_000);
  expect(leases.map(({ metadata }) => metadata.namespace)).toEqual(['hawser-system']);
  expect(runs()).toEqual([]);
});
