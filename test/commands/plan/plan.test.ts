import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { planText } from '../../../src/cli/output/plan-text.ts';
import { progress } from '../../../src/cli/output/progress.ts';
import { mergePatch } from '../../../src/sandbox/kubernetes/merge-patch.ts';
import { annotated, edited, named, secret } from '../../providers/rabbitmq/manifests.ts';
import { ADDRESS, CONNECTION, setUp } from '../../providers/rabbitmq/setup.ts';
import { annotationBaseline, clusterManifest, CONFIGURED } from '../../providers/redpanda/fixtures.ts';
import { ARMADA, examples, INSTACLUSTR, RABBITMQ, REDPANDA, SITES } from '../sites.ts';
import { actionsIn, entryOf, plan, refuse, titleOf } from '../support.ts';
import { serving } from './serving.ts';

const policy = (length, name = 'cap') =>
  named('Policy', name, { pattern: '.*', definition: { 'max-length': length } });

describe.each(SITES)('%s', (_, site) => {
  it('has differences before it is applied, and none after, from the files and from the cluster', async () => {
    const { bed, serve } = await site.start();
    expect(await plan(bed, site.manifests)).toMatchObject({ result: 'differences', summary: { blocked: 0 } });
    await bed.apply(...site.manifests);
    await serve();
    for (const result of [
      await plan(bed, site.manifests),
      await plan(bed),
      await plan(bed, bed.cluster.list()),
    ]) {
      expect([result.result, actionsIn(result)]).toEqual(['in-step', {}]);
    }
  });
});

describe('a set is planned as a whole', () => {
  it('with a vhost, what goes into it, a generated user, its permissions and the parts of a SuperStream', async () => {
    const toStream = named('Binding', 'feed', {
      name: undefined,
      vhost: 'shop',
      source: 'events',
      destination: 'invoices',
      destinationType: 'exchange',
    });
    const files = [...RABBITMQ.manifests, toStream];
    const result = await plan(RABBITMQ.start().bed, files, { hasCluster: false });
    expect(result.summary.create).toBe(
      files.filter(({ kind }) => !['Secret', 'RabbitmqAudit'].includes(kind)).length + 5,
    );
    expect(entryOf(result, 'Permission checkout').steps).toEqual([
      'create permission of user "(generated for User default/checkout)" in vhost "shop"',
    ]);
    expect(entryOf(result, 'Queue invoices-partition-1').origin).toBe(
      entryOf(result, 'SuperStream invoices').origin,
    );
    expect((await plan(RABBITMQ.start().bed, files.toReversed())).objects.map(titleOf)).toEqual(
      result.objects.map(titleOf),
    );
  });

  it('so what waits for something that nothing creates is blocked, all along the chain', async () => {
    const files = RABBITMQ.manifests.filter(({ kind }) =>
      ['Secret', 'Queue', 'Exchange', 'Binding'].includes(kind),
    );
    const result = await plan(RABBITMQ.start().bed, files);
    expect(actionsIn(result)).toEqual({
      'Queue orders': 'blocked',
      'Exchange events': 'blocked',
      'Binding orders': 'blocked',
    });
    expect(entryOf(result, 'Queue orders')).toMatchObject({
      steps: [],
      message: 'Waiting for vhost "shop", which this plan does not create',
    });
  });

  it('with a cluster, and the backup that waits for it', async () => {
    const result = await plan(
      INSTACLUSTR.start().bed,
      examples('instaclustr', 'opensearch', 'clusterbackup'),
    );
    expect([result.result, actionsIn(result)]).toEqual([
      'differences',
      { 'OpenSearch catalogue': 'create', 'ClusterBackup before-reindex': 'create' },
    ]);
  });
});

describe('where it cannot tell, it says unknown', () => {
  it('for an upstream that does not answer, and goes on with the others', async () => {
    const { bed } = await serving();
    const away = edited(named('Queue', 'away'), {
      rabbitmqClusterReference: { connectionSecret: { name: 'away' } },
    });
    const login = secret('away', { uri: 'http://away', username: 'guest', password: 'guest' });
    const result = await plan(bed, [away, login, named('Queue', 'here')]);
    expect([result.result, actionsIn(result)]).toEqual([
      'error',
      { 'Queue away': 'unknown', 'Queue here': 'create' },
    ]);
    expect(entryOf(result, 'Queue away').message).toBe('http://away refused the connection');
  });

  it('for a Secret that is nowhere, which is an error whatever else is created', async () => {
    const lost = edited(named('Queue', 'lost'), {
      rabbitmqClusterReference: { connectionSecret: { name: 'typo' } },
    });
    const result = await plan((await serving()).bed, [lost, named('Queue', 'here')]);
    expect([result.result, actionsIn(result)]).toEqual([
      'error',
      { 'Queue here': 'create', 'Queue lost': 'unknown' },
    ]);
  });

  it('for a Secret that it may not read', async () => {
    const { bed } = await serving(named('Queue', 'q'));
    refuse(bed, /secrets/);
    expect((await plan(bed)).objects).toMatchObject([
      { action: 'unknown', message: expect.stringContaining('403') },
    ]);
  });
});

