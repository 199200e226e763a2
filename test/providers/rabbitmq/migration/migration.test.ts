import { describe, expect, it } from 'vitest';
import { stringifyJson } from '../../../../src/data/json.ts';
import { rabbitmq } from '../../../../src/providers/rabbitmq/index.ts';
import { CLUSTERS } from '../../../../src/providers/rabbitmq/resources.ts';
import { readSettings } from '../../../../src/sdk/settings.ts';
import { importing } from '../../../commands/support.ts';
import { annotated, manifest, named, provisionedCluster, secret, stateOf } from '../manifests.ts';
import { ADDRESS, BY_HAND, CONNECTION, setUp, withFileText } from '../setup.ts';
import { comparable, WHOLE_BROKER } from './whole-broker.ts';

const { predecessor } = rabbitmq;
const NO_SETTINGS = readSettings([]);

describe('an import', () => {
  const LIVE = { url: ADDRESS, username: 'guest', 'password-file': 'password' };

  function byHand(...more) {
    const test = setUp({ wrapIo: withFileText('guest\n') });
    for (const call of [...BY_HAND, ...more]) expect(test.broker.api(...call).status).toBeLessThan(300);
    const run = (flags = LIVE, { values = [], includeSecrets = true } = {}) =>
      importing(test.bed, { flags: { 'connection-secret': 'rabbitmq', ...flags }, values, includeSecrets });
    return { ...test, run };
  }

  it('applied changes nothing, and builds the same again on a blank broker', async () => {
    const { bed, broker, run, converge, writes } = byHand();
    const { manifests, notes } = await run();
    await converge(...manifests);
    const objects = manifests.filter(({ kind }) => kind !== 'Secret');
    expect(new Set(objects.map((object) => stateOf(bed.cluster.get(object))))).toEqual(new Set(['Ready']));
    expect(writes()).toEqual([]);
    expect(notes).toEqual([]);
    expect(objects).toHaveLength(BY_HAND.length - 2);

    broker.wipe();
    await bed.advance(90_000);
    expect((await run()).manifests).toEqual(manifests);
  });

  it('of a whole broker leaves nothing out, and a blank broker then has the same export', async () => {
    const { bed, run, read } = byHand(...WHOLE_BROKER.slice(BY_HAND.length));
    const { manifests, notes } = await run();
    expect(notes).toEqual([]);
    const blank = setUp();
    await blank.converge(...manifests);
    for (const one of [bed, blank.bed]) await one.advance();
    expect(comparable(blank.read('definitions'))).toEqual(comparable(read('definitions')));
    blank.writes();
    await blank.bed.advance();
    expect(blank.writes()).toEqual([]);
    expect(stringifyJson(await run(LIVE, { includeSecrets: false }))).not.toContain('vendor-token');
  });

  it('prints no secret unless asked, and says which Secrets are needed', async () => {
    const { manifests, notes } = await byHand().run(LIVE, { includeSecrets: false });
    expect(manifests.map(({ kind }) => kind)).not.toContain('Secret');
    expect(notes.at(-1)).toContain('certificate-only-login');
  });

  it('of one vhost has what is in it and the users who may use it', async () => {
    const { run } = byHand();
    const { manifests } = await run({ ...LIVE, vhost: 'shop' }, { includeSecrets: false });
    expect(manifests.filter(({ spec }) => spec.vhost !== 'shop').map(({ kind }) => kind)).toEqual([
      'Vhost',
      'User',
    ]);
    await expect(run({ ...LIVE, vhost: 'typo' })).rejects.toThrow('no vhost "typo"');
  });

  it('leaves out what a manifest would spoil, and says why', async () => {
    const shovel = (name, more) => [
      'PUT',
      `parameters/shovel/%2F/${name}`,
      { value: { 'src-uri': 'amqp://', 'dest-uri': 'amqp://', 'src-exchange': 'amq.topic', ...more } },
    ];
    const { run } = byHand(
      ['PUT', 'queues/%2F/reply', { auto_delete: true }],
      ['POST', 'bindings/%2F/e/amq.direct/q/reply', {}],
      ['PUT', 'exchanges/%2F/inner', { internal: true, arguments: { 'x-internal-purpose': 'federation' } }],
      shovel('once', { 'src-delete-after': 5 }),
      shovel('newer', { 'src-novelty': true }),
      shovel('owned', { internal: true }),
    );
    const { manifests, notes } = await run();
    const names = (objects) => objects.map(({ kind, metadata }) => `${kind} ${metadata.name}`);
    expect(names(manifests)).toEqual(names((await byHand().run()).manifests));
    expect(notes).toEqual([
      expect.stringMatching(/queue "reply".*temporary/),
      expect.stringMatching(/exchange "inner".*plugin/),
      expect.stringMatching(/binding .*one of its ends/),
      expect.stringMatching(/shovel "newer".*src-novelty is not a known field/),
      expect.stringMatching(/shovel "once".*run it again/),
      expect.stringMatching(/shovel "owned".*plugin/),
    ]);
  });

  it('says where its login could not declare a queue', async () => {
    const { run } = byHand(
      ['PUT', 'users/admin', { tags: 'administrator', password: 'guest' }],
      ['PUT', 'permissions/%2F/admin', { configure: '.*', write: '.*', read: '.*' }],
    );
    const { notes } = await run({ ...LIVE, username: 'admin', vhost: 'shop' });
    expect(notes).toContainEqual(
      expect.stringMatching(/^The login "admin" has no permission .* vhost "shop"/),
    );
    expect((await run({ ...LIVE, username: 'admin', vhost: '/' })).notes).toEqual([
      expect.stringMatching(/^Left out the user "admin", with its permissions: it is the login/),
    ]);
  });

  it("reads an old broker's export of one vhost", async () => {
    const { run } = byHand();
    const values = [{ queues: [{ name: 'q', durable: true, auto_delete: false, arguments: [] }] }];
    await expect(run({}, { values })).rejects.toThrow('name it with --vhost');
    const { manifests } = await run(
      { vhost: 'old', 'connection-secret': undefined, cluster: 'main' },
      { values },
    );
    expect(manifests).toMatchObject([
      { spec: { name: 'q', vhost: 'old', rabbitmqClusterReference: { name: 'main' } } },
    ]);
  });

  it.each([
    [{}, [], 'either --url'],
    [{ url: ADDRESS }, [], '--username and --password-file'],
    [{ ...LIVE, cluster: 'main' }, [], 'either --connection-secret or --cluster'],
    [{ ...LIVE, username: 'nobody' }, [], 'refused the username and password'],
    [{}, [{ kind: 'Queue' }], 'file:0 is not a RabbitMQ definitions export'],
    [{}, [{ queues: ['q'] }], 'queues must be a list of objects'],
  ])('with %j and %j is refused', async (flags, values, why) => {
    await expect(byHand().run(flags, { values })).rejects.toThrow(why);
  });
});

