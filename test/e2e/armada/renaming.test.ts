import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { ref } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { lacks } from '../../support/needs.ts';
import { NEEDS, startArmada } from './support.ts';

const unwatched = { wait: { native: { enabled: false } } };

describe.skipIf(lacks(...NEEDS)).concurrent('renaming, with the real Helm', () => {
  let stack, cluster;
  beforeAll(async () => {
    stack = await startArmada({ interval: '2s' });
    ({ cluster } = stack);
  });
  afterAll(() => stack?.stop());

  test('a chart leaves its release to the one that replaces it', async () => {
    const t = await stack.tenant('chart');
    const named = (name, annotations) => t.chart(name, { release: 'app', ...unwatched }, annotations);
    await cluster.apply(named('old'));
    await t.reaches(named('old'), 'deployed');
    const { uid } = (await cluster.get(t.configMap('app'))).metadata;

    await cluster.apply(named('new'));
    await cluster.delete(named('old'));
    await t.gone(named('old'));
    await t.reaches(named('new'), 'error', 'hawser.dev/adopt=app');
    await cluster.apply(named('new', { 'hawser.dev/adopt': 'app' }));
    await t.reaches(named('new'), 'deployed');

    expect(t.runs()).not.toContain('uninstall app');
    expect((await cluster.get(t.configMap('app'))).metadata.uid).toBe(uid);
    await eventually(async () =>
      expect((await cluster.events(named('old'))).map(({ reason }) => reason)).toContain('Retained'),
    );
  });

  test('a release that adopts a Secret keeps the key that a workload has filled', async () => {
    const t = await stack.tenant('release');
    const keys = ref('v1', 'Secret', 'keys', t.namespace);
    const spec = { values: { extra: [{ ...keys, data: { key: '' } }] }, ...unwatched };
    await cluster.apply(t.chart('old', spec));
    await t.reaches(t.chart('old'), 'deployed');
    await cluster.patch(keys, { data: { key: btoa('filled') } });

    await cluster.apply(t.chart('new', spec, { 'hawser.dev/adopt': 'new' }));
    await t.reaches(t.chart('new'), 'deployed');
    const { data, metadata } = await cluster.get(keys);
    expect([data.key, metadata.annotations['meta.helm.sh/release-name']]).toEqual([btoa('filled'), 'new']);
  });

  test('an upgrade that first names a key, and leaves it blank, keeps what a workload has put there', async () => {
    const t = await stack.tenant('key');
    const keys = ref('v1', 'Secret', 'keys', t.namespace);
    const chart = (data) => t.chart('app', { values: { extra: [{ ...keys, data }] }, ...unwatched });
    await cluster.apply(chart({ old: '' }));
    await t.reaches(chart(), 'deployed');
    await cluster.patch(keys, { data: { new: btoa('filled') } });

    await cluster.apply(chart({ new: '' }));
    await t.reaches(chart(), 'deployed', 'Revision 2');
    expect((await cluster.get(keys)).data).toEqual({ new: btoa('filled') });
  });
});
