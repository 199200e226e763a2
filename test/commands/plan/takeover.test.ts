import { describe, expect, it } from 'vitest';
import { planText } from '../../../src/cli/output/plan-text.ts';
import { mergePatch } from '../../../src/sandbox/kubernetes/merge-patch.ts';
import { annotated, edited, manifest, named, secret } from '../../providers/rabbitmq/manifests.ts';
import { CONNECTION, setUp } from '../../providers/rabbitmq/setup.ts';
import { ARMADA, INSTACLUSTR, REDPANDA } from '../sites.ts';
import { actionsIn, entryOf, plan, refuse, titleOf } from '../support.ts';
import { serving } from './serving.ts';

const policy = (name, length) =>
  manifest('Policy', name, { name: 'z', pattern: 'a', definition: { 'max-length': length } });
const queue = (name, spec = {}) => manifest('Queue', name, { name: 'q', durable: true, ...spec });
const exampleOf = (site, kind) => site.manifests.find((one) => one.kind === kind);
const twinOf = (one, spec = {}) => mergePatch(one, { metadata: { name: 'twin' }, spec });

describe('of two new objects for one thing', () => {
  const login = (name) => [
    secret(name, { username: 'app', password: `password of ${name}` }),
    manifest('User', name, { importCredentialsSecret: { name } }),
  ];
  const grant = (name, read) =>
    manifest('Permission', name, { vhost: '/', user: 'guest2', permissions: { read } });

  it.each([
    ['Policy', [policy('b', 2), policy('a', 1)]],
    ['Queue', [queue('a', { type: 'quorum' }), queue('b', { type: 'classic' })]],
    ['User', [...login('a'), ...login('b')]],
    ['Permission', [grant('a', 'x'), grant('b', 'y')]],
  ])('the second %s is blocked and names the first, and serve stalls it too', async (kind, files) => {
    const { bed, broker } = await serving();
    broker.api('PUT', 'users/guest2', { tags: '', password: 'unused' });
    const made = await plan(bed, files);
    expect(actionsIn(made)).toEqual({ [`${kind} a`]: 'create', [`${kind} b`]: 'blocked' });
    expect(entryOf(made, `${kind} b`)).toMatchObject({
      steps: [],
      reason: 'NamedTwice',
      message: expect.stringContaining(`${kind} default/a names the same external resource`),
      sameThingAs: [{ namespace: 'default', name: 'a' }],
    });

    await bed.apply(...files.toSorted((x, y) => x.metadata.name.localeCompare(y.metadata.name)));
    await bed.advance();
    expect(actionsIn(await plan(bed))).toEqual({ [`${kind} b`]: 'blocked' });
  });

  it('also in a vhost that the plan creates, and with no cluster', async () => {
    const files = [
      CONNECTION,
      named('Vhost', 'v'),
      ...[policy('a', 1), policy('b', 2)].map((one) => edited(one, { vhost: 'v' })),
    ];
    expect(actionsIn(await plan(setUp().bed, files, { hasCluster: false }))).toEqual({
      'Vhost v': 'create',
      'Policy a': 'create',
      'Policy b': 'blocked',
    });
  });

  it('the second is blocked if it matches a thing that the first is about to change', async () => {
    const { bed, broker } = await serving();
    broker.api('PUT', 'policies/%2F/z', { pattern: 'a', definition: { 'max-length': 2 } });
    expect(actionsIn(await plan(bed, [policy('a', 1), policy('b', 2)]))).toEqual({
      'Policy a': 'update',
      'Policy b': 'blocked',
    });
  });

  it('both work if they agree, and the thing is created once', async () => {
    const made = await plan((await serving()).bed, [policy('a', 1), policy('b', 1)]);
    expect(actionsIn(made)).toEqual({ 'Policy a': 'create' });
    expect(planText(made)).toContain(
      '> Policy default/b: in sync\n    Policy default/a names the same external resource\n',
    );
  });

  it('a namesake on another broker is another thing', async () => {
    const { bed } = await serving();
    bed.upstreams['http://far'] = setUp().broker;
    const far = edited(policy('b', 2), { rabbitmqClusterReference: { connectionSecret: { name: 'far' } } });
    const login = secret('far', { uri: 'http://far', username: 'guest', password: 'guest' });
    expect((await plan(bed, [policy('a', 1), far, login])).summary.create).toBe(2);
  });

  const [kafka, topic] = ['Kafka', 'Topic'].map((kind) => exampleOf(INSTACLUSTR, kind));
  const cluster = mergePatch(kafka, { spec: { userRefs: null } });
  const otherTopic = twinOf(topic, { partitions: 9 });
  const config = exampleOf(REDPANDA, 'RedpandaConfig');
  const chart = exampleOf(ARMADA, 'ArmadaChart');

  it.each([
    ['a cluster', INSTACLUSTR, [], [cluster, twinOf(cluster, { name: 'orders' })]],
    ['a topic', INSTACLUSTR, [cluster], [topic, otherTopic]],
    ['a topic of a cluster to come', INSTACLUSTR, [], [cluster, topic, otherTopic]],
    [
      'a property',
      REDPANDA,
      [],
      [...REDPANDA.manifests, twinOf(config, { properties: { log_retention_ms: 7e9 } })],
    ],
    ['a release', ARMADA, [], [chart, twinOf(chart)]],
  ])('the second is blocked for %s', async (_, site, applied, files) => {
    const { bed, serve } = await site.start();
    await bed.apply(...applied);
    await serve();
    const made = await plan(bed, files);
    expect(made.objects.filter(({ action }) => action === 'blocked')).toMatchObject([
      { name: 'twin', reason: 'NamedTwice', steps: [], sameThingAs: [{ namespace: 'default' }] },
    ]);
  });
});

