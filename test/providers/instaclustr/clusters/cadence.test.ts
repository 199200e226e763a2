import { expect, it } from 'vitest';
import { CASSANDRAS, KAFKAS, OPENSEARCHES } from '../../../../src/providers/instaclustr/resources.ts';
import { mergePatch } from '../../../../src/sandbox/kubernetes/merge-patch.ts';
import { actionsIn, plan } from '../../../commands/support.ts';
import { BOTH_WAYS, cadence, cassandra, control, CREATE, formerly, scene, secret } from '../scene.ts';

const full = (spec = {}, more = {}) =>
  cadence({
    packagedProvisioning: [{ solutionSize: 'Developer', useAdvancedVisibility: true, ...more }],
    ...spec,
  });
const members = (bed) => [CASSANDRAS, KAFKAS, OPENSEARCHES].flatMap((resource) => bed.cluster.list(resource));
const names = (clusters) => clusters.map(({ definition }) => definition.name).sort();
const ALL = ['cassandra-workflows', 'kafka-workflows', 'opensearch-workflows', 'workflows'];

async function runningPackage(manifest = full(), options = {}) {
  const at = scene(options);
  await at.bed.apply(manifest);
  await at.wait(3);
  return at;
}

it.each(BOTH_WAYS)('makes its package first, and deletes it last, the %s way', async (_, behaviour) => {
  const { bed, vendor, wait, reason, status } = await runningPackage(full({ privateNetwork: true }), {
    behaviour,
  });
  const [data, events, search, own] = ALL.map((name) => vendor.named(name)[0]);
  const target = ({ dataCentreId }) => ({ dependencyCdcId: dataCentreId, dependencyVpcType: 'VPC_PEERED' });
  expect([reason(full()), names(vendor.everCreated())]).toEqual(['Running', ALL]);
  expect(own.definition.standardProvisioning).toEqual([
    {
      targetCassandra: target(data),
      advancedVisibility: [{ targetKafka: target(events), targetOpenSearch: target(search) }],
    },
  ]);
  const shared = { bundledUseOnly: true, privateNetworkCluster: true };
  expect([data, events, search].map(({ definition }) => definition)).toMatchObject([
    {
      ...shared,
      cassandraVersion: '5.0.4',
      dataCentres: [
        {
          name: 'cassandra-cadence-dc',
          network: '10.51.0.0/16',
          nodeSize: 'CAS-DEV-t4g.small-5',
          privateIpBroadcastForDiscovery: true,
        },
      ],
    },
    {
      ...shared,
      kafkaVersion: '4.2.1',
      clientToClusterEncryption: true,
      dataCentres: [{ network: '10.52.0.0/16' }],
    },
    { ...shared, opensearchVersion: '2.11.1', dataCentres: [{ network: '10.53.0.0/16' }] },
  ]);
  expect(status(full()).packagedProvisioningClusterRefs.map(({ name }) => name)).toEqual(ALL.slice(0, 3));

  await bed.delete(full());
  expect(vendor.sent(/^DELETE/)).toHaveLength(1);
  await wait(3);
  expect([vendor.clusters(), members(bed)]).toEqual([[], []]);
});

it('cannot give up its advanced visibility, and deletes the whole package even so', async () => {
  const { bed, vendor, running, wait, reason } = await runningPackage();
  await running(cadence());
  expect(reason(cadence())).toBe('Conflict');
  await bed.delete(cadence());
  await wait(3);
  expect(vendor.clusters()).toEqual([]);
});

it('plans all four clusters', async () => {
  const { objects } = await plan(scene().bed, [full()]);
  expect(objects).toMatchObject([
    {
      action: 'create',
      steps: [/Cassandra/, /Kafka/, /OpenSearch/, /Cadence/].map((one) => expect.stringMatching(one)),
    },
  ]);
});

it('plans the deletion of all four, and of none while only a member is removed', async () => {
  const { bed } = await runningPackage();
  const removing = async (object) => actionsIn(await plan(bed, [], { base: [object] }));
  expect(await removing(full())).toEqual({
    'Cadence workflows': 'delete',
    'Cassandra cassandra-workflows': 'delete',
    'Kafka kafka-workflows': 'delete',
    'OpenSearch opensearch-workflows': 'delete',
  });
  expect(await removing(members(bed)[0])).toEqual({ 'Cassandra cassandra-workflows': 'blocked' });
});

it("takes the sizes of the operator's release", async () => {
  const bundledCassandraSpec = {
    nodeSize: 'CAS-x',
    network: '10.7.0.0/16',
    nodesNumber: 4,
    replicationFactor: 2,
    passwordAndUserAuth: false,
    privateIPBroadcastForDiscovery: false,
  };
  const { vendor } = await runningPackage(
    cadence({ packagedProvisioning: [{ useAdvancedVisibility: false, bundledCassandraSpec }] }),
  );
  expect(vendor.everCreated().map(({ definition }) => definition)).toMatchObject([
    {
      passwordAndUserAuth: false,
      dataCentres: [{ nodeSize: 'CAS-x', network: '10.7.0.0/16', numberOfNodes: 4, replicationFactor: 2 }],
    },
    { name: 'workflows' },
  ]);
});

