import { describe, expect, test } from 'vitest';
import { armada } from '../../../src/providers/armada/index.ts';
import { readSettings } from '../../../src/sdk/settings.ts';
import { annotated, deployment, object, openArmada, WEB, withMetadata } from './support.ts';

const URL = 'https://charts.example.com/web.tgz';
const chart = (data = {}, name = 'site-app') =>
  object('armada.airshipit.org/v1', 'ArmadaChart', name, {
    data: { release: 'app', namespace: 'shop', source: { location: URL }, ...data },
  });
const job = (name, labels) => withMetadata(object('batch/v1', 'Job', name, { spec: {} }), { labels });
const FINALIZER = 'finalizers.armada.airshipit.org';

async function open() {
  const w = await openArmada({ 'armada-v1': true });
  w.helm.charts.set(URL, w.helm.charts.get(WEB));
  return {
    ...w,
    says: (ref = chart()) => w.says(ref).trim(),
    /** As armada-go writes it. */
    async replace(next) {
      w.cluster.patch(next, { data: next.data, metadata: { annotations: null, finalizers: null } });
      await w.bed.advance(4000);
    },
    /** What the operator leaves, or without `status` a person. */
    async leftBy(status, values = {}) {
      const target = { release: 'site-app', namespace: 'shop', command: 'install', labels: {}, values };
      await w.helm.run({ ...target, chart: { source: { location: URL } } });
      w.helm.runs.length = 0;
      w.cluster.apply(withMetadata(chart(), { finalizers: status && [FINALIZER] }));
      if (status) w.cluster.setStatus(chart(), status);
      await w.ready('site-app');
      await w.bed.advance(4000);
    },
  };
}

test('a chart is installed under its own name, upgraded and uninstalled, and stores nothing on the object', async () => {
  const w = await open();
  await w.apply(chart());
  await w.ready('site-app');
  expect(w.status(chart())).toMatchObject({
    helmStatus: 'deployed',
    waitCompleted: true,
    tested: true,
    observedGeneration: 1,
  });
  expect(w.cluster.get(chart()).metadata.annotations).toBeUndefined();

  await w.replace(chart({ values: { image: 'web:2' } }));
  expect([w.says(), w.status(chart()).waitCompleted]).toEqual([
    expect.stringContaining('WaitingForWorkloads'),
    false,
  ]);
  await w.remove(chart());
  expect([w.runs(), w.cluster.find(chart())]).toEqual([
    ['install', 'upgrade', 'uninstall'].map((run) => `${run} site-app`),
    undefined,
  ]);
});

describe("the operator's release", () => {
  const OLD = { helmStatus: 'deployed', observedGeneration: 1, failures: 1 };

  test('is taken over with no run of Helm, and keeps its way of applying', async () => {
    const w = await open();
    await w.leftBy(OLD);
    expect([w.runs(), w.says()]).toEqual([[], 'Deployed: Revision 1 of release site-app is ready']);
    expect(w.cluster.get(chart()).metadata.finalizers).not.toContain(FINALIZER);
    expect(w.cluster.events(chart()).filter(({ reason }) => reason === 'TakenOver')).toHaveLength(1);
    await w.replace(chart({ values: { image: 'web:2' } }));
    expect(w.helm.runs).toMatchObject([{ command: 'upgrade', serverSide: false, takeOwnership: false }]);
  });

  test('is upgraded if its values differ', async () => {
    const w = await open();
    await w.leftBy(OLD, { image: 'web:0' });
    expect(w.runs()).toEqual(['upgrade site-app']);
  });

  test("is told from a person's, which is left alone", async () => {
    const w = await open();
    await w.leftBy(undefined);
    expect(w.says()).toContain('ReleaseNotOwned');
    await w.remove(chart());
    expect(w.runs()).toEqual([]);
  });
});

