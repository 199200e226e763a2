import { describe, expect, it } from 'vitest';
import { mergePatch } from '../../src/sandbox/kubernetes/merge-patch.ts';
import { releases, upgradedFrom } from './fixtures.ts';
import { MINUTE } from './site.ts';

/** As the release would have stored it in another namespace. Paused, it gains no record of its access. */
function copied({ metadata: { name, finalizers, annotations }, ...object }) {
  const paused = object.kind === 'Secret' ? {} : { 'hawser.dev/paused': 'true' };
  return {
    ...object,
    metadata: { name, namespace: 'other', finalizers, annotations: { ...annotations, ...paused } },
  };
}

describe.each(releases())('after an upgrade from %s', (release) => {
  it('each object on a broker records its access, with no write there', async () => {
    const { bed, objects, writes } = await upgradedFrom(release, 'rabbitmq');
    await bed.advance(2 * MINUTE);
    const unrecorded = objects
      .filter(({ kind, spec, metadata }) => spec && kind !== 'SuperStream' && !metadata.deletionTimestamp)
      .filter((object) => !bed.cluster.get(object).status.accessedBroker);
    expect([...unrecorded.map(({ metadata }) => metadata.name), ...writes()]).toEqual([]);
  });

  it.each([
    ['keeps its say if its login works', {}, []],
    ['has none if it does not', { password: btoa('wrong') }, ['DELETE /api/policies/shop/orders']],
  ])('an object without that record %s', async (_, data, deletions) => {
    const { bed, stored, now, writes } = await upgradedFrom(release, 'rabbitmq');
    bed.cluster.apply(mergePatch(copied(stored('Secret/rabbitmq')), { data }));
    const twin = bed.cluster.apply(copied(stored('Policy/orders')));
    await bed.delete(stored('Policy/orders'));
    await bed.advance(2 * MINUTE);
    expect(bed.cluster.get(twin).status).toMatchObject({ observedGeneration: 1 });
    expect(bed.cluster.get(twin).status).not.toHaveProperty('accessedBroker');
    expect([now('Policy/orders'), writes()]).toEqual([undefined, deletions]);
  });
});