describe('files are laid over the live objects', () => {
  it('which lend them their id, without which the same cluster would have to be adopted', async () => {
    const { bed, serve } = INSTACLUSTR.start();
    const kafka = INSTACLUSTR.manifests.find(({ kind }) => kind === 'Kafka');
    await bed.apply(kafka);
    await serve();
    const larger = mergePatch(kafka, INSTACLUSTR.edits['Kafka orders']);
    expect((await plan(bed, [larger])).objects).toMatchObject([
      {
        action: 'update',
        changes: [{ path: 'spec.dataCentres[0].nodesNumber', observed: '3', desired: '6', cause: 'edit' }],
      },
    ]);
    expect((await plan(bed, [larger], { hasCluster: false })).objects).toMatchObject([
      { steps: [], message: expect.stringContaining('adopt') },
    ]);
  });

  it('and their memory, which tells an edit from drift', async () => {
    const reporting = (spec) => annotated(edited(policy(5), spec), 'drift-policy', 'report');
    const { bed, broker } = await serving(reporting({}));
    broker.api('PUT', 'policies/%2F/cap', { pattern: '.*', definition: { 'max-length': 9 } });
    expect(entryOf(await plan(bed, [reporting({ priority: 1 })]), 'Policy cap').changes).toEqual([
      { path: 'spec.definition.max-length', desired: '5', observed: '9', cause: 'drift', applied: false },
      { path: 'spec.priority', desired: '1', observed: '0', cause: 'edit', applied: true },
    ]);
  });

  it.each([
    [{ name: 'other' }, 'name cannot be changed'],
    [{ durable: false }, 'durable cannot be changed'],
    [{ arguments: { 'x-max-length': 1 } }, 'arguments cannot be changed'],
  ])('so the edit %j, which the API server would refuse, is blocked', async (spec, why) => {
    const queue = named('Queue', 'q', { durable: true });
    const { bed } = await serving(queue);
    expect((await plan(bed, [edited(queue, spec)])).objects).toMatchObject([
      { action: 'blocked', steps: [], reason: 'EditRefused', message: expect.stringContaining(why) },
    ]);
    expect((await plan(bed, [edited(queue, { vhost: '/', autoDelete: false })])).result).toBe('in-step');
  });

  it('unless the cluster cannot be read, which it says', async () => {
    const { bed } = await serving();
    refuse(bed, /\/apis?\/(v1|rabbitmq)/);
    expect(await plan(bed, [CONNECTION, named('Queue', 'q')])).toMatchObject({
      summary: { create: 1 },
      notes: [expect.stringMatching(/^Planned from the files alone.*403/)],
    });
    await expect(plan(bed)).rejects.toThrow('403');
  });

  it('and an exported status is not taken for a sign that the resource was ever there', async () => {
    const queue = annotated(named('Queue', 'q'), 'drift-policy', 'report');
    const { status } = (await serving(queue)).bed.cluster.get(queue);
    expect(actionsIn(await plan((await serving()).bed, [{ ...queue, status }]))).toEqual({
      'Queue q': 'create',
    });
  });
});

it('asks once for what many objects share', async () => {
  const { bed } = await serving();
  const paths = [];
  bed.intercept = (request, deliver) => (paths.push(request.path), deliver());
  const queues = Array.from({ length: 50 }, (_, at) => named('Queue', `q-${at}`, { vhost: 'new' }));
  expect((await plan(bed, [named('Vhost', 'new'), ...queues])).summary.create).toBe(51);
  expect(paths.filter((path) => !path.startsWith('/api/queues/')).length).toBeLessThan(10);
  expect(new Set(paths).size).toBe(paths.length);
});

it("shows the drift of an operator's Redpanda Cluster, and skips one that the operator is busy with", async () => {
  const { bed, cluster } = REDPANDA.start();
  bed.upstreams['http://redpanda-0.redpanda.default.svc.cluster.local.:9644'] = cluster.node(0);
  const [settled, busy] = ['redpanda', 'busy'].map((name) => clusterManifest('default', name));
  bed.cluster.apply(annotationBaseline(settled, { log_segment_size: 2 ** 28 }));
  bed.cluster.apply({ ...settled, status: { conditions: [CONFIGURED] } });
  bed.cluster.apply({ ...busy, status: { conditions: [{ ...CONFIGURED, status: 'False' }] } });
  const result = await plan(bed);
  expect(actionsIn(result)).toEqual({ 'Cluster busy': 'skipped', 'Cluster redpanda': 'update' });
  expect(entryOf(result, 'Cluster redpanda').changes).toMatchObject([
    { desired: '268435456', cause: 'drift' },
  ]);
});

