import { describe, expect, it } from 'vitest';
import { plan } from '../../../commands/support.ts';
import { said } from '../../../commands/validate/support.ts';
import { annotated, edited, named, secret } from '../manifests.ts';
import { setUp } from '../setup.ts';

describe('a GlobalParameter', () => {
  const AT = 'global-parameters/p';
  const parameter = (spec) => named('GlobalParameter', 'p', spec);
  const fromSecret = parameter({ valueSecret: { name: 'hidden' } });

  // The broker gives an empty object back as an empty list.
  it.each([['text'], [''], [false], [9007199254740993n], [['a', 1]], [{ a: { b: [1] } }], [{}, []]])(
    'with the value %o is set once, corrected and deleted',
    async (value, shown = value) => {
      const { bed, broker, state, read, reasons, writes } = setUp();
      const object = parameter({ value });
      await bed.apply(object);
      const stored = read(AT);
      expect(stored.value).toEqual(shown);
      await bed.advance();
      expect([state(object), writes()]).toEqual(['Ready', [`PUT ${AT}`]]);
      broker.api('PUT', AT, { value: { other: 1 } });
      await bed.advance();
      expect([reasons(object), read(AT)]).toEqual([['DriftCorrected'], stored]);
      await bed.delete(object);
      expect([state(object), read(AT)]).toEqual(['Gone', undefined]);
    },
  );

  it('under report takes an edit of one key, and leaves the drift of another', async () => {
    const { bed, broker, read, statusOf } = setUp();
    const object = annotated(parameter({ value: { a: 1, b: 1 } }), 'drift-policy', 'report');
    await bed.apply(object);
    broker.api('PUT', AT, { value: { a: 1, b: 2 } });
    await bed.apply(edited(object, { value: { a: 3, b: 1 } }));
    expect(read(AT).value).toEqual({ a: 3, b: 2 });
    expect(statusOf(object).drift).toEqual([{ path: 'spec.value.b', desired: '1', observed: '(secret)' }]);
  });

  it('does not show what came from a Secret once the value is in the spec', async () => {
    const { bed, read } = setUp();
    await bed.apply(secret('hidden', { value: '{"password":"first-password"}' }), fromSecret);
    const inline = parameter({ value: { mode: 'open' } });
    const planned = await plan(bed, [inline]);
    expect(planned.objects[0].changes).toMatchObject([
      { path: 'spec.value.mode', observed: '(not set)', desired: 'open' },
      { path: 'spec.value.password', observed: '(secret)', desired: '(not set)' },
    ]);
    await bed.apply(inline);
    expect(read(AT).value).toEqual({ mode: 'open' });
    expect(JSON.stringify([bed.cluster.events(inline), bed.logs])).not.toContain('first-password');
  });

  it("shows the broker's value of a parameter that is known to hold no secret", async () => {
    const { bed, broker } = setUp();
    broker.api('PUT', 'global-parameters/cluster_name', { value: 'old' });
    const { objects } = await plan(bed, [parameter({ name: 'cluster_name', value: 'new' })]);
    expect(objects[0].changes).toMatchObject([{ observed: 'old', desired: 'new' }]);
  });

  it('follows its Secret, and shows neither that value nor the one on the broker', async () => {
    const { bed, broker, read, statusOf } = setUp();
    const object = annotated(fromSecret, 'drift-policy', 'report');
    await bed.apply(secret('hidden', { value: '{"password":"first-password"}' }), object);
    await bed.apply(secret('hidden', { value: '{"password":"second-password"}\n' }));
    expect(read(AT).value).toEqual({ password: 'second-password' });
    broker.api('PUT', AT, { value: { password: 'third-password' } });
    await bed.advance();
    expect(statusOf(object).drift).toEqual([{ path: 'spec.valueSecret' }]);
    const shown = [bed.cluster.get(object), bed.cluster.events(object), bed.logs, await plan(bed, [object])];
    expect(JSON.stringify(shown)).not.toContain('-password');
  });

  it.each([
    [/^InvalidSecret: .*must be JSON, in which a text has quotes around it$/, fromSecret],
    [/^InvalidSpec: exactly one/, parameter({})],
    [/^InvalidSpec: exactly one/, edited(fromSecret, { value: 1 })],
    [/^InvalidSpec: .*broker's own/, parameter({ name: 'internal_cluster_id', value: 'x' })],
    [/^InvalidSpec: .*SchemaReplication/, parameter({ name: 'schema_definition_sync_upstream', value: 'x' })],
  ])('stalls with %s, and deletes nothing', async (expected, object) => {
    const { bed, broker, state, writes } = setUp();
    broker.api('PUT', 'global-parameters/schema_definition_sync_upstream', { value: 'kept' });
    await bed.apply(secret('hidden', { value: 'bare-password' }), object);
    expect(state(object)).toMatch(expected);
    await bed.delete(object);
    expect([state(object), writes()]).toEqual(['Gone', []]);
  });
});

describe('a FederationUpstreamSet', () => {
  const AT = 'parameters/federation-upstream-set/%2F/both';
  const set = named('FederationUpstreamSet', 'both', {
    upstreams: [{ upstream: 'east' }, { upstream: 'west', maxHops: 2, messageTTL: 0, trustUserId: false }],
  });
  const STORED = [
    { upstream: 'east' },
    { upstream: 'west', 'max-hops': 2, 'message-ttl': 0, 'trust-user-id': false },
  ];

  /** A link that has nothing to do with the set, from the vhost `up` to the vhost `other`. */
  function besideALink() {
    const test = setUp();
    const { broker, read } = test;
    for (const vhost of ['up', 'other']) broker.api('PUT', `vhosts/${vhost}`, {});
    broker.api('PUT', 'parameters/federation-upstream/other/f', { value: { uri: 'amqp:///up' } });
    broker.api('PUT', 'policies/other/f', { pattern: 'topic', definition: { 'federation-upstream': 'f' } });
    const [{ name }] = read('queues/up');
    const fill = (unacknowledged) => broker.attach('up', name, { unacknowledged });
    return { ...test, fill, depth: () => broker.depths()[`up/${name}`] };
  }

  it('is sent as written, corrected and deleted', async () => {
    const { bed, broker, state, read, reasons, writes } = setUp();
    await bed.apply(set);
    await bed.advance();
    expect([state(set), read(AT).value, writes()]).toEqual(['Ready', STORED, [`PUT ${AT}`]]);
    broker.api('PUT', AT, { value: [{ upstream: 'east' }] });
    await bed.advance();
    expect([reasons(set), read(AT).value]).toEqual([['DriftCorrected'], STORED]);
    await bed.delete(set);
    expect([state(set), read(AT)]).toEqual(['Gone', undefined]);
  });

  it('has the restart named in the plan of its deletion', async () => {
    const { bed } = besideALink();
    await bed.apply(set);
    await bed.advance();
    const { objects } = await plan(bed, [], { base: [set] });
    expect(objects[0].steps).toEqual([expect.stringContaining('restarts every federation link')]);
  });

  it('cannot be named all', async () => {
    const { bed, state } = setUp();
    await bed.apply(edited(set, { name: 'all' }));
    expect(state(set)).toMatch(/^InvalidSpec: .*built in/);
  });

  it('is not written while any link has messages waiting, and says that it restarts them', async () => {
    const { bed, state, reasons, fill, depth } = besideALink();
    const waits = /^LinksBusy: .*which holds messages/;
    for (const object of [set, edited(set, { upstreams: [] })]) {
      fill(3);
      await bed.apply(object);
      await bed.advance();
      expect([state(set), depth()]).toEqual([expect.stringMatching(waits), 3]);
      fill(0);
      await bed.advance();
      expect(state(set)).toBe('Ready');
    }
    expect(reasons(set)).toContain('LinkRestarted');
  });

  it('is not deleted while any link has messages waiting', async () => {
    const { bed, state, fill, depth } = besideALink();
    await bed.apply(set);
    fill(3);
    await bed.delete(set);
    await bed.advance();
    expect([state(set), depth()]).toEqual([
      expect.stringMatching(/^DeletionHeld: .*every federation link/),
      3,
    ]);
    fill(0);
    await bed.advance();
    expect(state(set)).toBe('Gone');
  });
});

it('validate knows both kinds', async () => {
  const federate = (name) =>
    named('Policy', name, { pattern: '.', definition: { 'federation-upstream-set': name } });
  expect(
    await said([
      named('GlobalParameter', 'empty'),
      secret('uris', { uri: 'amqp://far' }),
      named('Federation', 'east', { uriSecret: { name: 'uris' } }),
      named('FederationUpstreamSet', 'both', { upstreams: [{ upstream: 'east' }, { upstream: 'wets' }] }),
      ...['all', 'both', 'bohts'].map(federate),
    ]),
  ).toEqual([
    expect.stringMatching(/^error: .*exactly one of spec.value/),
    expect.stringContaining('"wets"'),
    expect.stringContaining('"bohts"'),
  ]);
});
