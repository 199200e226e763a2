import { canonicalJson, isObject } from '../../../../src/data/json.ts';
import { byText } from '../../../../src/data/lists.ts';
import { BY_HAND } from '../setup.ts';

const shovel = (name, value) => [
  'PUT',
  `parameters/shovel/shop/${name}`,
  { value: { 'src-uri': ['amqp:///shop'], 'src-queue': 'Orders', 'dest-uri': ['amqp:///shop'], ...value } },
];

/** `BY_HAND`, and all that the topology operator has no kind or field for. */
export const WHOLE_BROKER = [
  ...BY_HAND,
  ['PUT', 'vhosts/%2F', { description: 'Größe: "all"\nof it' }],
  ['POST', 'vhosts/shop/deletion/protection', {}],
  ['PUT', 'exchanges/shop/inner', { type: 'fanout', durable: true, internal: true }],
  ['POST', 'bindings/shop/e/events/e/inner', { routing_key: '#' }],
  ['PUT', 'global-parameters/cluster_name', { value: 'main' }],
  ['PUT', 'global-parameters/mqtt_port_to_vhost_mapping', { value: { 1883: 'shop' } }],
  ['PUT', 'global-parameters/vendor', { value: { token: 'vendor-token', n: 9007199254740993n, no: null } }],
  [
    'PUT',
    'parameters/federation-upstream/shop/tuned',
    {
      value: {
        uri: ['amqp://'],
        'consumer-tag': 'link',
        'bind-nowait': true,
        'channel-use-mode': 'single',
        'message-ttl': 0,
      },
    },
  ],
  [
    'PUT',
    'parameters/federation-upstream-set/shop/both',
    { value: [{ upstream: 'up' }, { upstream: 'tuned', exchange: 'other', 'bind-nowait': false }] },
  ],
  shovel('blank', { 'dest-exchange': 'events', 'dest-exchange-key': '', 'reconnect-delay': 0 }),
  shovel('waiting', {
    'src-predeclared': true,
    'dest-queue': 'orders',
    'dest-predeclared': true,
    'add-timestamp-header': true,
    'publish-properties': { app_id: 'mover' },
  }),
  shovel('local', { 'src-protocol': 'local', 'dest-protocol': 'local', 'dest-exchange': 'events' }),
];

/**
 * An export as sorted lines, less what each broker has of its own: its id, and the salt of its first user. The broker
 * takes a URI for a list of one, and `trust-user-id: false` for none, so those are written alike.
 */
export function comparable(definitions) {
  const alike = (key, value) => {
    if (key === 'trust-user-id' && !value) return undefined;
    if (key === 'tags' && Array.isArray(value)) return value.toSorted(byText(String));
    return /^(src-|dest-)?uri$/.test(key) ? [value].flat() : value;
  };
  const plain = (value) =>
    isObject(value)
      ? Object.fromEntries(Object.entries(value).map(([key, one]) => [key, plain(alike(key, one))]))
      : value;
  return Object.entries(definitions)
    .filter(([, entries]) => Array.isArray(entries))
    .flatMap(([section, entries]) =>
      entries
        .filter(({ name }) => name !== 'internal_cluster_id' && name !== 'guest')
        .map((entry) => `${section} ${canonicalJson(plain(entry))}`),
    )
    .sort(byText(String));
}
