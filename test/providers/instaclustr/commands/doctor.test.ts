import { expect, it } from 'vitest';
import { instaclustr } from '../../../../src/providers/instaclustr/index.ts';
import { mergePatch } from '../../../../src/sandbox/kubernetes/merge-patch.ts';
import { readSettings } from '../../../../src/sdk/settings.ts';
import {
  cadence,
  cassandra,
  control,
  CREDENTIALS,
  example,
  formerly,
  kafka,
  kafkaConnect,
  maintenance,
  nodeReload,
  postgresql,
  redis,
  scene,
  zookeeper,
} from '../scene.ts';

const RUNNING = { id: 'c1', state: 'RUNNING' };
const CLUSTERS = [cassandra(), postgresql(), redis(), kafkaConnect(), zookeeper()];
const member = (namespace) =>
  formerly(
    cassandra(
      {},
      { name: 'cassandra-workflows', namespace, labels: { 'instaclustr.com/controlledBy': 'workflows' } },
    ),
    RUNNING,
  );
const inTeam = (manifest) => mergePatch(manifest, { metadata: { namespace: 'team' } });

/** Each finding's code, and the objects that its message starts or ends with. */
async function diagnose(objects, { bed } = scene(), namespaces = '*') {
  const env = { ...CREDENTIALS, HAWSER_INSTACLUSTR_NAMESPACES: namespaces };
  const settings = readSettings(instaclustr.settings, {}, env);
  for (const object of objects) bed.cluster.apply(object);
  const findings = [
    ...(await bed.run(instaclustr.predecessor.examine(settings))),
    ...(await bed.run(instaclustr.examine(settings))),
  ];
  return findings.map(({ severity, code, message }) =>
    [severity, code, ...(message.match(/(?<=[A-Z]\w+ )\w+\/[\w-]+/g) ?? [])].join(' '),
  );
}

it("finds nothing in the operator's running clusters and finished reloads", async () => {
  const done = mergePatch(nodeReload(), { status: { completedNodes: nodeReload().spec.nodes } });
  expect(await diagnose([...CLUSTERS.map((one) => formerly(one, RUNNING)), done])).toEqual([]);
});

it('finds nothing in what Hawser has made', async () => {
  const site = scene();
  await site.bed.apply(...CLUSTERS, kafka(), cadence());
  await site.wait(3);
  expect(await diagnose([], site)).toEqual([]);
});

it.each([...CLUSTERS, cadence({ packagedProvisioning: null })].map((one) => [one.kind, one]))(
  'names a %s that was found deleted, that is yet to be billed, or that will stall',
  async (_, manifest) => {
    const name = `default/${manifest.metadata.name}`;
    const twice = formerly(
      mergePatch(manifest, { spec: { twoFactorDelete: [{ email: 'a' }, { email: 'b' }] } }),
      RUNNING,
    );
    expect([
      await diagnose([formerly(manifest, { id: 'c1', state: 'DELETED' })]),
      await diagnose([manifest]),
      await diagnose([control(manifest, 'paused', 'true')]),
      await diagnose([twice]),
    ]).toEqual([
      [`note ExternalDeleted ${name}`],
      [`note LeftUndone ${name}`],
      [],
      [`problem InvalidSpec ${name}`],
    ]);
  },
);

it('names the reloads and moves that Hawser will carry on with, and those without an account', async () => {
  const stuck = mergePatch(nodeReload(), { status: { nodeInProgress: nodeReload().spec.nodes[0] } });
  expect(await diagnose([stuck, maintenance()], scene(), 'other')).toEqual([
    'note LeftUndone default/after-the-sale default/new-timeout',
    'problem NamespaceNotAllowed default/after-the-sale default/new-timeout',
  ]);
});

it("says that deleting the operator's Cadence now deletes its package, unless that is retained", async () => {
  const packaged = formerly(cadence(), RUNNING);
  expect(await diagnose([packaged, member('default')])).toEqual([
    'note GoesWithCadence default/cassandra-workflows',
  ]);
  expect(await diagnose([packaged, control(member('default'), 'deletion-policy', 'retain')])).toEqual([]);
});

it('names a package whose Cadence is gone, or in another namespace', async () => {
  expect(await diagnose([formerly(cadence(), RUNNING), member('team')])).toEqual([
    'note OrphanedPackage team/cassandra-workflows',
  ]);
});

it("names what needs another namespace's consent", async () => {
  const site = scene();
  const { id } = await site.running(kafka(), kafkaConnect());
  const database = await site.running(postgresql());
  const [{ maintenanceEventId }] = maintenance().spec.maintenanceEventsReschedule;
  const upcoming = [{ id: maintenanceEventId }];
  site.bed.cluster.setStatus(kafka(), { ...site.status(kafka()), maintenanceEvents: [{ upcoming }] });
  const managed = (more) => ({
    targetCluster: [{ managedCluster: [{ kafkaConnectVpcType: 'KAFKA_VPC', ...more }] }],
  });
  const sourceCluster = [{ alias: 'a', managedCluster: [{ sourceKafkaClusterId: id, usePrivateIps: true }] }];
  const objects = [
    kafkaConnect(managed({ clusterRef: { name: 'orders', namespace: 'default' } }), { name: 'by-name' }),
    kafkaConnect(managed({ targetKafkaClusterId: id }), { name: 'by-id' }),
    // It has its cluster, and needs the Kafka no more.
    formerly(kafkaConnect(managed({ targetKafkaClusterId: id }), { name: 'running' }), RUNNING),
    postgresql({ pgRestoreFrom: { clusterId: database.id } }),
    example('mirror')({ clusterRef: { namespace: 'default' } }, { name: 'into' }),
    example('mirror')({ sourceCluster }, { name: 'from' }),
    nodeReload({ nodes: [{ nodeID: database.nodes[0].id }] }),
    maintenance(),
  ].map(inTeam);
  const refused = (await diagnose(objects, site)).filter((one) => one.includes('ReferenceNotAllowed'));
  expect(new Set(refused.map((one) => one.split(' ')[2]))).toEqual(
    new Set(
      ['by-name', 'by-id', 'ledger', 'into', 'from', 'new-timeout', 'after-the-sale'].map(
        (name) => `team/${name}`,
      ),
    ),
  );
});
