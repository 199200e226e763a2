import { describe, expect, it } from 'vitest';
import { ManualClock } from '../../../../src/sandbox/clock.ts';
import { SimulatedBroker } from '../../../../src/sandbox/rabbitmq/broker.ts';
import { annotated, edited, manifest, named, secret } from '../manifests.ts';
import { EVERYTHING } from '../migration/exports.ts';
import { ADDRESS, setUp } from '../setup.ts';

// The Shovel runs on the broker `far`, and delivers to the vhost `down` of the usual one.

const FAR = 'http://far:15672';
const vhost = 'down';
const rabbitmqClusterReference = { connectionSecret: { name: 'far' } };
const SHOVEL = named('Shovel', 's', {
  uriSecret: { name: 'uris' },
  srcExchange: 'amq.topic',
  destExchange: 'x',
  rabbitmqClusterReference,
});
const VHOST = named('Vhost', vhost);
const USER = manifest('User', 'u', { importCredentialsSecret: { name: 'login' } });
const PERMISSION = manifest('Permission', 'p', { vhost, user: 'mover', permissions: EVERYTHING });
const [EXCHANGE, QUEUE] = [named('Exchange', 'x', { vhost, type: 'fanout' }), named('Queue', 'q', { vhost })];
const BINDING = manifest('Binding', 'b', { vhost, source: 'x', destination: 'q', destinationType: 'queue' });
const HERE = [VHOST, USER, PERMISSION, EXCHANGE, QUEUE, BINDING];

async function visited(shovel = SHOVEL) {
  const clock = new ManualClock();
  const [broker, far] = [0, 1].map(() => new SimulatedBroker({ now: clock.now }));
  far.linkTo('broker', broker);
  const test = setUp({ clock, upstreams: { [ADDRESS]: broker, [FAR]: far } });
  const { namespace } = shovel.metadata;
  const secrets = [
    secret('far', { uri: FAR, username: 'guest', password: 'guest' }),
    secret('uris', { srcUri: 'amqp://', destUri: 'amqp://mover:mover-password@broker/down' }),
  ].map((one) => ({ ...one, metadata: { ...one.metadata, namespace } }));
  await test.converge(secret('login', { username: 'mover', password: 'mover-password' }), ...HERE);
  await test.converge(...secrets, shovel);
  await test.bed.advance();
  return {
    ...test,
    fill: (unacknowledged) => far.attach('/', far.api('GET', 'queues').body[0].name, { unacknowledged }),
    states: (all) => [...new Set(all.map((one) => test.state(one).split(':')[0]))],
  };
}

describe('a Shovel on another broker', () => {
  it('that is pruned keeps its route and its login here until its backlog is through', async () => {
    const { bed, fill, states } = await visited();
    fill(3);
    await bed.delete(...HERE, SHOVEL);
    await bed.advance();
    expect(states([...HERE, SHOVEL])).toEqual(['DeletionHeld']);
    fill(0);
    await bed.advance(180_000);
    expect(states([...HERE, SHOVEL])).toEqual(['Gone']);
  });

  it('keeps them if it is retained after all', async () => {
    const { bed, fill, states } = await visited();
    fill(3);
    await bed.delete(...HERE, SHOVEL);
    await bed.advance();
    await bed.apply(annotated(SHOVEL, 'deletion-policy', 'retain'));
    await bed.advance();
    expect([states([SHOVEL]), states(HERE)]).toEqual([['Gone'], ['DeletionHeld']]);
  });

  it.each([
    ['its last binding', SHOVEL, BINDING],
    ['its queue', edited(SHOVEL, { destExchange: undefined, destQueue: 'q' }), QUEUE],
  ])('that stays keeps %s', async (_, shovel, object) => {
    const { bed, state } = await visited(shovel);
    await bed.delete(object);
    await bed.advance();
    expect(state(object)).toMatch(/^DeletionHeld: Shovel default\/s, on another broker, delivers to/);
  });

  it('holds nothing for another namespace', async () => {
    const { bed, states } = await visited({ ...SHOVEL, metadata: { name: 's', namespace: 'other' } });
    await bed.delete(...HERE);
    await bed.advance(180_000);
    expect(states(HERE)).toEqual(['Gone']);
  });
});
