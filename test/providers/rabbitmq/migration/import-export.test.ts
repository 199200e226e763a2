import { describe, expect, it } from 'vitest';
import { importing } from '../../../commands/support.ts';
import { setUp } from '../setup.ts';
import { EVERYTHING, HAND_WRITTEN, hashOf } from './exports.ts';

async function imported(file, flags = {}) {
  const test = setUp();
  const { manifests, notes } = await importing(test.bed, {
    flags: { 'connection-secret': 'rabbitmq', ...flags },
    values: [file].flat(),
    includeSecrets: true,
  });
  const objects = manifests.filter(({ kind }) => kind !== 'Secret');
  return {
    ...test,
    objects,
    kinds: objects.map(({ kind }) => kind),
    notes: notes.filter((note) => !note.includes('which vhosts are traced')),
    apply: () => test.converge(...manifests),
  };
}

const containing = (...texts) => texts.map((text) => expect.stringContaining(text));
const isReportOnly = ({ metadata }) => metadata.annotations?.['hawser.dev/drift-policy'] === 'report';
const bound = (destination) => ({ vhost: '/', source: 'amq.fanout', destination, destination_type: 'queue' });
const parameter = (component, name, value, vhost = '/') => ({ component, vhost, name, value });

describe('hand-written definitions', () => {
  it('build what the broker would make of them', async () => {
    const { apply, objects, state, read, logsIn, notes } = await imported(HAND_WRITTEN);
    await apply();
    expect(new Set(objects.map(state))).toEqual(new Set(['Ready']));
    expect(read('exchanges/boot/events').durable).toBe(true);
    expect(read('queues/boot/orders')).toMatchObject({ durable: true, type: 'quorum' });
    expect(read('queues/flat/typed').type).toBe('classic');
    expect([read('vhosts/boot').tags, read('vhosts/flat').tags]).toEqual([['new'], ['a', 'b']]);
    expect(['hashed', 'plain', 'flagged'].map((name) => logsIn(name, 'pw'))).toEqual([true, true, true]);
    expect(read('users/flagged').tags).toEqual(['administrator']);
    expect(read('permissions/%2F/flagged')).toMatchObject(EVERYTHING);
    expect(read('users/certified').password_hash).toBe('');
    expect(notes).toEqual(
      containing(
        'user "certified" the drift policy report',
        'default_queue_type of vhost "flat"',
        'limits of vhost "flat"',
        'type of queue "typed"',
      ),
    );
  });

  it('that name a thing twice give the one that the broker is left with', async () => {
    const file = (n) => ({
      queues: [{ name: 'q', vhost: '/', arguments: { n } }],
      policies: [{ name: 'p', vhost: '/', pattern: '', definition: { 'max-length': n } }],
    });
    const { objects, notes } = await imported([file(1), file(2), file(2)]);
    expect(objects).toMatchObject([
      { spec: { arguments: { n: 1 } } },
      { spec: { definition: { 'max-length': 2 } } },
    ]);
    expect(notes).toEqual(
      containing('first of the entries for the queue "q"', 'last of the entries for the policy "p"'),
    );
  });
});

