import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { edited, manifest, named } from '../../providers/rabbitmq/manifests.ts';
import { CLUSTER_NEEDS, readManifests, startCluster } from '../../support/cluster.ts';
import { lacks, ROOT, upstream } from '../../support/needs.ts';
import { CLUSTER_CRD, upstreamExamples } from './support.ts';

const POLICY = { pattern: 'a', definition: { expires: 1 } };
const LINK = { uriSecret: { name: 'uris' } };
const GRANT = { vhost: '/', user: 'a', permissions: {} };
const TOPIC_GRANT = { vhost: '/', userReference: { name: 'a' }, permissions: { exchange: 'e' } };

describe.skipIf(lacks(...CLUSTER_NEEDS))("RabbitMQ's CRDs on a real API server", () => {
  let cluster;
  let count = 0;
  const unnamed = ['Binding', 'User', 'Permission', 'TopicPermission', 'SchemaReplication'];
  const fresh = (kind, spec) => (unnamed.includes(kind) ? manifest : named)(kind, `object-${++count}`, spec);

  beforeAll(async () => {
    cluster = await startCluster();
    await cluster.apply(readManifests(join(ROOT, 'metacontroller/rabbitmq/crds.yaml')));
  });
  afterAll(() => cluster?.stop());

  it.skipIf(lacks('upstream'))("accept every one of the topology operator's examples unchanged", async () => {
    await cluster.apply(CLUSTER_CRD());
    const folder = upstream('rabbitmq/examples');
    const accepted = await cluster.kubectl(['create', '--dry-run=server', '-o', 'name', '-R', '-f', folder]);
    expect(accepted.trim().split('\n')).toHaveLength(
      upstreamExamples().flatMap(({ objects }) => objects).length,
    );
  });

  it.each([
    ['Queue', { rabbitmqClusterReference: {} }, 'exactly one of name and connectionSecret'],
    [
      'User',
      { rabbitmqClusterReference: { name: 'a', connectionSecret: { name: 'b' } } },
      'exactly one of name',
    ],
    ['Queue', { type: 'quorum', durable: false }, 'must be durable'],
    ['Permission', { ...GRANT, userReference: { name: 'a' } }, 'exactly one of user and userReference'],
    [
      'TopicPermission',
      { ...TOPIC_GRANT, userReference: undefined },
      'exactly one of user and userReference',
    ],
    ['Shovel', { ...LINK, srcProtocol: 'amqp10' }, 'needs a srcAddress'],
    ['Shovel', { ...LINK, destProtocol: 'amqp10' }, 'needs a destAddress'],
    ['SchemaReplication', { secretBackend: { vault: { secretPath: 'a' } } }, 'Vault needs both'],
  ])('refuse a %s with %j', async (kind, spec, why) => {
    await expect(cluster.apply(fresh(kind, spec))).rejects.toThrow(why);
  });

  it.each([
    ['Vhost', {}, { name: 'other' }],
    ['Vhost', {}, { rabbitmqClusterReference: { name: 'other' } }],
    ['Queue', {}, { vhost: 'other' }],
    ['Queue', {}, { type: 'quorum' }],
    ['Queue', { durable: true }, { durable: false }],
    ['Queue', {}, { autoDelete: true }],
    ['Queue', {}, { arguments: { a: 1 } }],
    ['Queue', { arguments: { a: { b: 1 } } }, { arguments: { a: { b: 2 } } }],
    ['Exchange', {}, { type: 'topic' }],
    ['Exchange', {}, { durable: true }],
    ['Exchange', {}, { autoDelete: true }],
    ['Binding', {}, { source: 'a' }],
    ['Binding', {}, { destination: 'a' }],
    ['Binding', {}, { destinationType: 'queue' }],
    ['Binding', { routingKey: 'a' }, { routingKey: undefined }],
    ['Binding', { arguments: { a: 1 } }, { arguments: { a: '1' } }],
    ['Policy', POLICY, { name: 'other' }],
    ['OperatorPolicy', POLICY, { vhost: 'other' }],
    ['Permission', GRANT, { user: 'b' }],
    ['Permission', GRANT, { vhost: 'other' }],
    ['TopicPermission', TOPIC_GRANT, { userReference: { name: 'b' } }],
    ['TopicPermission', TOPIC_GRANT, { permissions: { exchange: 'other' } }],
    ['Federation', LINK, { name: 'other' }],
    ['Shovel', LINK, { vhost: 'other' }],
    ['SuperStream', {}, { partitions: 2 }],
    ['SuperStream', {}, { routingKeys: ['a', 'b', 'c'] }],
    ['SuperStream', { routingKeys: ['a', 'b', 'c'] }, { routingKeys: ['a', 'b'] }],
  ])('refuse to change a %s with %j by %j', async (kind, spec, change) => {
    const object = fresh(kind, spec);
    await cluster.apply(object);
    await expect(cluster.apply(edited(object, change))).rejects.toThrow(/cannot be changed|can only/);
  });

  it.each([
    ['Queue', { arguments: { a: 1 } }, { durable: false, autoDelete: false, deleteIfEmpty: true }],
    ['Queue', { durable: true }, { durable: undefined, deletionPolicy: 'retain' }],
    ['Exchange', {}, { durable: false, arguments: { a: 1 } }],
    ['Binding', {}, { destinationType: 'exchange', routingKey: '' }],
    ['User', {}, { tags: ['my-own'], importCredentialsSecret: { name: 'a' } }],
    ['TopicPermission', TOPIC_GRANT, { permissions: { exchange: 'e', read: '.*' } }],
    ['SuperStream', { routingKeys: ['a', 'b', 'c'] }, { partitions: 4, routingKeys: ['a', 'b', 'c', 'd'] }],
  ])('allow a %s with %j to change by %j', async (kind, spec, change) => {
    const object = fresh(kind, spec);
    await cluster.apply(object);
    expect((await cluster.apply(edited(object, change))).metadata.generation).toBe(2);
  });
});
