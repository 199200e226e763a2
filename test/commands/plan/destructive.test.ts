import { describe, expect, it } from 'vitest';
import { setUpQueue } from '../../providers/rabbitmq/kinds/migrating.ts';
import { annotated, edited, manifest, message, named } from '../../providers/rabbitmq/manifests.ts';
import { setUp } from '../../providers/rabbitmq/setup.ts';
import { plan, titleOf } from '../support.ts';

const entryOf = ({ objects }, title) => objects.find((entry) => titleOf(entry) === title);
const MIGRATE = { type: 'quorum', updateStrategy: 'Migrate' };

async function planEdit(before, after) {
  const { bed } = setUp();
  await bed.apply(before);
  return (await plan(bed, [after])).objects[0];
}

describe('an edit is destructive', () => {
  it('if it migrates a queue', async () => {
    const { bed, queue } = await setUpQueue();
    await bed.advance(6000);
    const { objects } = await plan(bed, [edited(queue, MIGRATE)]);
    expect(objects).toMatchObject([{ action: 'update', destructive: true }]);
    expect(objects[0].steps.join()).toContain('published to it by name');
  });

  it.each([
    [true, false, true],
    [false, true, undefined],
  ])("if it lifts a vhost's protection: from %s to %s", async (before, after, destructive) => {
    const vhost = (deletionProtection) => named('Vhost', 'v', { deletionProtection });
    expect(await planEdit(vhost(before), vhost(after))).toMatchObject({ action: 'update', destructive });
  });

  it.each(['deleteIfEmpty', 'deleteIfUnused'])("if it drops a queue's %s", async (flag) => {
    const [plain, guarded] = [named('Queue', 'q'), named('Queue', 'q', { [flag]: true })];
    expect(await planEdit(guarded, plain)).toMatchObject({
      action: 'update',
      destructive: true,
      changes: [{ path: `spec.${flag}`, observed: 'true', desired: 'false' }],
    });
    expect(await planEdit(plain, guarded)).toMatchObject({ action: 'none', destructive: undefined });
  });
});

describe.each(['Policy', 'OperatorPolicy'])('a %s for a queue with three messages', (kind) => {
  const policy = (definition, more = {}) => named(kind, 'cap', { pattern: '^q$', definition, ...more });

  async function planPolicy(after, ...before) {
    const { bed, broker } = setUp();
    await bed.apply(named('Queue', 'q'), named('Queue', 'empty'), ...before);
    for (let sent = 0; sent < 3; sent++)
      broker.api('POST', 'exchanges/%2F/amq.default/publish', message('q'));
    await bed.advance();
    return (await plan(bed, [after])).objects[0];
  }

  it.each([
    ['max-length of 2', policy({ 'max-length': 2 }), [policy({ 'max-length': 9 })]],
    ['message-ttl of 1', policy({ 'message-ttl': 1 }), []],
    ['expires of 5', policy({ expires: 5 }), [policy({ expires: 5 }, { pattern: '^other$' })]],
  ])('is destructive if it brings a %s', async (limit, after, before) => {
    const { destructive, remarks } = await planPolicy(after, ...before);
    expect([destructive, ...remarks]).toEqual([
      true,
      `The queue "q" may lose messages: the new settings have a ${limit}, and there are 3 messages to keep`,
    ]);
  });

  it.each([
    ['they fit', policy({ 'max-length': 3 }), []],
    ['they live longer', policy({ 'message-ttl': 9e8 }), [policy({ 'message-ttl': 8e8 })]],
    ['it is for another queue', policy({ 'message-ttl': 1 }, { pattern: '^empty$' }), []],
    [
      'another policy wins',
      policy({ 'message-ttl': 1 }),
      [named(kind, 'first', { pattern: 'q', priority: 1, definition: { 'max-length': 9 } })],
    ],
  ])('is harmless if %s', async (_, after, before) => {
    const { destructive, remarks } = await planPolicy(after, ...before);
    expect([destructive, remarks]).toEqual([undefined, undefined]);
  });
});

it.each([
  ['delete', 'delete', true],
  ['guarded', 'blocked', undefined],
])(
  'a Queue removed in mid-migration under %s has its messages counted',
  async (policy, action, destructive) => {
    const site = await setUpQueue(
      {},
      { metadata: { annotations: { 'hawser.dev/deletion-policy': policy } } },
    );
    await site.migrate();
    await site.untilState(/Making sure that queue "orders" stays/, { isPublishing: false });
    const base = [annotated(edited(site.queue, MIGRATE), 'deletion-policy', policy)];
    expect(entryOf(await plan(site.bed, [], { base }), 'Queue orders')).toMatchObject({
      action,
      destructive,
      destroys: [
        { what: 'messages', count: 20 },
        { what: 'bindings', count: 2 },
      ],
    });
  },
);

it('a refused edit is told although the object goes with its owner', async () => {
  const { bed } = setUp();
  const withUser = (name) => [
    manifest('User', name, {}),
    manifest('Permission', 'p', { vhost: '/', userReference: { name }, permissions: { read: '.*' } }),
  ];
  await bed.apply(...withUser('old'));
  await bed.advance();
  expect(entryOf(await plan(bed, withUser('new'), { base: withUser('old') }), 'Permission p')).toMatchObject({
    deletedWith: { name: 'old' },
    remarks: [expect.stringContaining('userReference cannot be changed')],
  });
});

it('a note tells of a selector that finds nothing to compare with', async () => {
  const { bed } = setUp();
  const queue = named('Queue', 'q');
  const labelled = { ...queue, metadata: { ...queue.metadata, labels: { app: 'shop' } } };
  await bed.apply(labelled);
  expect((await plan(bed, [labelled], { prune: 'app=shop' })).notes).toEqual([]);
  expect((await plan(bed, [], { prune: 'app=shpo' })).notes).toEqual([
    'No object in the cluster has the labels app=shpo, so --prune deletes nothing. Is it the right selector and cluster?',
  ]);
});
