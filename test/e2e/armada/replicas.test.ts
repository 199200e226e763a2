import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { ref } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { lacks } from '../../support/needs.ts';
import { job, NEEDS, startArmada } from './support.ts';

describe.skipIf(lacks(...NEEDS))('Armada on two replicas', () => {
  let stack, cluster;
  beforeAll(async () => {
    stack = await startArmada({ replicas: 2, interval: '1s' });
    ({ cluster } = stack);
  });
  afterAll(() => stack?.stop());

  const leases = () => cluster.list('coordination.k8s.io/v1', 'Lease', 'hawser-system');
  const edges = (t) => t.helmLog().map(({ edge }) => edge);
  const inTurn = (runs) => Array.from({ length: runs }, () => ['start', 'end']).flat();

  /** An upgrade that stays in the middle until its hook is completed. */
  async function beginUpgrade(namespace) {
    const t = await stack.tenant(namespace);
    await t.install(t.chart('app'));
    const chart = t.chart('app', { values: { version: '2', extra: [job('hook', { hook: 'pre-upgrade' })] } });
    await cluster.apply(chart);
    const hook = await t.exists(ref('batch/v1', 'Job', 'hook', namespace));
    return { t, chart, hook, deployment: await cluster.get(t.deployment('app')) };
  }

  async function finishUpgrade({ t, chart, hook, deployment }) {
    await eventually(async () => expect((await t.exists(hook)).metadata.uid).not.toBe(hook.metadata.uid));
    await t.completeJob('hook');
    expect((await t.rollOut('app', '2')).metadata.uid).toBe(deployment.metadata.uid);
    await t.reaches(chart, 'deployed');
    expect(await t.revisions('app')).toEqual(['superseded', 'failed', 'deployed']);
  }

  test('one release never has two runs at once, however fast its spec changes', async () => {
    const t = await stack.tenant('busy');
    let version = 0;
    await eventually(
      async () => {
        await cluster.apply(t.chart('app', { values: { version: String(++version) } }));
        expect(t.runs().length).toBeGreaterThanOrEqual(8);
      },
      { every: 300 },
    );
    await t.rollOut('app', String(version));
    await t.reaches(t.chart('app'), 'deployed');
    expect(edges(t)).toEqual(inTurn(t.runs().length));
    expect((await t.revisions('app')).filter((status) => status !== 'superseded')).toEqual(['deployed']);
  });

  test('at rest there is no new revision, no Helm process and no write', async () => {
    const t = await stack.tenant('resting');
    const objects = [
      t.member('a'),
      t.member('b'),
      t.group('all', ['a', 'b'], { sequenced: false }),
      t.manifest('site', ['all']),
    ];
    await cluster.apply(objects);
    for (const name of ['b', 'a']) await t.rollOut(name);
    await t.reaches(objects.at(-1), 'deployed');

    const checks = () => cluster.requestCount({ resource: 'secrets', verb: 'LIST' });
    async function rest() {
      const start = await checks();
      await eventually(async () => expect(await checks()).toBeGreaterThan(start + 12));
    }
    const stored = ['armadacharts', 'armadachartgroups', 'armadamanifests', 'secrets'];
    const writes = (resource) => cluster.writeCount({ resource });
    await rest();
    const before = await writes([...stored, 'deployments', 'events']);
    await rest();
    expect(await writes([...stored, 'deployments', 'events'])).toBe(before);

    // A restart forgets every source and record, and must not pass for a change.
    const beforeRestart = await writes(stored);
    for (const replica of stack.replicas) await replica.restart();
    await rest();
    expect(await writes(stored)).toBe(beforeRestart);
    expect(edges(t).toSorted()).toEqual(['end', 'end', 'start', 'start']);
    expect(await t.revisions('a')).toEqual(['deployed']);
    expect(await leases()).toEqual([]);
  });

  test('after kill -9 in the middle of an upgrade, the release recovers unaided', async () => {
    const [withHelm, alone] = await Promise.all([beginUpgrade('pod-killed'), beginUpgrade('hawser-killed')]);
    const renewals = async () => (await leases()).map(({ spec }) => spec.renewTime);
    const first = await renewals();
    await eventually(async () =>
      expect((await renewals()).filter((time) => !first.includes(time))).toHaveLength(2),
    );

    // One Helm dies with Hawser, as in a Pod. It is frozen first, so that neither sees the other go.
    const { pid } = withHelm.t.helmLog().at(-1);
    process.kill(-pid, 'SIGSTOP');
    const killed = stack.replicas.map((replica) => replica.kill());
    process.kill(-pid, 'SIGKILL');
    await Promise.all(killed);
    expect(await withHelm.t.revisions('app')).toEqual(['deployed', 'pending-upgrade']);
    // The other must not run on without a Lease.
    await eventually(() => expect(edges(alone.t)).toEqual(inTurn(2)));

    await Promise.all(stack.replicas.map((replica) => replica.start()));
    await Promise.all([finishUpgrade(withHelm), finishUpgrade(alone)]);
    expect(edges(alone.t)).toEqual(inTurn(3));
  });

  test('after kill -9 in the middle of an adoption, a key that others had filled comes back', async () => {
    const t = await stack.tenant('adopting');
    const keys = ref('v1', 'Secret', 'keys', t.namespace);
    await cluster.apply({ ...keys, data: { key: btoa('filled') } });
    const extra = [{ ...keys, data: { key: '' } }, job('hook', { hook: 'post-install' })];
    const chart = t.chart('app', { values: { extra } }, { 'hawser.dev/adopt': 'app' });
    await cluster.apply(chart);
    const hook = await t.exists(ref('batch/v1', 'Job', 'hook', t.namespace));
    await Promise.all(stack.replicas.map((replica) => replica.kill()));
    expect((await cluster.get(keys)).data.key).toBe('');

    await Promise.all(stack.replicas.map((replica) => replica.start()));
    await eventually(async () => expect((await t.exists(hook)).metadata.uid).not.toBe(hook.metadata.uid));
    await t.completeJob('hook');
    await t.rollOut('app');
    await t.reaches(chart, 'deployed');
    expect((await cluster.get(keys)).data.key).toBe(btoa('filled'));
  });

  test('a run that loses its Lease is ended', async () => {
    const upgrade = await beginUpgrade('robbed');
    const [lease] = await leases();
    await cluster.patch(lease, { spec: { holderIdentity: 'another', leaseDurationSeconds: 3600 } });
    await eventually(() => expect(edges(upgrade.t)).toEqual(inTurn(2)));
    expect((await cluster.get(lease)).spec.holderIdentity).toBe('another');
    await cluster.delete(lease);
    await finishUpgrade(upgrade);
  });

  test('a replica that is asked to stop ends its Helm and gives up the Lease', async () => {
    const upgrade = await beginUpgrade('stopped');
    await Promise.all(stack.replicas.map((replica) => replica.stop()));
    expect(edges(upgrade.t)).toEqual(inTurn(2));
    expect((await leases()).map(({ spec }) => spec.holderIdentity)).toEqual([undefined]);
    await stack.hawser.start();
    await finishUpgrade(upgrade);
  });
});
