import { expect } from 'vitest';
import { edited, manifest, message, named } from '../manifests.ts';
import { setUp } from '../setup.ts';

export const HOLDING = 'orders.hawser-migration';
export const ROUTE = manifest('Binding', 'route', {
  source: 'amq.direct',
  destination: 'orders',
  destinationType: 'queue',
  routingKey: 'new',
});

/** Publishes numbered messages through bindings, and knows which the broker has taken. */
export function publisherTo(broker) {
  const confirmed = [];
  let next = 0;
  const propertiesOf = (number) => ({ priority: 3, headers: { number, by: 'hand', CC: ['bystander'] } });
  return {
    confirmed,
    /** Through the Binding's route and the one made by hand in turn. */
    publish(count = 1) {
      for (const number of Array.from({ length: count }, () => next++)) {
        const body = { ...message('new', String(number)), properties: propertiesOf(number) };
        const exchange = number % 2 ? 'amq.headers' : 'amq.direct';
        if (broker.api('POST', `exchanges/%2F/${exchange}/publish`, body).body?.routed)
          confirmed.push(number);
      }
    },
    refused: () => next - confirmed.length,
    /** The confirmed numbers that these queues do not hold as they were sent. */
    missingFrom(...queues) {
      const intact = queues
        .flatMap((queue) => broker.messages('/', queue))
        .filter((one) => one.routingKey === 'new' && one.properties.headers?.number === Number(one.payload));
      const found = new Set(intact.map(({ payload }) => Number(payload)));
      return confirmed.filter((number) => !found.has(number));
    },
  };
}

/** All that a migration could leave behind or fail to restore. */
export const topologyOf = (broker) =>
  ['queues', 'exchanges', 'policies', 'parameters/shovel', 'bindings'].flatMap((what) =>
    broker
      .api('GET', `${what}/%2F?columns=name,source,destination,properties_key`)
      .body.map((one) => `${what} ${JSON.stringify(one)}`)
      .sort(),
  );

export function bindByHand(broker) {
  broker.api('PUT', 'queues/%2F/bystander', { durable: true });
  broker.api('POST', 'bindings/%2F/e/amq.headers/q/orders', { arguments: { by: 'hand' } });
}

/** A ready Queue on three nodes, with two bindings and some messages that have been counted. */
export async function setUpQueue(spec = {}, { count = 20, metadata = {} } = {}) {
  const site = setUp();
  const { bed, broker, state } = site;
  broker.nodes.growTo(3);
  const queue = named('Queue', 'orders', { type: 'classic', ...spec }, metadata);
  await site.converge(queue, ROUTE);
  bindByHand(broker);
  const publisher = publisherTo(broker);
  publisher.publish(count);
  await bed.advance(6000);
  const topology = topologyOf(broker);
  site.writes();

  const step = async () => {
    publisher.publish();
    await bed.advance(1000);
  };
  async function until(holds, { isPublishing = true } = {}) {
    for (let seconds = 0; !holds(); seconds++) {
      if (seconds > 400) throw new Error(`It stays at ${state(queue)}`);
      await (isPublishing ? step() : bed.advance(1000));
    }
  }
  return {
    ...site,
    queue,
    publisher,
    until,
    untilState: (pattern, options) => until(() => pattern.test(state(queue)), options),
    migrate: (change = { type: 'quorum' }) =>
      bed.apply(edited(queue, { updateStrategy: 'Migrate', ...change })),
    annotate: (key, value) =>
      bed.cluster.patch(queue, { metadata: { annotations: { [`hawser.dev/${key}`]: value } } }),
    expectWhole(declaration) {
      expect(site.read('queues/%2F/orders')).toMatchObject(declaration);
      expect(publisher.missingFrom('orders')).toEqual([]);
      expect(broker.messages('/', 'bystander')).toEqual([]);
      expect(topologyOf(broker)).toEqual(topology);
    },
  };
}
