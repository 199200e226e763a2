import { describe, expect, it } from 'vitest';
import { annotated, edited, named } from '../manifests.ts';
import { setUp } from '../setup.ts';

const vhost = (spec) => named('Vhost', 'shop', spec);

describe('a Vhost', () => {
  it('follows edits, removes limits that are gone, and keeps what it has no say on', async () => {
    const { bed, broker, read, writes } = setUp();
    broker.api('PUT', 'vhosts/shop', { description: 'by hand', default_queue_type: 'quorum' });
    await bed.apply(vhost({ tracing: true, tags: ['b', 'a, c'], limits: { connections: 0, queues: -1 } }));
    expect(read('vhosts/shop')).toMatchObject({
      description: 'by hand',
      default_queue_type: 'quorum',
      tracing: true,
      tags: ['a', 'b', 'c'],
    });
    expect(read('vhost-limits/shop')[0].value).toEqual({ 'max-connections': 0, 'max-queues': -1 });
    await bed.apply(vhost({ defaultQueueType: 'stream', limits: { queues: 5 } }));
    expect(read('vhosts/shop')).toMatchObject({ default_queue_type: 'stream', tracing: false, tags: [] });
    expect(read('vhost-limits/shop')[0].value).toEqual({ 'max-queues': 5 });
    writes();
    await bed.advance();
    expect(writes()).toEqual([]);
  });

  it('takes a default queue type that the manifest gains for an edit, under block too', async () => {
    const { bed, broker, read, state } = setUp();
    const blocking = (spec) => annotated(vhost(spec), 'drift-policy', 'block');
    broker.api('PUT', 'vhosts/shop', { default_queue_type: 'quorum' });
    await bed.apply(blocking());
    await bed.apply(blocking({ defaultQueueType: 'stream' }));
    expect([state(vhost()), read('vhosts/shop').default_queue_type]).toEqual(['Ready', 'stream']);
  });

  it('corrects the description and the protection that it states, and clears them when told to', async () => {
    const { bed, broker, read, state } = setUp();
    const has = (description, isProtected) =>
      expect(read('vhosts/shop')).toMatchObject({ description, protected_from_deletion: isProtected });
    await bed.apply(vhost({ description: 'Ours', deletionProtection: true }));
    has('Ours', true);
    broker.api('PUT', 'vhosts/shop', { description: 'Theirs' });
    broker.api('DELETE', 'vhosts/shop/deletion/protection');
    await bed.advance();
    has('Ours', true);
    await bed.apply(vhost({ tags: ['a'] }));
    has('Ours', true);
    await bed.apply(vhost({ description: '', deletionProtection: false }));
    has('', false);
    expect(state(vhost())).toBe('Ready');
  });

  it('says that an older broker has no protection', async () => {
    const { bed, broker, state } = setUp();
    broker.version = '3.13.7';
    await bed.apply(vhost({ deletionProtection: true }));
    expect(state(vhost())).toMatch(/^Rejected: .*no deletion protection/);
  });

  it('respects and reports protection on the broker', async () => {
    const { bed, broker, state, read } = setUp();
    await bed.apply(vhost());
    broker.api('POST', 'vhosts/shop/deletion/protection');
    await bed.delete(vhost());
    expect(state(vhost())).toMatch(/^DeletionHeld: The broker protects vhost "shop"/);
    broker.api('DELETE', 'vhosts/shop/deletion/protection');
    await bed.advance(5000);
    expect([state(vhost()), read('vhosts/shop')]).toEqual(['Gone', undefined]);
  });
});

describe.each([
  ['Policy', 'policies', 'all'],
  ['OperatorPolicy', 'operator-policies', 'queues'],
])('a %s', (kind, collection, target) => {
  const at = `${collection}/%2F/cap`;
  const policy = named(kind, 'cap', { pattern: '^a', definition: { 'max-length': 10, expires: 5 } });
  const tampered = { pattern: '^b', definition: { 'max-length': 1, expires: 5 }, 'apply-to': target };

  it('follows every edit, and is corrected with an event that names the field', async () => {
    const { bed, broker, read } = setUp();
    await bed.apply(policy);
    expect(read(at)).toMatchObject({ 'apply-to': target, priority: 0 });
    broker.api('PUT', at, tampered);
    await bed.advance();
    expect(bed.cluster.events(policy)).toMatchObject([
      { reason: 'DriftCorrected', message: expect.stringContaining('spec.definition.max-length') },
    ]);
    await bed.apply(
      edited(policy, { pattern: '^c', priority: 2, applyTo: 'streams', definition: { expires: 6 } }),
    );
    expect(read(at)).toEqual({
      vhost: '/',
      name: 'cap',
      pattern: '^c',
      priority: 2,
      'apply-to': 'streams',
      definition: { expires: 6 },
    });
  });

  it('under report applies an edit and leaves the drift beside it', async () => {
    const { bed, broker, read, statusOf } = setUp();
    const reported = annotated(policy, 'drift-policy', 'report');
    await bed.apply(reported);
    broker.api('PUT', at, tampered);
    await bed.apply(edited(reported, { definition: { 'max-length': 10, expires: 9 } }));
    expect(read(at)).toMatchObject({ pattern: '^b', definition: { 'max-length': 1, expires: 9 } });
    expect(statusOf(policy).drift.map(({ path }) => path)).toEqual([
      'spec.definition.max-length',
      'spec.pattern',
    ]);
  });

  it("quotes the broker's refusal", async () => {
    const { bed, state } = setUp();
    await bed.apply(edited(policy, { definition: { 'ha-mode': 'all' } }));
    expect(state(policy)).toMatch(/^Rejected: .*ha-mode.*not recognised policy settings/);
  });
});