describe('after armada-go has wiped the annotations', () => {
  test('retain still holds', async () => {
    const w = await open();
    await w.apply(annotated(chart(), 'deletion-policy', 'retain'));
    await w.replace(chart({ values: { image: 'web:2' } }));
    await w.remove(chart());
    expect([w.runs(), w.cluster.find(chart())]).toEqual([
      ['install site-app', 'upgrade site-app'],
      undefined,
    ]);
  });

  test('a Job that failed and was cleaned up still counts, until someone asks to go on', async () => {
    const w = await open();
    const app = chart({ values: { extra: [job('migrate')] } });
    await w.apply(app);
    w.cluster.setStatus(job('migrate'), { conditions: [{ type: 'Failed', status: 'True' }] });
    await w.ready('site-app');
    w.cluster.delete(job('migrate'));
    await w.replace(app);
    await w.bed.advance();
    expect(w.says()).toContain('WorkloadFailed: Job migrate has failed, and is gone');

    w.cluster.create(
      object('v1', 'Event', 'migrate.1', {
        involvedObject: { kind: 'Job', name: 'migrate' },
        reason: 'BackoffLimitExceeded',
        lastTimestamp: new Date(w.bed.clock.now()).toISOString(),
      }),
    );
    await w.apply(annotated(app, 'reconcile-requested-at', 'now'));
    await w.bed.advance();
    expect(w.says()).toContain('Deployed');
  });
});

describe('data.wait', () => {
  test.each([
    [{ resources: [] }, 'Deployed'],
    [{ resources: [{ type: 'pod', labels: { none: 'such' } }] }, 'Deployed'],
    [
      { resources: [{ type: 'job', labels: { app: 'b' } }], labels: { app: 'a' } },
      'Job other has not completed',
    ],
    [{ resources: [{ type: 'job', namespace: 'elsewhere' }] }, 'Deployed'],
    [{ resources: [{ type: 'pod', delay: 60 }] }, 'the delay of data.wait.resources has not passed'],
    [{ resources: [{ type: 'armadachart', labels: { first: 'yes' } }] }, 'ArmadaChart broken is not ready'],
    [{ native: { enabled: false } }, 'Job other has not completed'],
    [
      { resources: [{ type: 'pod', condition: 'x' }] },
      'is ready. data.wait.resources[].condition is not acted on',
    ],
    [{ resources: [{ type: 'service' }] }, 'InvalidSpec: data.wait.resources[0].type must be one of'],
  ])('%j', async (wait, words) => {
    const w = await open();
    const broken = withMetadata(chart({ source: { location: `${URL}.gone` } }, 'broken'), {
      labels: { first: 'yes' },
    });
    await w.apply(job('other', { app: 'a' }), broken, chart({ wait }));
    expect(w.says()).toContain(words);
  });
});

test('an upgrade deletes what pre.delete names, Jobs by default, and never uninstalls', async () => {
  const w = await open();
  const app = (image) =>
    chart({ values: { image }, upgrade: { pre: { cleanup: true, delete: [{ labels: { app: 'a' } }] } } });
  await w.apply(app('web:1'), job('mine', { app: 'a' }), job('other', { app: 'b' }));
  w.helm.hook = () => Promise.reject(new Error('no'));
  await w.replace(app('web:2'));
  expect([w.cluster.find(job('mine')), w.cluster.find(job('other'))]).toEqual([undefined, expect.anything()]);
  expect(new Set(w.runs())).toEqual(new Set(['install site-app', 'upgrade site-app']));
});

test('drift is reported in a condition and an event', async () => {
  const w = await open();
  await w.apply(annotated(chart(), 'drift-policy', 'report'));
  w.cluster.patch(deployment('site-app'), { spec: { replicas: 9 } });
  await w.bed.advance(180_000);
  expect(w.cluster.events(chart()).filter(({ reason }) => reason === 'DriftDetected')).toMatchObject([
    { message: expect.stringContaining('spec.replicas') },
  ]);
});

test('the doctor names what would stall, and what is not acted on', async () => {
  const w = await open();
  w.cluster.apply(chart({ upgrade: { pre: { cleanup: true } } }));
  w.cluster.apply(chart({ upgrade: { pre: { delete: [{ type: 'pod' }] } } }, 'wide'));
  const findings = await w.bed.run(
    armada.predecessor.examine(readSettings(armada.settings, { 'armada-v1': true })),
  );
  expect(findings.map(({ code }) => code)).toEqual(['MissingServiceAccount', 'NotActedOn', 'InvalidChart']);
});
