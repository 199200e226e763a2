import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { NoAnswer } from '../../../src/io/http/transport.ts';
import { withBackgroundRuns } from '../../../src/sandbox/armada/setup.ts';
import { LEASES } from '../../../src/sdk/kube/lease.ts';
import { SECRETS } from '../../../src/sdk/kube/objects.ts';
import {
  annotated,
  chart,
  deployment,
  group,
  installed,
  member,
  object,
  openArmada,
  WEB,
  withMetadata,
} from './support.ts';

const app = (spec) => chart('app', spec);
const image = (tag) => ({ values: { image: `web:${tag}` } });
const revisions = (w, release = 'app') =>
  w.helm.history({ release, namespace: 'shop' }).map(({ metadata }) => metadata.labels.status);

describe('a spec', () => {
  test.each([
    [{ release: 'Not_Valid' }, 'spec.release must be at most 53'],
    [{ source: { type: 'svn', location: 'x' } }, 'source.type must be helm, oci, git, tar or local'],
    [{ source: { type: 'git', location: 'ext::sh' } }, 'names a transport other than'],
    [{ dependencies: ['app'] }, 'form a cycle: app > app'],
    [{ upgrade: { pre: { delete: [{ type: 'job', name: 'one' }] } } }, 'would select the whole namespace'],
    [
      { upgrade: { pre: { delete: [{ type: 'secret', labels: { a: 'b' } }] } } },
      'must be one of job, cronjob, pod',
    ],
    [{ wait: { labels: { a: 'b,c!=d' } } }, 'which is not a label'],
    [{ wait: { resources: [{ type: 'deployment', min_ready: 'most' }] } }, 'a count or a percentage'],
  ])('%j is refused, even while parked', async (spec, message) => {
    const w = await openArmada();
    await w.apply(member('app', spec));
    expect([w.says(app()), w.status(app()).reason]).toEqual([
      expect.stringContaining(message),
      'ReconcileError',
    ]);
    await w.remove(app());
    expect(w.cluster.find(app())).toBeUndefined();
  });

  test('says once which of its fields are not acted on', async () => {
    const upgrade = {
      options: { recreate_pods: true },
      pre: { update: [{ type: 'daemonset' }], create: [] },
    };
    const w = await installed(
      app({ namespace: 'other', target_state: 'uninstalled', install: { no_hooks: true }, upgrade }),
    );
    const fields = [
      'spec.target_state',
      'spec.install',
      'spec.upgrade.options.recreate_pods',
      'spec.upgrade.pre.update',
      'spec.namespace',
    ];
    expect(w.status(app()).warnings.map((warning) => warning.split(' ')[0])).toEqual(fields);
    expect(w.cluster.events(app()).filter(({ type }) => type === 'Warning')).toHaveLength(fields.length);
    expect(w.helm.runs).toMatchObject([{ namespace: 'shop' }]);
  });

  test("goes into spec.namespace by opt-in, as its own namespace's ServiceAccount", async () => {
    const w = await openArmada({ 'armada-target-namespaces': true });
    await w.apply(app({ namespace: 'other' }));
    expect(w.helm.runs).toMatchObject([
      { namespace: 'other', as: 'system:serviceaccount:shop:armada-deployer' },
    ]);
  });

  test('is read and written only as that ServiceAccount', async () => {
    const w = await openArmada();
    const identities = new Set();
    w.bed.intercept = (request, deliver) => {
      if (/secrets|deployments|configmaps/.test(request.path))
        identities.add(request.headers['impersonate-user']);
      return deliver();
    };
    await w.apply(app());
    w.cluster.delete(deployment('app'));
    await w.bed.advance(2000);
    await w.remove(app());
    expect([...identities]).toEqual(['system:serviceaccount:shop:armada-deployer']);
  });
});

