import { expect, it } from 'vitest';
import { annotated, edited, named } from './manifests.ts';
import { setUp } from './setup.ts';

it('a key that the host adds to a policy stays, also through an edit', async () => {
  const { bed, broker, read, writes, reasons } = setUp();
  const plain = named('Policy', 'cap', { pattern: '.*', definition: { 'max-length': 5 } });
  const policy = annotated(plain, 'ignore-drift', 'spec.definition.message-*');
  await bed.apply(policy);
  broker.api('PUT', 'policies/%2F/cap', { pattern: '.*', definition: { 'max-length': 5, 'message-ttl': 9 } });
  writes();
  await bed.advance(180_000);
  expect([...writes(), ...reasons(policy)]).toEqual([]);
  await bed.apply(edited(policy, { definition: { 'max-length': 6 } }));
  expect(read('policies/%2F/cap').definition).toEqual({ 'max-length': 6, 'message-ttl': 9 });
});

it('a SuperStream passes its ignored paths on to its parts', async () => {
  const { bed, converge } = setUp();
  await converge(annotated(named('SuperStream', 's'), 'ignore-drift', 'spec.arguments.*'));
  const { annotations } = bed.cluster.get(named('Queue', 's-partition-0')).metadata;
  expect(annotations['hawser.dev/ignore-drift']).toBe('spec.arguments.*');
});
