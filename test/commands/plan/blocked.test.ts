import { expect, test } from 'vitest';
import { control, kafka, scene } from '../../providers/instaclustr/scene.ts';
import { plan } from '../support.ts';

const fresh = (spec, namespace = 'default') => kafka({ name: 'fresh', ...spec }, { name: 'new', namespace });

test.each([
  ['AdoptionRequired', 'blocked', 'differences', fresh({ name: 'shop' })],
  ['InvalidSpec', 'blocked', 'differences', fresh({ version: '0.0.1' })],
  ['ClusterNotFound', 'blocked', 'differences', control(fresh(), 'adopt', crypto.randomUUID())],
  ['NamespaceNotAllowed', 'unknown', 'error', fresh({}, 'other')],
])('a Kafka that would stall with %s is %s', async (reason, action, result, manifest) => {
  const { bed, running } = scene({ settings: { 'instaclustr-namespaces': 'default' } });
  await running(kafka({ name: 'shop' }));
  expect(await plan(bed, [manifest])).toMatchObject({ result, objects: [{ action, reason }] });
});
