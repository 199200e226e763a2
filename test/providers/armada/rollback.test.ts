import { describe, expect, test } from 'vitest';
import {
  annotated,
  chart,
  deployment,
  group,
  member,
  object,
  openArmada,
  secret,
  withMetadata,
} from './support.ts';

const ROLLBACK = { remediation: { rollback: true }, wait: { timeout: 30 } };
const app = (version, spec = ROLLBACK, values = {}) =>
  chart('app', { values: { image: `web:${version}`, ...values }, ...spec });
const testPod = object('v1', 'Pod', 'probe');
testPod.metadata.annotations = { 'helm.sh/hook': 'test' };

const claim = (name, storage = '1Gi') =>
  object('v1', 'PersistentVolumeClaim', name, { spec: { resources: { requests: { storage } } } });
const custom = (name) => object('example.com/v1', 'Database', name);
const holding = (version, ...extra) =>
  app(version, { ...ROLLBACK, wait: { timeout: 30, native: { skip_kinds: [claim().kind] } } }, { extra });

async function open(...objects) {
  const w = await openArmada();
  w.cluster.install({ apiVersion: 'v1', kind: 'PersistentVolumeClaim', plural: 'persistentvolumeclaims' });
  w.cluster.install({ apiVersion: 'example.com/v1', kind: 'Database', plural: 'databases' });
  await w.apply(...objects);
  await w.ready('app');
  w.helm.runs.length = 0;
  return {
    ...w,
    image: () => w.cluster.get(deployment('app')).spec.template.spec.containers[0].image,
    failing(...commands) {
      w.helm.hook = ({ command }) =>
        commands.includes(command) ? Promise.reject(new Error('a hook failed')) : undefined;
    },
  };
}

test('a run is tried as often as max_tries says, and again on request', async () => {
  const spec = { remediation: { max_tries: 3 } };
  const w = await open(app(1, spec));
  w.failing('upgrade');
  await w.apply(app(2, spec));
  await w.bed.advance(900_000);
  expect([w.runs().length, w.says(app())]).toEqual([
    3,
    expect.stringMatching(/^failed UpdateError: .*a hook failed. It was tried 3 times/),
  ]);
  w.failing();
  await w.apply(annotated(app(2, spec), 'reconcile-requested-at', 'now'));
  expect(w.image()).toBe('web:2');
});

