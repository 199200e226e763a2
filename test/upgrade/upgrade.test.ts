import { describe, expect, it } from 'vitest';
import { findCondition } from '../../src/sdk/kube/conditions.ts';
import { isA } from '../../src/sdk/kube/objects.ts';
import { releases, upgradedFrom } from './fixtures.ts';
import { MINUTE } from './site.ts';

/** An object whose CRD is not Hawser's has its report in an annotation. */
function condition({ metadata, status }, type) {
  const report = metadata.annotations?.['state.hawser.dev/drift'];
  return findCondition(report ? JSON.parse(report) : status, type);
}
const ledgerOf = ({ metadata }) =>
  JSON.parse(metadata.annotations?.['state.hawser.dev/memory'] ?? '{}').ledger;
const titleOf = ({ kind, metadata }) => `${kind}/${metadata.name}`;

/** What the release had begun, and this version has to finish. */
const OWED = { rabbitmq: [], instaclustr: [], redpanda: [], armada: ['helm uninstall leaving'] };

/** For each provider, one value that a manifest sets and one that a hand changes, on a thing of a given name. */
const LEDGERS = {
  rabbitmq: ({ broker }, name) => {
    const read = () => broker.api('GET', `policies/shop/${name}`).body;
    return {
      title: `Policy/${name}`,
      edit: { definition: { 'max-length': 7 } },
      isEdited: () => read().definition['max-length'] === 7,
      tamper: () => broker.api('PUT', `policies/shop/${name}`, { ...read(), pattern: 'by hand' }),
      isTampered: () => read().pattern === 'by hand',
    };
  },
  instaclustr: ({ vendor }, name) => {
    const topic = vendor.clusters().flatMap(({ topics }) => topics.get(name) ?? [])[0];
    return {
      title: `Topic/${name}`,
      edit: { configs: { 'segment.ms': '700000' } },
      isEdited: () => topic.configs.get('segment.ms') === '700000',
      tamper: () => topic.configs.set('retention.ms', '1'),
      isTampered: () => topic.configs.get('retention.ms') === '1',
    };
  },
  redpanda: ({ clusters }, name) => ({
    title: `RedpandaConfig/${name}`,
    edit: { properties: { log_retention_ms: 7_000_000_000 } },
    isEdited: () => clusters[name].value('log_retention_ms') === 7_000_000_000,
    tamper: () => clusters[name].set({ default_topic_replications: 1 }),
    isTampered: () => clusters[name].value('default_topic_replications') === 1,
  }),
  armada: ({ now, edit }, name) => ({
    title: `ArmadaChart/${name}`,
    edit: { values: { config: { colour: 'red' } } },
    isEdited: () => now(`ConfigMap/${name}`).data.colour === 'red',
    tamper: () => edit(`Deployment/${name}`, { spec: { replicas: 9 } }),
    isTampered: () => now(`Deployment/${name}`).spec.replicas === 9,
  }),
};