describe('a user of an export', () => {
  it.each([
    ['sha256', undefined],
    ['sha256', '3.6.0'],
    ['md5', '3.5.7'],
    ['sha512', '4.2.5'],
  ])('with a %s hash and no algorithm, from version %s, still logs in', async (digest, version) => {
    const users = [{ name: 'app', tags: 'management', password_hash: hashOf(digest) }];
    const { apply, logsIn } = await imported({ rabbit_version: version, users });
    await apply();
    expect(logsIn('app', 'pw')).toBe(true);
  });

  it('whose hash was taken out keeps the password that it has on the broker', async () => {
    const { apply, broker, logsIn } = await imported({ users: [{ name: 'app', tags: 'management' }] });
    broker.api('PUT', 'users/app', { tags: 'management', password: 'pw' });
    await apply();
    expect(logsIn('app', 'pw')).toBe(true);
  });

  it('is not taken for the default user for how its name begins', async () => {
    const users = [{ name: 'default_user_reports', tags: 'administrator', password: 'pw' }];
    expect(await imported({ users })).toMatchObject({ kinds: ['User'], notes: [] });
  });

  it.each([
    [{ name: 'default_user_hmGZFhdewq65P4dIdx7' }, 'default user'],
    [{ name: 'guest' }, 'default user'],
    [{ name: 'monitoring-AWS-OWNED-DO-NOT-DELETE' }, 'Amazon MQ'],
    [{ tags: ['monitoring', 'protected'] }, 'tagged protected'],
    [{ password: 'pw' }, 'both password and password_hash'],
    [{ password_hash: undefined, password: 1234 }, 'not text'],
    [{ hashing_algorithm: 'rabbit_password_hashing_bcrypt' }, 'bcrypt'],
    [{ hashing_algorithm: 'rabbit_password_hashing_sha512' }, 'no password can match'],
    [{ password_hash: 'REDACTED' }, 'no password can match'],
  ])('with %j is left out, with its permissions and a note', async (entry, why) => {
    const user = { name: 'app', tags: '', password_hash: hashOf('sha256'), ...entry };
    const permissions = [{ user: user.name, vhost: '/', ...EVERYTHING }];
    const { kinds, notes } = await imported({ users: [user], permissions });
    expect(kinds).toEqual([]);
    expect(notes).toEqual([
      expect.stringMatching(`^Left out the user "${user.name}", with its permissions: .*${why}`),
    ]);
  });

  it("that is a RabbitmqCluster's own is checked for a permission in each vhost", async () => {
    const file = {
      users: [{ name: 'default_user_hmGZFhdewq65P4dIdx7', tags: 'administrator', password: 'pw' }],
      queues: [{ name: 'q', vhost: '/' }],
    };
    const { notes } = await imported(file, { 'connection-secret': undefined, cluster: 'main' });
    expect(notes.at(-1)).toMatch(/^The login "default_user_\w+" has no permission .* vhost "\/"/);
  });
});

describe('the export of one vhost', () => {
  const queues = [{ name: 'q', durable: true, auto_delete: false, arguments: {} }];

  it('brings the vhost', async () => {
    const { apply, read, notes } = await imported({
      original_vhost_name: 'shop',
      metadata: { description: '', tags: ['a'], default_queue_type: 'quorum' },
      limits: { 'max-queues': 50 },
      queues,
    });
    await apply();
    expect(read('vhosts/shop')).toMatchObject({ tags: ['a'], default_queue_type: 'quorum' });
    expect(read('vhost-limits/shop')).toMatchObject([{ value: { 'max-queues': 50 } }]);
    expect([read('queues/shop/q').type, ...notes]).toEqual(['quorum']);
  });

  it('says so if it does not describe the vhost', async () => {
    const parameters = [{ component: 'vhost-limits', name: 'limits', value: { 'max-queues': 5 } }];
    const { kinds, notes } = await imported({ queues, parameters }, { vhost: 'shop' });
    expect([kinds, notes]).toEqual([['Queue'], containing('Left out the vhost "shop", with its limits')]);
  });
});

describe('a queue that deletes itself', () => {
  it('with its last consumer is left out, and so is its binding', async () => {
    const queues = [{ name: 'cache.pod-7f9c', vhost: '/', durable: true, auto_delete: true }];
    const { kinds, notes } = await imported({ queues, bindings: [bound('cache.pod-7f9c')] });
    expect([kinds, notes]).toEqual([
      [],
      containing('temporary queue', 'one of its ends, the queue "cache.pod'),
    ]);
  });

  it('in time is not kept alive', async () => {
    const { apply, objects, notes, broker, bed, read } = await imported({
      queues: [
        { name: 'by-argument', vhost: '/', arguments: { 'x-expires': 600_000 } },
        { name: 'by-policy', vhost: '/' },
        { name: 'lasting', vhost: '/' },
      ],
      bindings: [bound('by-argument')],
      policies: [{ name: 'tidy', vhost: '/', pattern: 'policy$', definition: { expires: 600_000 } }],
    });
    expect(objects.filter(isReportOnly).map(({ kind }) => kind)).toEqual(['Queue', 'Queue', 'Binding']);
    expect(notes).toEqual(
      containing('it expires', 'policy "tidy" in vhost "/" may expire it', 'it goes with the queue'),
    );
    await apply();
    for (const name of ['by-argument', 'by-policy', 'lasting']) broker.api('DELETE', `queues/%2F/${name}`);
    await bed.advance();
    expect(read('queues').map(({ name }) => name)).toEqual(['lasting']);
  });
});

