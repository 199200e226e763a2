import { readdirSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { mergePatch } from '../../../src/sandbox/kubernetes/merge-patch.ts';
import {
  cadence,
  core,
  kafka,
  kafkaConnect,
  maintenance,
  nodeReload,
  OLD_FINALIZER,
  postgresql,
  redis,
  zookeeper,
} from '../../providers/instaclustr/scene.ts';
import { readManifests, ref } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { lacks, upstream } from '../../support/needs.ts';
import { STACK_NEEDS } from '../../support/stack.ts';
import { startSite, startVendor } from './site.ts';

const theirs = (folder, pattern) =>
  readdirSync(upstream('instaclustr', folder))
    .filter((file) => pattern.test(file))
    .flatMap((file) => readManifests(upstream('instaclustr', folder, file)));

describe.skipIf(lacks(...STACK_NEEDS, 'upstream'))("Instaclustr's other kinds of cluster", () => {
  let vendor, site, cluster;
  const heirloom = zookeeper({}, { finalizers: [OLD_FINALIZER] });
  const login = core('Secret', 'default-user-password-locks');

  beforeAll(async () => {
    vendor = await startVendor();
    const { nodesNumber: numberOfNodes, ...centre } = heirloom.spec.dataCentres[0];
    const { id } = vendor.existing({
      name: 'locks',
      zookeeperVersion: heirloom.spec.version,
      slaTier: 'NON_PRODUCTION',
      privateNetworkCluster: false,
      dataCentres: [{ ...centre, numberOfNodes }],
    });
    site = await startSite(vendor, {
      async before(cluster) {
        await cluster.apply(theirs('crds-more/main', /^clusters\./));
        await cluster.untilServed(theirs('crds-more/main', /zookeepers/)[0]);
        await cluster.apply(heirloom);
        await cluster.patchStatus(heirloom, { id, state: 'RUNNING' });
        const {
          apiVersion,
          kind,
          metadata: { name, uid },
        } = await cluster.get(heirloom);
        const ownerReferences = [{ apiVersion, kind, name, uid }];
        await cluster.apply(
          mergePatch(login, { metadata: { ownerReferences }, stringData: { password: 'as it was' } }),
        );
      },
    });
    cluster = site.cluster;
  });
  afterAll(() => Promise.all([site?.stop(), vendor?.close()]));

  it("takes over the operator's cluster and its Secret, with no write", async () => {
    const { metadata } = await site.expectReason(heirloom, 'Running');
    await eventually(async () => {
      expect((await cluster.get(heirloom)).status.defaultUserSecretRef?.name).toBe(login.metadata.name);
      expect(await cluster.get(login)).toMatchObject({
        metadata: { ownerReferences: [{ uid: metadata.uid, controller: true }] },
        data: { password: btoa('as it was') },
      });
    });
    expect(vendor.writes).toEqual([]);
  });

  it.each(['main', 'v0.1.5'])('the API server stores each sample of %s as it is written', async (version) => {
    const samples = theirs(`examples-more/${version}`, /clusters_v1beta1|maintenanceevents/);
    expect(samples.length).toBeGreaterThan(6);
    for (const [index, sample] of samples.entries()) {
      // A namespace of its own, since samples share names. Paused, since the ids in them are of no account.
      const namespace = `${version.replaceAll('.', '-')}-${index}`;
      const placed = mergePatch(sample, {
        metadata: { namespace, annotations: { 'hawser.dev/paused': 'true' } },
      });
      await cluster.createNamespace(namespace);
      // Some have a key without a value, which a server-side apply refuses.
      await cluster.kubectl(['apply', '-f', '-'], JSON.stringify(placed));
      const withoutNulls = JSON.parse(JSON.stringify(sample.spec, (_, value) => value ?? undefined));
      expect((await cluster.get(placed)).spec).toEqual(withoutNulls);
    }
  });

  it('a PostgreSQL gets its configuration, a reload and a new password', async () => {
    await cluster.apply(postgresql());
    const { status } = await site.expectReason(postgresql(), 'Running');
    const [remote] = vendor.named('ledger');
    await cluster.apply(nodeReload({ nodes: [{ nodeID: status.dataCentres[0].nodes[0].id }] }));
    await site.expectReason(nodeReload(), 'Completed');
    await cluster.patch(core('Secret', 'default-user-password-ledger'), {
      data: { password: btoa('Second-one') },
    });
    await eventually(() => expect(remote.changedPassword).toBe('Second-one'));
    expect([[...remote.configuration], remote.reloads.length]).toEqual([[['statement_timeout', '30000']], 1]);
  });

  it('a KafkaConnect waits for its Kafka, a Redis runs, and its maintenance is moved', async () => {
    await cluster.apply([kafkaConnect(), kafka(), redis()]);
    for (const each of [kafkaConnect(), redis()]) await site.expectReason(each, 'Running');
    const [{ maintenanceEventId: id, scheduledStartTime }] = maintenance().spec.maintenanceEventsReschedule;
    const event = { id, description: 'Patching', start: Date.UTC(2030, 0), end: Date.UTC(2030, 0, 2) };
    vendor.named('sessions')[0].maintenance.push(event);
    await cluster.apply(maintenance());
    await site.expectReason(maintenance(), 'Completed');
    expect(event.start).toBe(Date.parse(scheduledStartTime));
  });

  it('a packaged Cadence makes its Cassandra, and deletes it', async () => {
    const member = ref(cadence().apiVersion, 'Cassandra', 'cassandra-workflows', 'default');
    await cluster.apply(cadence());
    await site.expectReason(cadence(), 'Running');
    await cluster.delete(cadence());
    await site.expectGone(cadence(), member);
    const states = ['workflows', 'cassandra-workflows']
      .flatMap((name) => vendor.named(name))
      .map(({ state }) => state);
    expect([states, vendor.violations]).toEqual([['DELETED', 'DELETED'], []]);
  });
});