describe.each(releases())('after an upgrade from %s', (release) => {
  describe.each(Object.keys(OWED))('%s', (provider) => {
    const served = ({ bed, objects }) =>
      objects.filter((object) => bed.kinds.some(({ resource }) => isA(object, resource)));

    it('writes nothing new outside, and no object stops being ready or changes its mind on drift', async () => {
      const site = await upgradedFrom(release, provider);
      const { bed } = site;
      const ready = served(site).filter((object) => condition(object, 'Ready')?.status === 'True');
      const standing = (object) => [
        titleOf(object),
        ...['Ready', 'Drifted'].map((t) => condition(object, t)?.status),
      ];
      const standings = (of) => ready.map((object) => standing(of(object)));
      expect(ready).not.toEqual([]);

      for (const wait of [0, 1000, MINUTE, 10 * MINUTE]) {
        await bed.advance(wait);
        expect(standings((object) => bed.cluster.get(object))).toEqual(standings((object) => object));
      }
      expect(site.writes()).toEqual(OWED[provider]);
    });

    it('leaves the Secrets, machines and other objects that it made or reads as they are', async () => {
      const site = await upgradedFrom(release, provider);
      const others = site.objects.filter(
        (object) => !served(site).includes(object) && !object.metadata.name.includes('leaving'),
      );
      await site.bed.advance(2 * MINUTE);
      const content = ({ metadata, spec, data }) => ({ uid: metadata.uid, spec, data });
      expect(others.map((object) => content(site.bed.cluster.get(object)))).toEqual(others.map(content));
    });

    it('knows each finalizer, so that every object can go', async () => {
      const site = await upgradedFrom(release, provider);
      const annotations = { 'hawser.dev/deletion-policy': 'retain' };
      for (const object of served(site)) site.bed.cluster.patch(object, { metadata: { annotations } });
      await site.bed.delete(...served(site));
      await site.bed.advance(2 * MINUTE);
      expect(served(site).map(titleOf).filter(site.now)).toEqual([]);
      expect(site.writes()).toEqual([]);
    });

    // Both changes come before the first call, so that only what the release stored can tell them apart.
    it.each([
      ['report', 'reported', { edits: true, tampers: false }, { isEdited: true, isTampered: false }],
      ['report', 'reported', { edits: false, tampers: true }, { isEdited: false, isTampered: true }],
      ['block', 'blocked', { edits: true, tampers: false }, { isEdited: true, isTampered: false }],
      ['block', 'blocked', { edits: true, tampers: true }, { isEdited: false, isTampered: true }],
    ])('tells an edit from drift under %s (%s, %o)', async (_, name, { edits, tampers }, outcome) => {
      const site = await upgradedFrom(release, provider);
      const { title, edit, tamper, isEdited, isTampered } = LEDGERS[provider](site, name);
      if (edits) site.edit(title, { spec: edit });
      if (tampers) tamper();
      await site.bed.advance();
      expect({ isEdited: isEdited(), isTampered: isTampered() }).toEqual(outcome);
    });
  });

  // Helm's record of a release serves as its ledger.
  it.each(['rabbitmq', 'instaclustr', 'redpanda'])(
    '%s keeps the paths and digests of its ledgers',
    async (provider) => {
      const site = await upgradedFrom(release, provider);
      const kept = site.objects.filter((object) => ledgerOf(object)?.applied);
      const applied = (of) =>
        Object.fromEntries(kept.map((one) => [titleOf(one), ledgerOf(of(one))?.applied]));
      expect(kept).not.toEqual([]);
      await site.bed.advance();
      expect(applied((one) => site.bed.cluster.get(one))).toMatchObject(applied((one) => one));
    },
  );

  it('sends a password again only once its Secret has changed', async () => {
    const site = await upgradedFrom(release, 'instaclustr');
    site.edit('Secret/checkout-login', { data: { password: btoa('second') } });
    await site.bed.advance(2 * MINUTE);
    const users = site.vendor.clusters().flatMap((cluster) => cluster.users.get('checkout') ?? []);
    expect(users).toMatchObject([{ password: 'second' }]);
    expect(site.writes().filter((write) => !write.includes('/kafka/'))).toEqual([]);
  });

  it('finds the cluster of an unanswered create, and repeats a lost one only after 15 minutes', async () => {
    const { bed, vendor, now } = await upgradedFrom(release, 'instaclustr');
    const named = (name) => vendor.everCreated().filter(({ definition }) => definition.name === name);
    await bed.advance(14 * MINUTE);
    expect(named('unsent')).toEqual([]);
    await bed.advance(5 * MINUTE);
    for (const name of ['unanswered', 'unsent']) {
      expect(named(name).map(({ id }) => id)).toEqual([now(`Kafka/${name}`).status.id]);
      expect(condition(now(`Kafka/${name}`), 'Ready').status).toBe('True');
    }
  });

  it.each([
    ['rabbitmq', 'Shovel/unsent'],
    ['instaclustr', 'ClusterBackup/unsent'],
  ])('%s never repeats the request of %s, whose outcome cannot be looked up', async (provider, title) => {
    const { bed, now, writes } = await upgradedFrom(release, provider);
    await bed.advance(20 * MINUTE);
    expect(condition(now(title), 'Stalled')?.reason).toBe('OutcomeUnknown');
    expect(writes().filter((write) => /shovel|backup/.test(write))).toEqual([]);
  });

  it('holds the deletion of a queue until it is empty, and then finishes it', async () => {
    const { bed, broker, now } = await upgradedFrom(release, 'rabbitmq');
    await bed.advance(2 * MINUTE);
    expect(broker.api('GET', 'queues/shop/leaving').body.messages).toBe(1);
    broker.api('POST', 'queues/shop/leaving/get', {
      count: 1,
      ackmode: 'ack_requeue_false',
      encoding: 'auto',
    });
    await bed.advance(3 * MINUTE);
    expect([now('Queue/leaving'), broker.api('GET', 'queues/shop/leaving').status]).toEqual([undefined, 404]);
  });

  it('leaves a vhost in which a queue was retained', async () => {
    const { bed, broker, stored } = await upgradedFrom(release, 'rabbitmq');
    await bed.delete(stored('Vhost/archive'));
    await bed.advance(3 * MINUTE);
    expect(broker.api('GET', 'queues/archive/kept').status).toBe(200);
  });

  it('asks nobody again to confirm the deletion of a cluster, and lets the object go after it', async () => {
    const { bed, vendor, now } = await upgradedFrom(release, 'instaclustr');
    const cluster = vendor.clusters().find(({ definition }) => definition.name === 'leaving');
    await bed.advance(3 * MINUTE);
    expect(now('Kafka/leaving')).toBeDefined();
    cluster.delete();
    await bed.advance(6 * MINUTE);
    expect([now('Kafka/leaving'), cluster.confirmationsAsked]).toEqual([undefined, 1]);
  });

  it('finishes an uninstall once the Lease of the stopped run has lapsed', async () => {
    const { bed, now, writes } = await upgradedFrom(release, 'armada');
    await bed.advance(20_000);
    expect(writes()).toEqual([]);
    await bed.advance(2 * MINUTE);
    expect([now('ArmadaChart/leaving'), now('Deployment/leaving')]).toEqual([undefined, undefined]);
  });
});