it.each([
  [full({ version: '0.0.1' }), 'is not offered'],
  [full({ centre: { network: '10.253.0.0/16' } }), '10.256.0.0/16 must be a private range'],
  [full({ centre: { network: '192.168.0.0/16' } }), '192.169.0.0/16 must be a private range'],
  [full({}, { solutionSize: undefined }), 'needs bundledCassandraSpec'],
  [
    full({}, { bundledOpenSearchSpec: { nodeSize: 'SRH-x', network: '10.50.1.0/24', replicationFactor: 3 } }),
    'beside the Cadence',
  ],
  [
    full({}, { bundledOpenSearchSpec: { nodeSize: 'SRH-x', network: '10.9.0.0/16', replicationFactor: 9 } }),
    'numberOfRacks',
  ],
  [
    full({
      awsArchival: [{ archivalS3Uri: 's3://a', archivalS3Region: 'r', awsAccessKeySecretName: 'keys' }],
    }),
    'Waiting for Secret',
  ],
])('bills nothing for a Cadence that could not be created: %#', async (manifest, fault) => {
  const { bed, vendor, message } = await runningPackage(manifest);
  expect([message(manifest), members(bed), vendor.writes]).toEqual([expect.stringContaining(fault), [], []]);
});

it("uses and deletes no cluster that is another's", async () => {
  const { bed, vendor, running, wait, reason } = scene();
  const labels = { 'instaclustr.com/controlledBy': 'workflows' };
  await running(
    cassandra({ name: 'theirs' }, { name: 'cassandra-workflows', namespace: 'team', labels }),
    cassandra({}, { name: 'cassandra-workflows' }),
  );
  await running(cadence());
  expect(reason(cadence())).toBe('NameTaken');
  await bed.delete(cadence());
  await wait();
  expect([vendor.everCreated().length, vendor.sent(/^DELETE/)]).toEqual([2, []]);
});

it('deletes the package of a Cadence that was never created', async () => {
  const { bed, vendor, wait } = scene();
  await bed.apply(full());
  await bed.delete(full());
  await wait(3);
  expect([names(vendor.everCreated()), vendor.clusters()]).toEqual([ALL.slice(0, 3), []]);
});

it('leaves the package to a Cadence that it found and did not adopt', async () => {
  const { bed, vendor, running, wait, reason } = await runningPackage();
  bed.cluster.patch(full(), { metadata: { finalizers: null } });
  bed.cluster.delete(full());
  await running(full());
  expect(reason(full())).toBe('AdoptionRequired');
  await bed.delete(full());
  await wait();
  expect([members(bed).length, vendor.sent(/^DELETE/)]).toEqual([3, []]);
});

it('retains the package with the Cadence, even when all are deleted at once', async () => {
  const { bed, vendor, wait } = await runningPackage(control(full(), 'deletion-policy', 'retain'));
  await bed.delete(...members(bed));
  await bed.delete(full());
  await wait(2);
  expect([members(bed), bed.cluster.find(full()), vendor.sent(/^DELETE/)]).toEqual([[], undefined, []]);
});

it("keeps a member's cluster for as long as the Cadence runs on it", async () => {
  const { bed, vendor, wait, reason } = await runningPackage(
    cadence({ twoFactorDelete: [{ email: 'ops@example.com' }] }),
  );
  const [member] = members(bed);
  await bed.delete(member, cadence());
  await wait(5);
  const asked = () => vendor.everCreated().map(({ confirmationsAsked }) => confirmationsAsked);
  expect([reason(member), asked()]).toEqual(['StillAttached', [0, 1]]);
  vendor.named('workflows')[0].delete();
  await wait(3);
  expect(asked()).toEqual([1, 1]);
});

it("takes over the operator's package, whose spec has both provisionings, with no write", async () => {
  const before = await runningPackage(cadence());
  const { bed, vendor, wait, reason } = scene();
  const [data, own] = before.vendor.sent(CREATE).map(({ body }) => vendor.existing(JSON.parse(body)));
  const [
    {
      apiVersion,
      kind,
      metadata: { name, labels },
      spec,
    },
  ] = members(before.bed);
  const member = { apiVersion, kind, metadata: { name, labels, namespace: 'default' }, spec };
  const { standardProvisioning } = own.definition;
  await bed.apply(
    formerly(cadence({ standardProvisioning }), { id: own.id }),
    formerly(member, { id: data.id }),
  );
  await wait(2);
  expect([reason(cadence()), reason(member), vendor.writes]).toEqual(['Running', 'Running', []]);
  await bed.delete(cadence());
  await wait(3);
  expect(vendor.clusters()).toEqual([]);
});

it("sends the archival keys from their Secret, and another namespace's only with consent", async () => {
  const { bed, vendor, running, reason, status } = scene();
  const keys = { awsAccessKeyId: 'the-key-id', awsSecretAccessKey: 'the-secret-key' };
  const bucket = { archivalS3Uri: 's3://history', archivalS3Region: 'us-east-1' };
  const manifest = mergePatch(cadence(), {
    spec: {
      packagedProvisioning: null,
      sharedProvisioning: [{ useAdvancedVisibility: false }],
      awsArchival: [{ ...bucket, awsAccessKeySecretName: 'keys', awsAccessKeySecretNamespace: 'vault' }],
    },
  });
  await running(manifest, secret('keys', keys, { namespace: 'vault' }));
  expect(reason(manifest)).toBe('ReferenceNotAllowed');
  await bed.apply(control(secret('keys', keys, { namespace: 'vault' }), 'allowed-namespaces', 'default'));
  await running(manifest);
  await running(manifest);
  expect([reason(manifest), vendor.clusters()[0].definition.awsArchival]).toEqual([
    'Running',
    [{ ...bucket, ...keys }],
  ]);
  expect(JSON.stringify([bed.logs, status(manifest), bed.cluster.get(manifest).metadata])).not.toContain(
    'the-secret-key',
  );
});