describe('what becomes no manifest', () => {
  const cap = { pattern: '.*', definition: { 'max-length': 5 }, priority: 0 };
  const uris = { 'src-uri': 'amqp://', 'dest-uri': 'amqp://', 'src-queue': 'src', 'dest-exchange': 'x' };
  const shovel = (more) => ({ parameters: [parameter('shovel', 's', { ...uris, ...more })] });
  const upstream = (more) => ({
    parameters: [parameter('federation-upstream', 'f', { uri: 'amqp://', ...more })],
  });

  it.each([
    ['vendor parameter "p" in vhost "/"', { parameters: [parameter('vendor', 'p', {})] }],
    [
      'default_queue_type of vhost "/": "Quorum" is not',
      { vhosts: [{ name: '/', metadata: { default_queue_type: 'Quorum' } }] },
    ],
    [
      'queue "q" in vhost "/": its x-message-ttl is null',
      { queues: [{ name: 'q', vhost: '/', arguments: { 'x-message-ttl': null } }] },
    ],
    ['"queue" of file:0', { users: [], queue: [{ name: 'q' }] }],
    ['queue "amq.gen-1" in vhost "/"', { queues: [{ name: 'amq.gen-1', vhost: '/' }] }],
    ['exchange "x" in vhost "/": it has no type', { exchanges: [{ name: 'x', vhost: '/' }] }],
    [
      'permission of user "app" in vhost "/": it has no configure',
      { permissions: [{ user: 'app', vhost: '/', read: '.*' }] },
    ],
    [
      `topic permission of user "app" on exchange "" in vhost "/": its exchange's name must not be empty`,
      { topic_permissions: [{ user: 'app', vhost: '/', exchange: '', write: '', read: '' }] },
    ],
    [
      'policy "AWS-DEFAULT-POLICY-CLUSTER-MULTI-AZ" in vhost "/": Amazon MQ',
      { policies: [{ name: 'AWS-DEFAULT-POLICY-CLUSTER-MULTI-AZ', vhost: '/', ...cap }] },
    ],
    [
      'operator policy "default_operator_policy_AWS_managed" in vhost "/": Amazon MQ',
      {
        parameters: [
          parameter('operator_policy', 'default_operator_policy_AWS_managed', {
            ...cap,
            'apply-to': 'queues',
          }),
        ],
      },
    ],
    [
      'operator policy "o" in vhost "/": it has no apply-to',
      { parameters: [parameter('operator_policy', 'o', cap)] },
    ],
    ['shovel "s" in vhost "/": it removes itself', shovel({ 'src-delete-after': 0 })],
    ['shovel "s" in vhost "/": it has no dest-uri', shovel({ 'dest-uri': undefined })],
  ])('is named: %s', async (note, file) => {
    const { kinds, notes } = await imported(file);
    expect([kinds, notes]).toEqual([[], containing(note)]);
  });

  it('is not the default vhost once it has a description or protection, nor the tags of a cluster', async () => {
    for (const vhost of [{ description: 'Ours' }, { metadata: { protected_from_deletion: true } }]) {
      const global_parameters = [{ name: 'cluster_tags', value: { az: '1' } }];
      expect(await imported({ vhosts: [{ name: '/', ...vhost }], global_parameters })).toMatchObject({
        kinds: ['Vhost', 'GlobalParameter'],
        notes: [],
      });
    }
  });

  it('is not named where nobody configured it', async () => {
    const { kinds, notes } = await imported({
      vhosts: [
        { name: '/', metadata: { description: 'Default virtual host', default_queue_type: 'classic' } },
      ],
      exchanges: [{ name: 'amq.topic', vhost: '/', type: 'topic' }],
      global_parameters: [
        { name: 'cluster_tags', value: [] },
        { name: 'internal_cluster_id', value: 'rabbitmq-cluster-id-1' },
      ],
    });
    expect([kinds, notes]).toEqual([[], []]);
  });

  it("is not a link with the topology operator's or the web interface's spelling of unset", async () => {
    const files = [
      upstream({ 'reconnect-delay': 0, 'trust-user-id': false }),
      shovel({ 'src-exchange-key': '', 'dest-add-forward-headers': false, 'src-predeclared': false }),
    ];
    expect(await imported(files)).toMatchObject({ kinds: ['Federation', 'Shovel'], notes: [] });
  });
});