describe('handing back', () => {
  async function handBack({ bed }, object) {
    const ask = () => bed.run(predecessor.handBack(bed.cluster.get(object), NO_SETTINGS));
    const needs = await ask();
    for (const action of needs.actions ?? []) await bed.run(action.run([]));
    expect((await ask()).actions ?? []).toEqual([]);
    return needs;
  }

  it.each([true, false])(
    "spells out a queue's durable: %s and its retention, and labels its Secret",
    async (durable) => {
      const test = setUp();
      const queue = annotated(named('Queue', 'q'), 'deletion-policy', 'retain');
      test.broker.api('PUT', 'queues/%2F/q', { durable });
      await test.bed.apply(queue);
      expect((await handBack(test, queue)).finalizers).toEqual(['deletion.finalizers.queues.rabbitmq.com']);
      expect(test.bed.cluster.get(queue).spec).toMatchObject({ durable, deletionPolicy: 'retain' });
      expect(test.bed.cluster.get(CONNECTION).metadata.labels).toEqual({
        'rabbitmq.com/topology-operator': 'true',
      });
    },
  );

  it.each([
    ['GlobalParameter', { value: 1 }, 'no such kind'],
    ['FederationUpstreamSet', { upstreams: [] }, 'no such kind'],
    ['Exchange', { internal: true }, 'spec.internal'],
    ['Vhost', { description: 'Ours' }, 'spec.description'],
    ['Vhost', { deletionProtection: true }, 'spec.deletionProtection'],
    ['Queue', { updateStrategy: 'Migrate', durable: true }, 'spec.updateStrategy'],
    ['Federation', { uriSecret: { name: 'uris' }, consumerTag: 'a' }, 'spec.consumerTag'],
    ['Shovel', { uriSecret: { name: 'uris' }, emptySettings: ['reconnectDelay'] }, 'spec.emptySettings'],
    ['Shovel', { uriSecret: { name: 'uris' }, srcProtocol: 'local' }, 'protocol local'],
  ])('says what the operator will not manage of a %s with %j', async (kind, spec, note) => {
    const test = setUp();
    const object = named(kind, 'one', spec);
    await test.bed.apply(object);
    const { notes, finalizers } = await handBack(test, object);
    expect(notes).toEqual([expect.stringContaining(note)]);
    expect(finalizers).toHaveLength(note === 'no such kind' ? 0 : 1);
  });

  it('warns of what the operator cannot do for a User', async () => {
    const test = setUp();
    const user = annotated(
      manifest('User', 'u', { tags: ['mine'], importCredentialsSecret: { name: 'login' } }),
      'deletion-policy',
      'retain',
    );
    await test.bed.apply(secret('login', { username: 'alice' }), user);
    expect((await handBack(test, user)).notes).toEqual([
      expect.stringContaining('copy the credentials in u-user-credentials'),
      expect.stringContaining('allows only the tags'),
      expect.stringContaining('cannot retain this kind'),
    ]);
  });
});

it('doctor finds what behaves differently after a takeover', async () => {
  const { bed, inherit } = setUp();
  const codes = async () =>
    (await bed.run(predecessor.examine(NO_SETTINGS))).map(({ severity, code }) => `${severity} ${code}`);
  inherit(named('Queue', 'plain'));
  expect(await codes()).toEqual([]);
  inherit(named('Queue', 'q', { arguments: { 'x-expires': 9 }, rabbitmqClusterReference: { name: 'main' } }));
  inherit(manifest('User', 'u', { importCredentialsSecret: { name: 'login' } }), {
    credentials: { name: 'u-user-credentials' },
  });
  expect(await codes()).toEqual([
    'note CopiedCredentials',
    'note SelfDeletingQueue',
    'problem ClusterCrdMissing',
  ]);
  bed.cluster.install(CLUSTERS);
  bed.clock.advance(60_000);
  bed.cluster.apply(
    provisionedCluster('main', 'default', { spec: { secretBackend: { vault: { defaultUserPath: 'a' } } } })
      .cluster,
  );
  expect(await codes()).toEqual([
    'note VaultInUse',
    'problem VaultPathNotAllowed',
    'note CopiedCredentials',
    'note SelfDeletingQueue',
  ]);
});
