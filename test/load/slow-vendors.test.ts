import { expect, it } from 'vitest';
import { ADDRESS, kafka, scene, topic } from '../providers/instaclustr/scene.ts';
import { conditionOf } from '../providers/redpanda/fixtures.ts';
import { configRig } from '../providers/redpanda/setup.ts';
import { startHost } from './host.ts';

// All times are the manual clock's.

it('a Redpanda that takes 1.9 s a request gets its property', async () => {
  const { rig, redpanda, manifest, condition } = configRig();
  const host = startHost(rig, ({ origin }) => (origin.includes('redpanda') ? 1900 : 0));
  rig.cluster.apply(manifest({ retention_bytes: 5 }));
  expect(await host.runUntil(() => condition()?.status === 'True')).toBeLessThan(60);
  expect(redpanda.value('retention_bytes')).toBe(5);
});

it("a gateway's path that never answers does not fail a Redpanda on another", async () => {
  const { rig, redpanda, manifest, condition } = configRig();
  rig.upstreams['http://gateway:9644'] = {
    handle: ({ path, headers, ...request }) =>
      redpanda.handle({
        ...request,
        path: path.replace('/live', ''),
        headers: { ...headers, host: 'redpanda-0:9644' },
      }),
  };
  const host = startHost(rig, ({ path }) => (path.startsWith('/dead') ? Infinity : 0));
  const behind = (path, name) => manifest({}, { adminUrls: [`http://gateway:9644/${path}`] }, name);
  const dead = ['a', 'b', 'c', 'd'].map((name) => rig.cluster.apply(behind('dead', name)));
  await host.runUntil(() => dead.every((one) => conditionOf(rig.cluster.get(one), 'Ready')));
  rig.cluster.apply(behind('live', 'events'));
  await host.runUntil(() => condition());
  expect(condition().status).toBe('True');
});

it('an Instaclustr that takes 4.5 s a request makes a cluster once, and a topic comes and goes', async () => {
  const { rig, condition } = scene();
  const creates = [];
  const host = startHost(rig, ({ origin, method, path }) => {
    if (origin === ADDRESS && method === 'POST') creates.push(/clusters|topics/.exec(path)[0]);
    return origin === ADDRESS ? 4500 : 0;
  });
  for (const object of [kafka(), topic()]) {
    rig.cluster.apply(object);
    expect(await host.runUntil(() => condition(object)?.status === 'True')).toBeLessThan(180);
  }
  for (const object of [topic(), kafka()]) {
    rig.cluster.delete(object);
    expect(await host.runUntil(() => !rig.cluster.find(object))).toBeLessThan(180);
  }
  expect(creates).toEqual(['clusters', 'topics']);
});
