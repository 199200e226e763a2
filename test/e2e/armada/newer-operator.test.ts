import { describe, expect, test } from 'vitest';
import { CLUSTER_NEEDS, readManifests, startCluster } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { CLI } from '../../support/install.ts';
import { lacks, upstream } from '../../support/needs.ts';
import { run } from '../../support/process.ts';

describe.skipIf(lacks(...CLUSTER_NEEDS, 'upstream'))('with the CRD of airshipit/armada-operator', () => {
  test('doctor and plan say whose it is, and do not advise replacing it', async ({ onTestFinished }) => {
    const cluster = await startCluster();
    onTestFinished(() => cluster.stop());
    await cluster.apply(
      readManifests(upstream('armada', 'crds-v1', 'armada.airshipit.org_armadacharts.yaml')),
    );
    await eventually(() => cluster.request('GET', '/apis/armada.airshipit.org/v1'));

    for (const command of ['doctor', 'plan']) {
      const { code, stdout, stderr } = await run(process.execPath, [CLI, command, '--providers', 'armada'], {
        env: { KUBECONFIG: cluster.kubeconfig },
      });
      expect([code, stdout + stderr]).toEqual([1, expect.stringContaining('airshipit/armada-operator')]);
      expect(stdout).not.toMatch(/ForeignCrd|MissingCrd/);
    }
  });
});