it.each([
  [true, 100, []],
  [true, 600, ['Checked 1 of 3 objects\r', 'Checked 2 of 3 objects\r', '\x1b[K']],
  [false, 3000, ['Checked 2 of 3 objects\n']],
])('shows progress on a long run alone (terminal: %s, %i ms an object)', (isTTY, step, expected) => {
  const written = [];
  let time = 0;
  const report = progress({ isTTY, write: (text) => written.push(text) }, () => time);
  for (const done of [1, 2, 3]) {
    time += step;
    report(done, 3);
  }
  expect(written).toEqual(expected);
});

describe('the text', () => {
  it('shows each sort of entry, and sums them up', async () => {
    const [left, gone, held] = [
      annotated(policy(5, 'left'), 'drift-policy', 'report'),
      named('Exchange', 'gone'),
      named('Queue', 'held', { durable: true }),
    ];
    const paused = annotated(named('Queue', 'paused'), 'paused', 'true');
    const { bed, broker } = await serving(policy(5), left, gone, paused, named('Queue', 'fine'));
    for (const name of ['cap', 'left'])
      broker.api('PUT', `policies/%2F/${name}`, { pattern: '.*', definition: { 'max-length': 9 } });
    broker.api('PUT', 'queues/%2F/held', { durable: false });
    for (const manifest of [held, named('Queue', 'new')]) bed.cluster.apply(manifest);
    bed.cluster.delete(gone);
    expect(planText(await plan(bed))).toMatchInlineSnapshot(`
      "! Queue default/held: blocked
            spec.durable: false -> true  (drift, left as it is)
          Cannot change spec.durable: a queue keeps what it was declared with, and deleting it would lose its messages. Use a Policy for what has to change, or move the messages to a new queue

      + Queue default/new: create
          create queue "new" in vhost "/"
            spec.autoDelete: false

      = Queue default/paused: skipped
          It is paused

      - Exchange default/gone: delete
          delete exchange "gone" in vhost "/"

      ~ Policy default/cap: update
          update policy "cap" in vhost "/"
            spec.definition.max-length: 9 -> 5  (drift)

      ! Policy default/left: drift
            spec.definition.max-length: 9 -> 5  (drift, left as it is)

      Plan: 1 to create, 1 to update, 1 to delete, 1 drifted and left, 1 blocked, 1 skipped, 1 in sync.
      "
    `);
  });

  it('has colour only where Node finds that the output takes it', async () => {
    const result = await plan((await serving()).bed, [named('Queue', 'q')]);
    expect(planText(result)).not.toContain('\x1b');
    vi.stubEnv('FORCE_COLOR', '1');
    onTestFinished(() => vi.unstubAllEnvs());
    expect(planText(result)).toContain('\x1b[32m+ Queue default/q: create\x1b[39m');
  });

  it("keeps a tenant's words from steering the terminal", async () => {
    const name = 'a\x1b[2J\u202eb';
    const text = planText(await plan((await serving()).bed, [edited(policy(1), { name, pattern: name })]));
    expect(text).toContain('\\u202eb');
    expect(text.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]/u);
  });
});

describe('no secret is shown', () => {
  it.each([
    [RABBITMQ, 'Secret clerk-login', 'credentials.password: (secret) differs'],
    [INSTACLUSTR, 'Secret checkout-login', 'set the password of user'],
    [REDPANDA, 'Secret bucket', 'cloud_storage_secret_key: (secret) differs'],
  ])('when it changes (%#)', async (site, title, change) => {
    const { bed, serve } = site.start();
    await bed.apply(...site.manifests);
    await serve();
    const files = site.manifests.map((one) =>
      titleOf(one) === title ? mergePatch(one, site.edits[title]) : one,
    );
    const result = await plan(bed, files);
    const shown = planText(result) + JSON.stringify(result);
    expect(shown).toContain(change);
    expect(
      site.secrets.flatMap((value) => [value, btoa(value)]).filter((one) => shown.includes(one)),
    ).toEqual([]);
  });

  it('when an upstream quotes it', async () => {
    const { bed } = setUp();
    const body = JSON.stringify({ error: 'bad_request', reason: 'not with quoted-password' });
    bed.upstreams[ADDRESS] = { handle: () => ({ status: 400, body }) };
    const login = mergePatch(CONNECTION, { stringData: { password: 'quoted-password' } });
    expect((await plan(bed, [login, named('Queue', 'q')])).objects[0].message).toMatch(
      /not with \[redacted\]$/,
    );
  });

  it("when it is among a chart's values", async () => {
    const { bed, serve } = await ARMADA.start();
    const chart = (password) =>
      mergePatch(ARMADA.manifests[0], { spec: { values: { config: { password } } } });
    await bed.apply(chart('first-password'));
    await serve();
    const result = await plan(bed, [chart('second-password')]);
    expect([result.summary.update, JSON.stringify(result)]).toEqual([
      1,
      expect.not.stringMatching(/(first|second)-password/),
    ]);
  });
});
