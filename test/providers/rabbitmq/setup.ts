import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { rabbitmq } from '../../../src/providers/rabbitmq/index.ts';
import { ManualClock } from '../../../src/sandbox/clock.ts';
import { SimulatedBroker } from '../../../src/sandbox/rabbitmq/broker.ts';
import { openBed } from '../../support/bed.ts';
import { readManifests } from '../../support/kube-api.ts';
import { ROOT } from '../../support/needs.ts';
import { message, secret, stateOf } from './manifests.ts';

export const ADDRESS = 'http://broker:15672';
export const CONNECTION = secret('rabbitmq', { uri: ADDRESS, username: 'guest', password: 'guest' });

/** One object of every kind that stands for something on a broker, and the Secrets that they name. */
export function examples() {
  const folder = join(ROOT, 'examples/rabbitmq');
  const files = readdirSync(folder).filter(
    (file) => !['connection.yaml', 'rabbitmqaudit.yaml'].includes(file),
  );
  return readManifests(...files.map((file) => join(folder, file)));
}

/** Hawser and a broker in memory, with the connection Secret applied. */
export function setUp(options = {}) {
  const clock = new ManualClock();
  const broker = new SimulatedBroker({ now: clock.now });
  const bed = openBed({ providers: [rabbitmq], clock, upstreams: { [ADDRESS]: broker }, ...options });
  bed.cluster.apply(CONNECTION);
  return {
    bed,
    broker,
    state: (ref) => stateOf(bed.cluster.find(ref)),
    statusOf: (ref) => bed.cluster.get(ref).status,
    reasons: (ref) => bed.cluster.events(ref).map(({ reason }) => reason),
    /** Undefined when the broker does not have it. */
    read: (path) => {
      const { status, body } = broker.api('GET', path);
      return status === 404 ? undefined : body;
    },
    publish: (queue, vhost = '%2F') =>
      broker.api('POST', `exchanges/${vhost}/amq.default/publish`, message(queue)),
    /** The broker writes since this was last called. */
    writes: () => broker.writes.splice(0).map(({ method, path }) => `${method} ${path.replace('/api/', '')}`),
    logsIn: (username, password) =>
      broker.handle({
        method: 'GET',
        path: '/api/whoami',
        headers: { authorization: `Basic ${btoa(`${username}:${password}`)}` },
        body: '',
      }).status === 200,
    /** Applies and waits out the short retries of objects that depend on each other. */
    converge: async (...manifests) => {
      await bed.apply(...manifests);
      await bed.advance(5000);
    },
    /** Stores an object as the topology operator would have left it. */
    inherit: (object, status = {}) => {
      const { plural } = bed.kinds.find(({ resource }) => resource.kind === object.kind).resource;
      const finalizers = object.kind === 'SuperStream' ? [] : [`deletion.finalizers.${plural}.rabbitmq.com`];
      const conditions = [{ type: 'Ready', status: 'True', reason: 'SuccessfulCreateOrUpdate' }];
      return bed.cluster.apply({
        ...object,
        metadata: { ...object.metadata, finalizers },
        status: { observedGeneration: 1, conditions, ...status },
      });
    },
  };
}

/** A `wrapIo` under which every file has this text. */
export const withFileText = (text) => (io) => ({
  ...io,
  perform: async (request, options) => (request.type === 'file-read' ? text : io.perform(request, options)),
});

export const ownedBy = ({ apiVersion, kind, metadata: { name, uid } }, blockOwnerDeletion = false) => [
  { apiVersion, kind, name, uid, controller: true, blockOwnerDeletion },
];

export const crd = (plural) => ({
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: `${plural}.rabbitmq.com` },
});

export const namespace = (name) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });

const ODD = encodeURIComponent('Ünï/cödé %2F#?');
const cap = { pattern: '^o', definition: { 'max-length': 5 }, priority: 2, 'apply-to': 'queues' };
const bind = (body) => ['POST', 'bindings/shop/e/events/q/orders', body];

/** Calls that build one of everything on a broker, with names and values that are easy to get wrong. */
export const BY_HAND = [
  ['PUT', 'vhosts/shop', { tags: 'b,a', default_queue_type: 'quorum', tracing: true, description: 'kept' }],
  ['PUT', 'vhost-limits/shop/max-queues', { value: 99 }],
  ['PUT', `vhosts/${ODD}`, {}],
  ['PUT', 'queues/shop/orders', { durable: true, arguments: { 'x-max-length-bytes': 9007199254740993n } }],
  ['PUT', 'queues/shop/Orders', { arguments: { answer: 'no', octal: '010', nested: { list: [1, 1.5] } } }],
  ['PUT', 'queues/%2F/orders', { durable: true }],
  ['PUT', 'queues/%2F/shop-orders', { durable: true }],
  ['PUT', `queues/${ODD}/${ODD}`, { durable: true, arguments: { 'x-queue-type': 'stream' } }],
  [
    'PUT',
    'exchanges/shop/events',
    { type: 'topic', durable: true, arguments: { 'alternate-exchange': 'x' } },
  ],
  bind({ routing_key: 'a+b.#' }),
  bind({ arguments: { a: 1 } }),
  bind({ arguments: { a: '1' } }),
  ['POST', 'bindings/shop/e/amq.topic/e/events', { routing_key: 'on' }],
  ['PUT', 'policies/shop/cap', cap],
  ['PUT', 'operator-policies/shop/cap', cap],
  ['PUT', `users/${ODD}`, { tags: 'management,mine', password: 'hand-made' }],
  ['PUT', `user-limits/${ODD}/max-channels`, { value: 0 }],
  ['PUT', 'users/certificate-only', { tags: '', password_hash: '' }],
  ['PUT', `permissions/shop/${ODD}`, { configure: '', write: '^e', read: '.*' }],
  ['PUT', `topic-permissions/shop/${ODD}`, { exchange: 'events', write: 'a', read: '' }],
  [
    'PUT',
    'parameters/federation-upstream/shop/up',
    { value: { uri: 'amqp://', 'max-hops': 2, 'trust-user-id': false } },
  ],
  [
    'PUT',
    'parameters/shovel/shop/move',
    {
      value: {
        'src-uri': 'amqp://',
        'src-queue': 'orders',
        'dest-uri': ['amqp:///shop'],
        'dest-queue': 'orders',
        'src-delete-after': 'never',
      },
    },
  ],
  [
    'PUT',
    'global-parameters/schema_definition_sync_upstream',
    {
      name: 'schema_definition_sync_upstream',
      value: { username: 'copier', password: 'copy-password', endpoints: ['a:1', 'b:1'] },
    },
  ],
];
