import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { serve } from '../../io/helm/fixtures.ts';
import { readManifests, ref } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { lacks, upstream } from '../../support/needs.ts';
import { packaged } from './publishers.ts';
import { APP, NEEDS, readiness, startArmada } from './support.ts';

const CRD = upstream('armada', 'crds-v1', 'armada.airshipit.org_armadacharts.yaml');
const FLAGS = ['--providers', 'armada', '--armada-v1'];

describe.skipIf(lacks(...NEEDS))("the v1 ArmadaChart, on its operator's CRD", () => {
  let stack, cluster, web, archive;
  beforeAll(async () => {
    archive = await packaged(APP, 'app', '1.0.0');
    web = await serve({ '/app.tgz': readFileSync(archive) });
    stack = await startArmada({
      settings: { 'armada-v1': true },
      before: (api) => api.apply(readManifests(CRD)),
    });
    ({ cluster } = stack);
  });
  afterAll(() => Promise.all([stack?.stop(), web?.close()]));

  test("takes the operator's release over in place, upgrades it after a replace, and retains it", async () => {
    const t = await stack.tenant('site');
    const chart = (version, annotations) => ({
      apiVersion: 'armada.airshipit.org/v1',
      kind: 'ArmadaChart',
      metadata: { name: 'airship-app', namespace: t.namespace, annotations },
      data: {
        release: 'app',
        source: { location: `${web.url}/app.tgz`, subpath: 'not-read' },
        values: { version },
        wait: { resources: [{ type: 'deployment', min_ready: '1' }] },
      },
    });
    const isReady = (saying) =>
      eventually(async () => {
        const live = await cluster.get(chart());
        expect(readiness(live)).toMatchObject({ status: 'True', message: expect.stringContaining(saying) });
        expect(live.status.conditions.map(({ type }) => type)).toContain('Drifted');
        expect(live.status).toMatchObject({
          observedGeneration: live.metadata.generation,
          helmStatus: 'deployed',
          waitCompleted: true,
        });
        return live;
      });

    await t.helm('install', 'airship-app', archive, '--server-side=false', '--set-string=version=1');
    await cluster.apply(chart('1', { 'hawser.dev/deletion-policy': 'retain' }));
    await eventually(async () =>
      expect(readiness(await cluster.get(chart())).reason).toBe('ReleaseNotOwned'),
    );
    await cluster.patchStatus(chart(), { helmStatus: 'deployed' });
    await t.rollOut('airship-app');
    const settled = await isReady('Revision 1');
    expect(t.runs()).toEqual([]);
    expect((await stack.cli(['plan', ...FLAGS])).code).toBe(0);
    const { stdout, stderr } = await stack.cli(['doctor', ...FLAGS]);
    expect([stdout === '', stderr]).toEqual([false, '']);
    expect(stdout).not.toMatch(/Crd|MissingController/);
    // Not the metadata: Metacontroller follows a status write with an update, which may come after `settled`.
    expect((await cluster.get(chart())).status).toEqual(settled.status);
    expect(stack.metacontroller.log()).not.toMatch(/is invalid|unknown field/);

    const planned = await stack.cli(['plan', '-f', '-', ...FLAGS], { input: JSON.stringify(chart('2')) });
    expect(planned.stdout + planned.stderr).toContain('image: app:1 -> app:2');
    await cluster.kubectl(['replace', '-f', '-'], JSON.stringify(chart('2')));
    await t.rollOut('airship-app', '2');
    await isReady('Revision 2');
    await cluster.delete(chart());
    await t.gone(chart());
    expect([t.runs(), await t.revisions('airship-app')]).toEqual([
      ['upgrade airship-app'],
      ['superseded', 'deployed'],
    ]);
    const crd = await cluster.get(
      ref('apiextensions.k8s.io/v1', 'CustomResourceDefinition', 'armadacharts.armada.airshipit.org'),
    );
    expect(crd.spec.versions.map(({ name }) => name)).toEqual(['v1']);
  });
});