describe('a run', () => {
  test('that fails is tried again ever more slowly, and the chart stays failed meanwhile', async () => {
    const w = await openArmada();
    await w.apply(app({ values: { image: 'untagged' } }));
    await w.bed.advance(80_000);
    // After 0, 5, 15, 35 and 75 seconds.
    expect(w.runs()).toHaveLength(5);
    expect(w.cluster.events(app()).map(({ reason, message }) => `${reason} ${message}`)).toEqual([
      'Failed InstallError',
    ]);
    await w.apply(app());
    expect([revisions(w), w.cluster.list(LEASES)]).toEqual([['deployed'], []]);
  });

  test('that is short is followed by another call at once, with no poll in between', async () => {
    const w = await openArmada();
    w.cluster.apply(app());
    expect([(await w.bed.sync(app())).resyncAfterSeconds, w.runs()]).toEqual([0.001, ['install app']]);
  });

  test('for a changed source takes back `deployed` before it is over', async () => {
    const w = await openArmada();
    await w.apply(app());
    await w.ready('app');
    w.helm.charts.set(WEB, { ...w.helm.charts.get(WEB), version: '2.0.0' });
    w.helm.hook = () => sleep(1000);
    await w.bed.sync(app());
    const [latest] = w.helm.history({ release: 'app', namespace: 'shop' });
    expect([w.status(app()).actual_state, latest.metadata.labels.status]).toEqual([
      'running',
      'pending-upgrade',
    ]);
  });

  test('waits for a free slot, and says so', async () => {
    const w = await openArmada({ 'armada-max-runs': '2' });
    const finish = w.stall();
    await w.apply(chart('a'), chart('b'), chart('c'));
    expect([w.runs().length, w.says(chart('c'))]).toEqual([
      2,
      'pending Queued: Waiting for one of the 2 Helm runs to end',
    ]);
    await finish();
    expect(w.runs()).toHaveLength(3);
  });

  test('starts once when two replicas get the same call', async () => {
    const w = await installed();
    w.cluster.apply(app(image(2)));
    const { path, body } = await w.bed.driver.prepare(app());
    const finish = w.stall();
    await Promise.all([w.bed.replica(), w.bed.replica()].map((post) => withBackgroundRuns(post)(path, body)));
    await finish();
    expect(revisions(w)).toEqual(['deployed', 'superseded']);
  });

  test('is not started by a call about an older spec', async () => {
    const w = await installed();
    const stale = await w.bed.driver.prepare(app());
    await w.apply(app(image(2)));
    await w.bed.driver.send(stale);
    expect(w.runs()).toHaveLength(2);
  });

  describe('whose replica died', () => {
    async function abandoned(spec) {
      const w = await installed();
      const { io } = w.bed.runtime;
      let isDead = false;
      const perform = (...request) => (isDead ? new Promise(() => {}) : io.perform(...request));
      w.bed.driver.post = withBackgroundRuns(w.bed.replica({ ...w.bed.runtime, io: { ...io, perform } }));
      w.stall();
      await w.apply(app({ ...image(2), ...spec }));
      isDead = true;
      w.helm.hook = () => {};
      w.bed.driver.post = withBackgroundRuns(w.bed.replica());
      return w;
    }

    test('is upgraded over once its Lease has expired, and no sooner', async () => {
      const w = await abandoned();
      await w.bed.advance(20_000);
      expect(revisions(w)).toEqual(['pending-upgrade', 'deployed']);
      await w.bed.advance(15_000);
      expect(revisions(w)).toEqual(['deployed', 'failed', 'superseded']);
    });

    test('is left alone if protected, until someone asks', async () => {
      const w = await abandoned({ protected: {} });
      await w.bed.advance(120_000);
      expect(w.says(app())).toContain(
        'failed UpdateError: Revision 2 was left pending-upgrade. It is protected',
      );
      await w.apply(annotated(app({ ...image(2), protected: {} }), 'reconcile-requested-at', 'now'));
      expect(revisions(w)[0]).toBe('deployed');
    });
  });

  test('is waited for by a deletion', async () => {
    const w = await openArmada();
    const finish = w.stall();
    await w.apply(app());
    await w.remove(app());
    expect(w.runs()).toEqual(['install app']);
    await finish();
    expect([w.runs(), w.cluster.find(app()), w.cluster.list(SECRETS)]).toEqual([
      ['install app', 'uninstall app'],
      undefined,
      [],
    ]);
  });

  test('deletes what upgrade.pre.delete selects, and waits until it is gone', async () => {
    const upgrade = { pre: { delete: [{ type: 'pod', labels: { step: 'init' } }] } };
    const [doomed, other] = ['init', 'other'].map((step) =>
      withMetadata(object('v1', 'Pod', step), { labels: { step }, finalizers: ['hold'] }),
    );
    const w = await installed(app({ upgrade }));
    await w.apply(doomed, other, app({ upgrade, timeout: 3, ...image(2) }));
    expect([w.says(app()), w.runs().length]).toEqual([
      'failed UpdateError: Pod init was deleted, and is still there after 3 s',
      1,
    ]);
    w.cluster.patch(doomed, { metadata: { finalizers: null } });
    await w.bed.advance(10_000);
    expect([w.runs().length, w.cluster.get(other).metadata.deletionTimestamp]).toEqual([2, undefined]);
  });

  test.each(['lost before', 'lost after'])(
    'comes to the same end whichever write is %s it is made',
    async (when) => {
      for (let doomed = 1, writes = Infinity; doomed <= writes; doomed++) {
        const w = await openArmada();
        writes = 0;
        w.bed.intercept = async (request, deliver) => {
          if (request.method === 'GET' || request.path.includes('/events') || ++writes !== doomed)
            return deliver();
          if (when === 'lost after') await deliver();
          throw new NoAnswer('broke off the connection');
        };
        for (const change of [() => w.bed.apply(app()), () => w.bed.delete(app())]) {
          await change();
          // Each step outlasts a Lease.
          for (let step = 0; step < 3; step++) {
            w.bed.clock.advance(31_000);
            await w.bed.settle();
          }
        }
        expect([w.runs(), w.cluster.find(app()), w.cluster.list(SECRETS)], `write ${doomed}`).toEqual([
          ['install app', 'uninstall app'],
          undefined,
          [],
        ]);
      }
    },
  );
});