describe('a new object whose thing exists', () => {
  it('is in sync, and says that it takes the thing over until it has been applied', async () => {
    const { bed, broker } = await serving();
    broker.api('PUT', 'queues/%2F/q', { durable: true });
    const made = await plan(bed, [queue('payments')]);
    expect(made).toMatchObject({ result: 'in-step', objects: [{ takesOver: 'queue "q" in vhost "/"' }] });
    expect(planText(made)).toMatchInlineSnapshot(`
      "> Queue default/payments: in sync
          take over the queue "q" in vhost "/", which exists already

      Plan: 1 in sync.
      "
    `);
    await bed.apply(queue('payments'));
    expect(planText(await plan(bed, [queue('payments')]))).toBe('Plan: 1 in sync.\n');
  });

  it('gets one line for all where no cluster says which objects are new', async () => {
    const { bed } = await serving(queue('a'), policy('b', 1));
    const made = await plan(bed, [CONNECTION, queue('a'), policy('b', 1)], { hasCluster: false });
    expect(made).toMatchObject({ result: 'in-step', clusterRead: false });
    expect(planText(made)).toMatch(/^No cluster was read.*queue "q".*policy "z".*\n\nPlan: 2 in sync.\n$/);
  });

  it.each([
    ['renamed', queue('new')],
    ['moved', mergePatch(queue('old'), { metadata: { namespace: 'other' } })],
  ])('names the live object that it is %s from', async (_, successor) => {
    const { bed } = await serving(queue('old'), mergePatch(CONNECTION, { metadata: { namespace: 'other' } }));
    const made = await plan(bed, [successor]);
    expect(made.objects).toMatchObject([{ sameThingAs: [{ namespace: 'default', name: 'old' }] }]);
    expect(planText(made)).toContain('Queue default/old names the same external resource');
  });

  it('says so if it may not look for such an object', async () => {
    const { bed } = await serving(queue('old'));
    refuse(bed, /v1beta1\/queues/);
    expect(await plan(bed, [queue('new')])).toMatchObject({
      result: 'in-step',
      notes: [expect.stringMatching(/^Could not look for other queues.*403/)],
    });
  });

  it('says so for a release that it adopts, and names the chart that has it now', async () => {
    const { bed, serve } = await ARMADA.start();
    const chart = exampleOf(ARMADA, 'ArmadaChart');
    await bed.apply(chart);
    await serve();
    const made = await plan(bed, [annotated(twinOf(chart), 'adopt', 'alone')]);
    expect(made.objects).toMatchObject([
      { takesOver: 'release "alone" in namespace "default"', sameThingAs: [{ name: 'alone' }] },
    ]);
  });

  it('names the live object for a topic too', async () => {
    const { bed, serve } = INSTACLUSTR.start();
    await bed.apply(...INSTACLUSTR.manifests);
    await serve();
    expect((await plan(bed, [twinOf(exampleOf(INSTACLUSTR, 'Topic'))])).objects).toMatchObject([
      { takesOver: expect.stringContaining('topic "payments"'), sameThingAs: [{ name: 'payments' }] },
    ]);
  });
});

describe('a weaker deletion policy', () => {
  const ANNOTATION = 'hawser.dev/deletion-policy';
  const under = (value, one = queue('q')) => annotated(one, 'deletion-policy', value);
  const byKubectl = (one) =>
    mergePatch(one, {
      metadata: { annotations: { 'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(one) } },
    });
  const owned = { 'f:metadata': { 'f:annotations': { [`f:${ANNOTATION}`]: {} } } };
  const managed = (...managedFields) => mergePatch(under('retain'), { metadata: { managedFields } });
  const applier = (manager, operation, fields) => ({
    manager,
    operation,
    fieldsV1: { 'f:spec': {}, ...fields },
  });

  it.each([
    ['kubectl apply', byKubectl(under('retain')), queue('q'), 'retain -> guarded'],
    ['a server-side apply', managed(applier('flux', 'Apply', owned)), queue('q'), 'retain -> guarded'],
    ['Helm', managed(applier('helm', 'Update', owned)), queue('q'), 'retain -> guarded'],
    [
      'the spec',
      queue('q', { deletionPolicy: 'retain' }),
      queue('q'),
      'spec.deletionPolicy: retain -> guarded',
    ],
    ['an annotation', queue('q'), under('delete'), `["${ANNOTATION}"]: guarded -> delete`],
  ])('is an update when it comes from %s', async (_, live, file, change) => {
    const made = await plan((await serving(live)).bed, [file]);
    expect([made.result, actionsIn(made)]).toEqual(['differences', { 'Queue q': 'update' }]);
    expect(planText(made)).toContain(change);
  });

  it.each([
    ['a safer one', queue('q'), under('retain')],
    [
      'one that kubectl annotate set, and that stays',
      managed(applier('flux', 'Apply'), {
        manager: 'kubectl-annotate',
        operation: 'Update',
        fieldsV1: owned,
      }),
      queue('q'),
    ],
  ])('is not %s', async (_, live, file) => {
    expect((await plan((await serving(live)).bed, [file])).result).toBe('in-step');
  });

  it.each([
    [INSTACLUSTR, 'Kafka'],
    [ARMADA, 'ArmadaChart'],
  ])('is shown for every provider that deletes (%#)', async (site, kind) => {
    const { bed, serve } = await site.start();
    const subject = exampleOf(site, kind);
    await bed.apply(
      ...site.manifests.map((one) => (one === subject ? byKubectl(under('retain', one)) : one)),
    );
    await serve();
    expect(actionsIn(await plan(bed, site.manifests))).toEqual({ [titleOf(subject)]: 'update' });
  });
});
