import { describe, expect, it } from 'vitest';
import { HOLDING, setUpQueue } from '../../providers/rabbitmq/kinds/migrating.ts';
import { annotated, edited, manifest, message, named } from '../../providers/rabbitmq/manifests.ts';
import { setUp } from '../../providers/rabbitmq/setup.ts';
import { entryOf, plan } from '../support.ts';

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

/** The queue `q` has three messages. */
async function withMessages(before, queue = {}) {
  const { bed, broker } = setUp();
  await bed.apply(named('Queue', 'q', queue), named('Queue', 'empty'), ...before);
  for (let sent = 0; sent < 3; sent++) broker.api('POST', 'exchanges/%2F/amq.default/publish', message('q'));
  await bed.advance();
  return { bed, broker };
}

async function planChange(before, after, queue) {
  const { bed } = await withMessages(before, queue);
  return (await plan(bed, after, { base: before })).objects;
}

describe.each(['Policy', 'OperatorPolicy'])('a %s for a queue with three messages', (kind) => {
  const policy = (definition, more = {}) => named(kind, 'cap', { pattern: '^q$', definition, ...more });

  const other = (name, priority, definition) =>
    annotated(named(kind, name, { pattern: 'q', priority, definition }), 'deletion-policy', 'delete');

  const planPolicy = async (after, ...before) =>
    (await planChange(before, [after, ...before.filter(({ spec }) => spec.name !== 'cap')]))[0];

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

  const [roomy, tight] = [{ 'max-length': 9 }, { 'max-length': 2 }];
  const [top, middle, bottom] = [
    other('top', 3, roomy),
    other('middle', 2, roomy),
    other('bottom', 1, tight),
  ];

  it.each([
    ['takes the place of a deleted one', [top, bottom], [bottom], ['top']],
    ['takes the place of two deleted ones', [top, middle, bottom], [bottom], ['middle', 'top']],
    ['is deleted too, but may go last', [top, bottom], [], ['top']],
    ['comes as the one above it goes', [top], [bottom], ['bottom']],
    ['comes as the one above it steps down', [top], [other('top', 0, roomy), bottom], ['bottom', 'top']],
    ['stays below one that stays', [top, middle, bottom], [middle, bottom], []],
    ['comes below one that is retained', [annotated(top, 'deletion-policy', 'retain')], [bottom], []],
  ])('is judged with the whole change, where a tight one %s', async (_, before, after, warned) => {
    const entries = (await planChange(before, after)).filter(({ remarks }) => remarks);
    expect(entries.map(({ name, destructive, remarks }) => [name, destructive, ...remarks])).toEqual(
      warned.map((name) => [name, true, expect.stringMatching(/"q" may lose messages.*max-length of 2/)]),
    );
  });

  it.each([
    ['stays', [bottom], 'blocked', ['bottom', 'top']],
    ['goes too', [], 'delete', []],
  ])('is not deleted under guarded before a tight one below it, which %s', async (_, after, action, left) => {
    const base = [annotated(top, 'deletion-policy', 'guarded'), bottom];
    const { bed, broker } = await withMessages(base);
    expect(entryOf(await plan(bed, after, { base }), `${kind} top`).action).toBe(action);
    await bed.delete(top);
    expect(bed.cluster.get(top).status.conditions).toContainEqual(
      expect.objectContaining({
        reason: 'DeletionHeld',
        message: expect.stringContaining('max-length of 2'),
      }),
    );
    await bed.delete(...[bottom].filter((one) => !after.includes(one)));
    await bed.advance();
    const shelf = kind === 'Policy' ? 'policies' : 'operator-policies';
    expect(
      broker
        .api('GET', `${shelf}/%2F`)
        .body.map(({ name }) => name)
        .sort(),
    ).toEqual(left);
  });
});

it.each([
  ['a first max-age', {}, [], '1D', true],
  ['a shorter one', {}, ['1D'], '23h', true],
  ['a longer one', {}, ['1D'], '25h', undefined],
  ["one below the stream's own", { 'x-max-age': '1Y' }, [], '11M', true],
  ["one above the stream's own", { 'x-max-age': '1h' }, [], '61m', undefined],
])("a Policy is judged by a stream's retention: %s", async (_, given, before, after, destructive) => {
  const aged = (age) =>
    named('Policy', 'age', { pattern: 'q', applyTo: 'streams', definition: { 'max-age': age } });
  const [entry] = await planChange(before.map(aged), [aged(after)], { type: 'stream', arguments: given });
  const warns = entry.remarks?.join().includes(`max-age of ${after}, and there are 3 messages`);
  expect([entry.destructive, warns]).toEqual([destructive, destructive]);
});

it.each([
  ['delete', 'orders', 20, 'none'],
  ['guarded', 'orders', 20, 'none'],
  ['guarded', 'orders', 0, 'delete'],
  ['delete', HOLDING, 20, 'delete'],
  ['guarded', HOLDING, 20, 'blocked'],
])(
  'a Queue removed under %s while %s is emptied of %i messages is planned as %s, and that happens',
  async (policy, source, count, action) => {
    const annotations = { 'hawser.dev/deletion-policy': policy };
    const site = await setUpQueue({}, { count, metadata: { annotations } });
    const quietly = { isPublishing: false };
    await site.migrate();
    await site.untilState(new RegExp(`Making sure that queue "${source}" stays`), quietly);
    const base = [edited(site.queue, MIGRATE)];
    const entry = entryOf(await plan(site.bed, [], { base }), 'Queue orders');
    const losses = [...(count ? [{ what: 'messages', count }] : []), { what: 'bindings', count: 2 }];
    expect(entry).toMatchObject({
      action,
      leftBehind: action === 'none' || undefined,
      destructive: action === 'delete' || undefined,
      destroys: action === 'none' ? undefined : losses,
    });

    await site.bed.delete(site.queue);
    await site.untilState(action === 'blocked' ? /^DeletionHeld: .* holds messages/ : /^Gone/, quietly);
    expect(site.broker.api('GET', 'queues/%2F/orders').status).toBe(action === 'delete' ? 404 : 200);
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

it.each([
  ['the cluster and the files', true, true, 'in-step'],
  ['only the files, as before their first apply', false, true, 'in-step'],
  ['nothing, so that no deletion could be seen', false, false, 'error'],
])('a selector that matches %s', async (_, isLive, isFiled, result) => {
  const { bed } = setUp();
  const queue = (isLabelled) => named('Queue', 'q', {}, { labels: { app: isLabelled ? 'shop' : 'other' } });
  await bed.apply(queue(isLive));
  const made = await plan(bed, [queue(isFiled)], { prune: 'app=shop' });
  expect([made.result, made.notes.join().includes('has the labels app=shop')]).toEqual([result, !isLive]);
});
