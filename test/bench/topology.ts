import assert from 'node:assert/strict';
import { digest } from '../../src/data/digest.ts';
import { manifest, named } from '../providers/rabbitmq/manifests.ts';
import { countOnBroker, range } from './load.ts';

/** With the vhost itself, a hundred objects. */
const IN_EACH = { users: 5, exchanges: 10, queues: 35, bindings: 39, policies: 5 };
const ALL = { configure: '.*', read: '.*', write: '.*' };

const vhostsFor = (count) => range(Math.ceil(count / 100)).map((id) => `team-${id}`);

function team(vhost) {
  const some = (what, make) => range(IN_EACH[what]).flatMap((id) => make(`${vhost}-${what}-${id}`, id));
  const oneOf = (what, id) => `${vhost}-${what}-${id % IN_EACH[what]}`;
  return [
    named('Vhost', vhost),
    ...some('users', (name) => [
      manifest('User', name),
      manifest('Permission', name, { vhost, userReference: { name }, permissions: ALL }),
    ]),
    ...some('exchanges', (name) => named('Exchange', name, { vhost, type: 'direct', durable: true })),
    ...some('queues', (name) => named('Queue', name, { vhost, durable: true })),
    ...some('bindings', (name, id) =>
      manifest('Binding', name, {
        vhost,
        source: oneOf('exchanges', id),
        destination: oneOf('queues', id),
        destinationType: 'queue',
        routingKey: name,
      }),
    ),
    ...some('policies', (name, id) =>
      named('Policy', name, { vhost, pattern: `-${id}$`, definition: { 'max-length': 1000 } }),
    ),
  ];
}

/** In a random order that is the same for all who give the same seed. */
export const mixedTopology = (count, seed) =>
  vhostsFor(count)
    .flatMap(team)
    .map((object) => ({ object, place: digest([seed, object.kind, object.metadata.name]) }))
    .sort((a, b) => a.place.localeCompare(b.place))
    .map(({ object }) => object);

/** Ready is only what a contender says. */
export async function assertOnBroker(broker, count) {
  const { users, exchanges, queues, bindings, policies } = IN_EACH;
  for (const vhost of vhostsFor(count)) {
    const listed = (list) => countOnBroker(broker, list);
    // The broker adds seven exchanges, a binding for each queue, and a permission for the vhost's maker.
    assert.equal(await listed(`exchanges/${vhost}`), exchanges + 7);
    assert.equal(await listed(`queues/${vhost}`), queues);
    assert.equal(await listed(`bindings/${vhost}`), bindings + queues);
    assert.equal(await listed(`vhosts/${vhost}/permissions`), users + 1);
    assert.equal(await listed(`policies/${vhost}`), policies);
  }
}

export async function clearBroker(broker, count) {
  for (const vhost of vhostsFor(count)) await broker.api('DELETE', `vhosts/${vhost}`);
  const users = (await broker.api('GET', 'users')).body.map(({ name }) => name);
  await broker.api('POST', 'users/bulk-delete', { users: users.filter((name) => name !== 'guest') });
}