describe('a release', () => {
  test('is not stranded, nor removed, by a change of name', async () => {
    const w = await installed();
    await w.apply(app({ release: 'renamed' }));
    expect(w.says(app())).toContain('ReleaseMoved: It made release app, which is still installed');
    await w.remove(app());
    expect(w.runs()).toEqual(['install app', 'uninstall app']);
  });

  test('of another object is neither changed nor uninstalled', async () => {
    const w = await installed();
    const other = chart('other', { release: 'app', ...image(2) });
    await w.apply(other);
    expect(w.says(other)).toContain('ReleaseNotOwned');
    await w.remove(other);
    expect([w.runs(), revisions(w)]).toEqual([['install app'], ['deployed']]);
  });

  test('passes from stage to stage, and never back', async () => {
    const w = await openArmada();
    const stages = [1, 2, 3].map((n) =>
      annotated(member(`stage-${n}`, { release: 'app', ...image(n) }), 'adopt', 'app'),
    );
    const all = group('all', ['stage-1', 'stage-2', 'stage-3']);
    await w.apply(...stages, all);
    await w.ready('app', 'app', 'app');
    await w.bed.advance(120_000);
    expect(w.says(stages[0])).toBe(
      'deployed HandedOver: ArmadaChart shop/stage-3 has taken over release app',
    );
    await w.remove(all);
    expect(w.runs()).toEqual(['install app', 'upgrade app', 'upgrade app', 'uninstall app']);
  });

  test('that someone uninstalled is drift', async () => {
    const w = await installed(annotated(app(), 'drift-policy', 'report'));
    for (const one of [...w.cluster.list(SECRETS), deployment('app')]) w.cluster.delete(one);
    await w.bed.advance(130_000);
    expect([w.says(app()), w.runs().length]).toEqual([expect.stringContaining('error Missing'), 1]);
    await w.apply(annotated(app(), 'drift-policy', 'correct'));
    expect(revisions(w)).toEqual(['deployed']);
  });

  test('stays deployed while its source is unavailable, but takes no edit', async () => {
    const w = await installed();
    w.helm.charts.delete(WEB);
    await w.bed.advance();
    expect(w.status(app())).toMatchObject({
      actual_state: 'deployed',
      warnings: [expect.stringContaining('unavailable')],
    });
    await w.apply(app(image(2)));
    expect(w.says(app())).toBe('error SourceUnavailable: The source is unavailable: the server answered 404');
  });

  test('gets a finished Job no second time', async () => {
    const job = object('batch/v1', 'Job', 'once', { spec: {} });
    const w = await installed(app({ values: { extra: [job] } }));
    expect(w.says(app())).toContain('Job once has not completed');
    w.cluster.delete(job);
    await w.bed.advance();
    expect([w.status(app()).actual_state, w.cluster.find(job)]).toEqual(['deployed', undefined]);
  });

  test("leaves an autoscaler's count alone", async () => {
    const w = await installed();
    const managedFields = [{ manager: 'kube-controller-manager', subresource: 'scale' }];
    w.cluster.patch(deployment('app'), { metadata: { managedFields }, spec: { replicas: 7 } });
    await w.bed.advance();
    expect([w.cluster.get(deployment('app')).spec.replicas, w.bed.driftCounts]).toEqual([7, []]);
  });

  test('that was ready gets the whole timeout again when a workload restarts', async () => {
    const w = await installed(app({ timeout: 100 }));
    await w.bed.advance(300_000);
    w.cluster.patch(deployment('app'), { status: { availableReplicas: 0 } });
    await w.bed.advance();
    expect(w.says(app())).toBe('running WaitingForWorkloads: Deployment app has 0 of 1 replicas available');
    await w.bed.advance(110_000);
    expect(w.says(app())).toContain('failed TimedOut');
  });

  test('keeps an object that was told so in the cluster, which Helm would not', async () => {
    const kept = object('v1', 'ConfigMap', 'kept');
    const w = await installed(app({ values: { extra: [kept] } }));
    w.cluster.patch(kept, { metadata: { annotations: { 'helm.sh/resource-policy': 'keep' } } });
    await w.remove(app());
    expect([w.cluster.find(app()), w.cluster.find(kept)?.kind]).toEqual([undefined, 'ConfigMap']);
  });

  test('keeps what its chart says to keep, and reports what else will not go', async () => {
    const kept = withMetadata(object('v1', 'ConfigMap', 'kept'), {
      annotations: { 'helm.sh/resource-policy': 'keep' },
    });
    const w = await installed(app({ values: { extra: [kept] }, delete: { timeout: 5 } }));
    w.cluster.patch(deployment('app'), { metadata: { finalizers: ['hold'] } });
    await w.remove(app());
    expect(w.says(app())).toContain('failed UninstallError: After 5 s, Deployment app is still there');
    w.cluster.patch(deployment('app'), { metadata: { finalizers: null } });
    await w.bed.advance(2000);
    expect([w.cluster.find(app()), w.cluster.get(kept).kind]).toEqual([undefined, 'ConfigMap']);
  });
});

