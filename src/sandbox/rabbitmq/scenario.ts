import { isObject, stringifyJson } from '../../data/json.ts';
import type { Manifest } from '../../sdk/kube/objects.ts';
import type { Scenario } from '../stage.ts';
import { SimulatedBroker } from './broker.ts';

const ADDRESS = 'http://rabbitmq:15672';

function manifest(kind: string, name: string, spec: object): Manifest {
  const rabbitmqClusterReference = { connectionSecret: { name: 'rabbitmq' } };
  return {
    apiVersion: 'rabbitmq.com/v1beta1',
    kind,
    metadata: { name },
    spec: { ...spec, rabbitmqClusterReference },
  };
}

const connection = {
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name: 'rabbitmq' },
  stringData: { uri: ADDRESS, username: 'guest', password: 'guest' },
};
const vhost = manifest('Vhost', 'shop', { name: 'shop' });
const queue = manifest('Queue', 'orders', {
  name: 'orders',
  vhost: 'shop',
  type: 'quorum',
});
const exchange = manifest('Exchange', 'events', { name: 'events', vhost: 'shop', durable: true });
const binding = manifest('Binding', 'orders', {
  vhost: 'shop',
  source: 'events',
  destination: 'orders',
  destinationType: 'queue',
  routingKey: 'order',
});
const cap = (length: number): object => ({ pattern: '^orders$', definition: { 'max-length': length } });
const policy = manifest('Policy', 'cap', { name: 'cap', vhost: 'shop', ...cap(10_000) });
const audit = { ...manifest('RabbitmqAudit', 'production', {}), apiVersion: 'hawser.dev/v1alpha1' };

export const scenario: Scenario = {
  title: 'RabbitMQ topology',

  async play(stage) {
    const broker = new SimulatedBroker({ now: stage.clock.now });
    const bed = await stage.start({ upstreams: { [ADDRESS]: broker } });
    const onBroker = (path: string, field: string): string => {
      const { body } = broker.api('GET', path);
      return stringifyJson(isObject(body) ? body[field] : null);
    };

    stage.say('Apply a Queue before its Vhost. It says what it waits for.');
    await bed.apply(connection, queue);
    stage.show(queue);

    stage.say('Apply the rest, in any order.');
    await bed.apply(binding, policy, exchange, vhost);
    await bed.advance(5000);
    stage.show(vhost, queue, exchange, binding, policy);

    stage.say('Let ten minutes pass.');
    const writes = broker.writes.length;
    await bed.advance(10 * 60_000);
    stage.note(`writes to the broker: ${broker.writes.length - writes}`);

    stage.say('Someone deletes the queue and edits the policy on the broker. A minute later:');
    broker.api('DELETE', 'queues/shop/orders');
    broker.api('PUT', 'policies/shop/cap', cap(5));
    await bed.advance(70_000);
    stage.show(queue, binding, policy);

    stage.say('Apply a RabbitmqAudit. Someone adds an administrator, and a queue that taps the exchange.');
    await bed.apply(audit);
    broker.api('PUT', 'users/intruder', { tags: 'administrator', password: 'intruder' });
    broker.api('PUT', 'queues/shop/tap', { durable: true });
    broker.api('POST', 'bindings/shop/e/events/q/tap', { routing_key: 'order' });
    await bed.advance(10_000);
    stage.show(audit);

    stage.say('They are removed, and so is the policy. With an audit, that is back within ten seconds.');
    for (const path of ['users/intruder', 'queues/shop/tap', 'policies/shop/cap']) broker.api('DELETE', path);
    await bed.advance(10_000);
    stage.show(audit, policy);

    stage.say('With hawser.dev/drift-policy: report, the same edit is shown and left.');
    bed.cluster.patch(policy, { metadata: { annotations: { 'hawser.dev/drift-policy': 'report' } } });
    await bed.settle();
    broker.api('PUT', 'policies/shop/cap', cap(5));
    await bed.advance();
    stage.show(policy);
    stage.note(`the broker still has ${onBroker('policies/shop/cap', 'definition')}`);

    stage.say('Delete everything while the queue holds a message. The queue and its vhost wait.');
    broker.api('POST', 'exchanges/shop/events/publish', { routing_key: 'order', payload: 'one order' });
    await bed.delete(audit, vhost, queue, exchange, binding, policy);
    await bed.advance(15_000);
    stage.show(vhost, queue, exchange);

    stage.say('A consumer takes the message, and the deletion ends.');
    broker.api('POST', 'queues/shop/orders/get', { count: 1, ackmode: 'ack_requeue_false' });
    await bed.advance();
    stage.show(vhost, queue);
    stage.note(`the broker answers ${broker.api('GET', 'vhosts/shop').status} for the vhost`);
  },

  async sandbox(serve) {
    const url = await serve(new SimulatedBroker());
    return [
      `The management API is at ${url}/api/, for guest with the password guest.`,
      `kubectl create secret generic rabbitmq --from-literal=uri=${url} --from-literal=username=guest --from-literal=password=guest`,
    ];
  },
};