describe('a rollback', () => {
  test('follows a failed upgrade, halts the rollout, and holds when the files are applied again', async () => {
    const site = (version) => [
      member('app', app(version).spec),
      member('next', { values: { image: `web:${version}` } }),
      group('all', ['app', 'next']),
    ];
    const w = await open(...site(1));
    await w.ready('next');
    w.helm.runs.length = 0;
    w.failing('upgrade');
    for (let times = 0; times < 2; times++) {
      await w.apply(...site(2));
      await w.bed.advance(600_000);
    }
    expect(w.runs()).toEqual(['upgrade app', 'rollback app']);
    expect(w.says(app())).toMatch(
      /^failed RolledBack: Revision 2 failed and was rolled back to 1; .* Helm says: a hook failed$/,
    );
    expect([w.says(group('all')), w.status(app()).drift]).toEqual([
      expect.stringContaining('MemberBroken'),
      undefined,
    ]);

    w.failing();
    await w.apply(...site(3));
    await w.ready('app');
    await w.bed.advance(5000);
    expect(w.runs().slice(2)).toEqual(['upgrade app', 'upgrade next']);
  });

  test('follows a timeout, to the last revision that was ready, whatever the history limit', async () => {
    const spec = { ...ROLLBACK, revisionHistoryLimit: 1 };
    const w = await open(app(1, spec));
    await w.apply(app(2, spec));
    await w.apply(app(3, spec));
    await w.bed.advance(60_000);
    expect([w.image(), w.says(app())]).toEqual([
      'web:1',
      expect.stringMatching(/Revision 3 .* back to 1.* After 30 s/),
    ]);
  });

  test("takes back the failed revision's own change at an ignored path", async () => {
    const ignoring = (version) => annotated(app(version), 'ignore-drift', 'Deployment/*');
    const w = await open(ignoring(1));
    w.cluster.patch(deployment('app'), { spec: { replicas: 9 } });
    await w.apply(ignoring(2));
    await w.bed.advance(60_000);
    expect([w.image(), w.cluster.get(deployment('app')).spec.replicas]).toEqual(['web:1', 9]);
  });

  test('follows a failed test', async () => {
    const tested = (version) => app(version, { ...ROLLBACK, test: { enabled: true } }, { extra: [testPod] });
    const w = await open(tested(1));
    await w.bed.advance();
    w.helm.runs.length = 0;
    w.failing('test');
    await w.apply(tested(2));
    await w.ready('app');
    await w.bed.advance();
    expect([w.runs(), w.image()]).toEqual([['upgrade app', 'test app', 'rollback app'], 'web:1']);
  });

  test('is repeated until it succeeds, and leaves a release whose drift is corrected', async () => {
    const w = await open(app(1));
    w.failing('upgrade', 'rollback');
    await w.apply(app(2));
    expect(w.says(app())).toContain('failed RollbackFailed');
    w.failing();
    await w.bed.advance();
    w.cluster.patch(deployment('app'), { spec: { replicas: 9 } });
    await w.bed.advance(120_000);
    expect(w.runs().filter((run) => run !== 'rollback app')).toEqual(['upgrade app']);
    expect([w.cluster.get(deployment('app')).spec.replicas, w.says(app())]).toEqual([
      1,
      expect.stringContaining('RolledBack'),
    ]);
  });

  test('finds the claim that the upgrade dropped, and leaves the one that it added', async () => {
    const w = await open(holding(1, claim('old')));
    const { uid } = w.cluster.get(claim('old')).metadata;
    await w.apply(holding(2, claim('new')));
    await w.bed.advance(60_000);
    expect([w.says(app()), w.cluster.get(claim('old')).metadata.uid, w.cluster.find(claim('new'))]).toEqual([
      expect.stringContaining('RolledBack'),
      uid,
      expect.anything(),
    ]);
    expect(JSON.stringify(w.cluster.events(app()).filter(({ reason }) => reason === 'Retained'))).toMatch(
      /PersistentVolumeClaim old.*PersistentVolumeClaim new/,
    );
  });

  test('leaves the Secrets that the upgrade added, and the custom resources that a controller serves', async () => {
    const added = [
      secret('login', { password: 'generated' }),
      custom('served'),
      custom('guarded'),
      custom('inert'),
    ];
    const w = await open(holding(1));
    await w.apply(holding(2, ...added));
    w.cluster.setStatus(custom('served'), { phase: 'Running' });
    w.cluster.patch(custom('guarded'), { metadata: { finalizers: ['example.com/drop-tables'] } });
    await w.bed.advance(60_000);
    const left = added
      .flatMap((one) => w.cluster.find(one)?.metadata ?? [])
      .filter((one) => !one.deletionTimestamp);
    expect([w.image(), left.map(({ name }) => name)]).toEqual(['web:1', ['login', 'served', 'guarded']]);
  });

  test('finds the custom resource and the filled-in Secret that the upgrade dropped', async () => {
    const dropped = [custom('served'), secret('filled', { key: '' }), secret('rendered', { key: 'chart' })];
    const w = await open(holding(1, ...dropped));
    w.cluster.setStatus(custom('served'), { phase: 'Running' });
    w.cluster.patch(secret('filled'), { data: { key: btoa('made') } });
    await w.apply(holding(2));
    expect(dropped.map((one) => w.cluster.find(one) !== undefined)).toEqual([true, true, false]);
    await w.bed.advance(60_000);
    expect([w.image(), ...dropped.map((one) => w.cluster.get(one))]).toMatchObject([
      'web:1',
      { status: { phase: 'Running' } },
      { data: { key: btoa('made') } },
      { data: { key: btoa('chart') } },
    ]);
  });

  test('marks no claim that both revisions have, and does not shrink it', async () => {
    const w = await open(holding(1, claim('data')));
    await w.apply(holding(2, claim('data', '2Gi')));
    await w.bed.advance(60_000);
    expect([w.image(), w.cluster.get(claim('data')).spec, w.status(app()).drift]).toEqual([
      'web:1',
      claim('data', '2Gi').spec,
      undefined,
    ]);
    await w.remove(app());
    expect(w.cluster.find(claim('data'))).toBeUndefined();
  });

  test("takes back an object that the upgrade left by the chart's policy", async () => {
    const annotations = { 'helm.sh/resource-policy': 'keep' };
    const w = await open(holding(1, withMetadata(object('v1', 'ConfigMap', 'kept'), { annotations })));
    await w.apply(holding(2));
    await w.bed.advance(60_000);
    expect(w.runs()).toEqual(['upgrade app', 'rollback app']);
  });

  test("that keeps failing does not fill the history, and in the end removes the upgrade's objects", async () => {
    const added = object('v1', 'ConfigMap', 'added');
    const w = await open(holding(1));
    w.failing('rollback');
    await w.apply(holding(2, added, claim('new')));
    await w.bed.advance(600_000);
    expect(w.runs().length).toBeGreaterThan(5);
    expect(w.helm.history({ release: 'app', namespace: 'shop' })).toHaveLength(4);
    w.failing();
    await w.bed.advance(300_000);
    expect([w.says(app()), w.cluster.find(added), w.cluster.find(claim('new'))]).toEqual([
      expect.stringContaining('RolledBack'),
      undefined,
      expect.anything(),
    ]);
  });

  test('is no drift: going back to the old spec runs nothing, and the failed one can then be tried again', async () => {
    const blocking = (version) => annotated(app(version), 'drift-policy', 'block');
    const w = await open(blocking(1));
    w.failing('upgrade');
    await w.apply(blocking(2));
    await w.apply(blocking(1));
    await w.ready('app');
    expect([w.runs(), w.says(app())]).toEqual([
      ['upgrade app', 'rollback app'],
      expect.stringContaining('deployed Deployed'),
    ]);
    w.failing();
    await w.apply(blocking(2));
    expect(w.image()).toBe('web:2');
  });

  test('never follows the failure of a revision that has been ready', async () => {
    const w = await open(app(1));
    await w.apply(app(2));
    await w.ready('app');
    w.cluster.setStatus(deployment('app'), { availableReplicas: 0 });
    await w.bed.advance(300_000);
    expect([w.runs(), w.says(app())]).toEqual([['upgrade app'], expect.stringContaining('TimedOut')]);
  });

  test('has nothing to undo after an install, or a template that fails', async () => {
    const w = await open(app(1));
    await w.apply(app(2, ROLLBACK, { image: 'untagged' }));
    w.failing('install');
    await w.apply(chart('new', ROLLBACK));
    await w.bed.advance(600_000);
    expect(w.runs()).toEqual(['upgrade app', 'install new']);
  });
});

test('an outage of the API server does not use up the one try', async () => {
  const w = await openArmada();
  await w.apply(app(1));
  await w.ready('app');
  const outages = [{ status: 500, headers: {}, body: '{}' }];
  const isRunning = () => w.cluster.list().some(({ kind }) => kind === 'Lease');
  w.bed.intercept = (request, deliver) =>
    (isRunning() && request.path.includes('/configmaps/') && outages.pop()) || deliver();
  await w.apply(app(2));
  expect(w.says(app())).toContain('KubernetesError');
  await w.bed.advance(5000);
  await w.ready('app');
  expect([w.says(app()), w.runs()]).toEqual([
    expect.stringContaining('Revision 2'),
    ['install app', 'upgrade app'],
  ]);
});