describe('spec.wait', () => {
  const labels = { tier: 'db' };
  const pod = (name, status, metadata) =>
    withMetadata(object('v1', 'Pod', name, { status }), { labels, ...metadata });

  test('with labels that match nothing warns, and does not block', async () => {
    const w = await installed(app({ wait: { labels } }));
    expect(w.status(app())).toMatchObject({
      actual_state: 'deployed',
      warnings: ['spec.wait.labels (tier=db) match no Job or Pod'],
    });
  });

  test("waits for selected Pods, but not for a Job's tries or a test", async () => {
    const w = await openArmada();
    const failed = { phase: 'Failed' };
    const incidental = [
      pod('try', failed, { ownerReferences: [{ kind: 'Job' }] }),
      pod('test', failed, { annotations: { 'helm.sh/hook': 'test' } }),
    ];
    await w.apply(
      ...incidental,
      pod('db', { phase: 'Pending' }),
      app({ wait: { labels, native: { enabled: false } } }),
    );
    expect(w.says(app())).toBe('running WaitingForWorkloads: Pod db is not ready');
    await w.apply(pod('db', { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] }));
    expect(w.status(app()).actual_state).toBe('deployed');
  });

  test("needs a match for each listed type, and lets min_ready hold for the release's own workload", async () => {
    const w = await openArmada();
    const waiting = (resources) => app({ values: { replicas: 3 }, wait: { resources } });
    await w.apply(waiting([{ type: 'statefulset', labels }]));
    expect(w.says(app())).toContain('no StatefulSet matches tier=db');
    w.cluster.setStatus(deployment('app'), {
      observedGeneration: 1,
      updatedReplicas: 3,
      availableReplicas: 2,
    });
    await w.apply(waiting([{ type: 'deployment', min_ready: '50%' }]));
    expect([w.status(app()).actual_state, w.runs().length]).toEqual(['deployed', 1]);
  });
});
