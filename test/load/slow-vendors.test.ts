import { expect, it } from 'vitest';
import { ADDRESS, kafka, scene, topic } from '../providers/instaclustr/scene.ts';
import { conditionOf } from '../providers/redpanda/fixtures.ts';
import { configBed } from '../providers/redpanda/setup.ts';
import { startHost } from './host.ts';

// All times are the manual clock's.

it('a Redpanda that takes 1.9 s a request gets its property', async () => {
  const { bed, redpanda, manifest, condition } = configBed();
  const host = startHost(bed, ({ origin }) => (origin.includes('redpanda') ? 1900 : 0));
  bed.cluster.apply(manifest({ retention_bytes: 5 }));
  expect(await host.runUntil(() => condition()?.status === 'True')).toBeLessThan(60);
  expect(redpanda.value('retention_bytes')).toBe(5);
});

it("a gateway's path that never answers does not fail a Redpanda on another", async () => {
  const { bed, redpanda, manifest, condition } = configBed();
  bed.upstreams['http://gateway:9644'] = {
    handle: ({ path, headers, ...request }) =>
      redpanda.handle({
        ...request,
        path: path.replace('/live', ''),
        headers: { ...headers, host: 'redpanda-0:9644' },
      }),
  };
  const host = startHost(bed, ({ path }) => (path.startsWith('/dead') ? Infinity : 0));
  const behind = (path, name) => manifest({}, { adminUrls: [`http://gateway:9644/${path}`] }, name);
  const dead = ['a', 'b', 'c', 'd'].map((name) => bed.cluster.apply(behind('dead', name)));
  await host.runUntil(() => dead.every((one) => conditionOf(bed.cluster.get(one), 'Ready')));
  bed.cluster.apply(behind('live', 'events'));
  await host.runUntil(() => condition());
  expect(condition().status).toBe('True');
});

it('an Instaclustr that takes 4.5 s a request makes a cluster once, and a topic comes and goes', async () => {
  const { bed, condition } = scene();
  const creates = [];
  const host = startHost(bed, ({ origin, method, path }) => {
    if (origin === ADDRESS && method === 'POST') creates.push(/clusters|topics/.exec(path)[0]);
    return origin === ADDRESS ? 4500 : 0;
  });
  for (const object of [kafka(), topic()]) {
    bed.cluster.apply(object);
    expect(await host.runUntil(() => condition(object)?.status === 'True')).toBeLessThan(180);
  }
  for (const object of [topic(), kafka()]) {
    bed.cluster.delete(object);
    expect(await host.runUntil(() => !bed.cluster.find(object))).toBeLessThan(180);
  }
  expect(creates).toEqual(['clusters', 'topics']);
});
