import { manifest, named } from '../../providers/rabbitmq/manifests.ts';

const AREAS = [
  'orders',
  'payments',
  'shipping',
  'stock',
  'billing',
  'mail',
  'search',
  'fraud',
  'returns',
  'reviews',
];
const EVENTS = ['created', 'changed', 'cancelled', 'expired'];

export const bound = (source, destination, routingKey, spec = {}) =>
  manifest('Binding', `${source}-to-${destination}`, {
    source,
    destination,
    destinationType: 'queue',
    routingKey,
    ...spec,
  });

/** Six queues for each area: four that work, one for retries, which feeds them again, and one for dead letters. */
export function shop(queues) {
  const vhost = 'shop';
  const areas = Array.from({ length: queues / 6 }, (_, at) => AREAS[at % 10] + (at < 10 ? '' : at));
  return [
    named('Vhost', vhost, { defaultQueueType: 'quorum' }),
    named('Exchange', 'events', { vhost, type: 'topic', arguments: { 'alternate-exchange': 'unrouted' } }),
    named('Exchange', 'dead', { vhost, type: 'topic' }),
    ...areas.flatMap((area) => [
      named('Exchange', area, { vhost, type: 'topic' }),
      bound('events', area, `${area}.#`, { vhost, destinationType: 'exchange' }),
      named('Policy', area, {
        vhost,
        pattern: `^${area}\\.(c|e)`,
        applyTo: 'queues',
        definition: { 'dead-letter-exchange': 'dead' },
      }),
      ...EVENTS.flatMap((event) => [
        named('Queue', `${area}.${event}`, { vhost, type: 'quorum' }),
        bound(area, `${area}.${event}`, `${area}.${event}`, { vhost }),
      ]),
      named('Queue', `${area}.retry`, {
        vhost,
        arguments: { 'x-message-ttl': 5000, 'x-dead-letter-exchange': 'events' },
      }),
      bound('dead', `${area}.retry`, `${area}.created`, { vhost }),
      named('Queue', `${area}.dead`, { vhost }),
      bound('dead', `${area}.dead`, `${area}.*`, { vhost }),
    ]),
  ];
}
