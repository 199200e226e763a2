import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { inParallel } from '../../src/commands/in-parallel.ts';
import { runScript } from '../../src/engine/run-script.ts';
import { createIo } from '../../src/io/io.ts';
import { connectToApiServer } from '../../src/io/kube/api-server.ts';
import { findCluster } from '../../src/io/kube/kubeconfig.ts';
import { create, discover, get, list } from '../../src/sdk/kube/client.ts';
import { CONFIG_MAPS, CRDS } from '../../src/sdk/kube/objects.ts';
import { listToWatch, watchBriefly } from '../../src/sdk/kube/watch.ts';
import { CLUSTER_NEEDS, startCluster } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import { lacks } from '../support/needs.ts';

describe.skipIf(lacks(...CLUSTER_NEEDS))('the Kubernetes client, against a real API server', () => {
  let cluster, run;
  beforeAll(async () => {
    cluster = await startCluster();
    const apiServer = await connectToApiServer(await findCluster({ KUBECONFIG: cluster.kubeconfig }));
    const io = createIo({ apiServer });
    run = (script) => runScript(script, io);
  });
  afterAll(() => cluster?.stop());

  it.each([
    ['an object', CONFIG_MAPS],
    ['a CRD', CRDS],
    ['a resource', { apiVersion: 'apps/v1', kind: 'Absent', plural: 'absents' }],
    ['a core resource', { apiVersion: 'v1', kind: 'Absent', plural: 'absents' }],
    ['a version', { apiVersion: 'apps/v9', kind: 'Deployment', plural: 'deployments' }],
    ['a group', { apiVersion: 'absent.dev/v1', kind: 'Absent', plural: 'absents' }],
  ])('knows its way of saying that %s is not there', async (_, resource) => {
    for (const options of [{}, { metadataOnly: true }]) {
      expect(await run(get(resource, 'absent', 'absent', options))).toBeUndefined();
      expect(await run(list(resource, { namespace: 'absent', ...options }))).toEqual([]);
    }
  });

  it.each(['v9', 'apps/v9', 'absent.dev/v1'])('discovers nothing in %s', async (apiVersion) => {
    expect(await run(discover(apiVersion))).toEqual([]);
  });

  it('reads a list of more than a page', async () => {
    await cluster.createNamespace('many');
    const names = Array.from({ length: 520 }, (_, index) => `map-${index}`);
    await inParallel(names, (name) => run(create(CONFIG_MAPS, { metadata: { name, namespace: 'many' } })));
    const found = await run(list(CONFIG_MAPS, { namespace: 'many', metadataOnly: true }));
    expect(found.map(({ metadata }) => metadata.name).sort()).toEqual(names.sort());
  });

  it('watches from where a list ended, and keeps only the paths that it asks for', async () => {
    const keep = ['metadata.name'];
    const { version } = await run(listToWatch(CONFIG_MAPS, keep));
    const map = await run(create(CONFIG_MAPS, { metadata: { name: 'brief', namespace: 'default' } }));
    await cluster.delete(map);
    const object = { metadata: { name: 'brief' } };
    await eventually(async () =>
      expect(await run(watchBriefly(CONFIG_MAPS, keep, version))).toEqual([
        { type: 'ADDED', object },
        { type: 'DELETED', object },
      ]),
    );
  });
});
