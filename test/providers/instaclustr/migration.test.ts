import { describe, expect, it } from 'vitest';
import { handBack } from '../../../src/commands/hand-back.ts';
import { instaclustr } from '../../../src/providers/instaclustr/index.ts';
import { readSettings } from '../../../src/sdk/settings.ts';
import { kafkaBody, openSearchBody } from '../../sandbox/instaclustr/vendor.ts';
import {
  acl,
  ADDRESS,
  backup,
  control,
  copyOf,
  CREDENTIALS,
  examples,
  formerly,
  kafka,
  kafkaUser,
  OLD_FINALIZER,
  onPremises,
  plan,
  rule,
  scene,
  secret,
  topic,
} from './scene.ts';

const settings = readSettings(instaclustr.settings, { 'instaclustr-url': ADDRESS }, CREDENTIALS);

it('imports an account so that the plan is empty, and applying it writes nothing', async () => {
  const { bed, vendor, wait, condition } = scene();
  const restProxy = [
    {
      version: '5.0.0',
      integrateRestProxyWithSchemaRegistry: true,
      schemaRegistryPassword: 'registry-secret',
    },
  ];
  const own = {
    providerAccountName: 'ours',
    awsSettings: [{ customVirtualNetworkId: 'vpc-1' }],
    tags: [
      { key: 'hawser-uid', value: 'old' },
      { key: 'a b', value: 'c' },
    ],
  };
  const { id: clusterId } = vendor.existing(
    kafkaBody(
      { name: 'Orders_1', restProxy, twoFactorDelete: [{ confirmationEmail: 'ops@example.com' }] },
      own,
    ),
  );
  vendor.existing(kafkaBody());
  vendor.existing(kafkaBody());
  vendor
    .existing(openSearchBody({ knnPlugin: true, dataNodes: [{ nodeSize: 'SRH-big', nodeCount: 3 }] }))
    .backups.push({ start: bed.clock.now() });
  for (const name of ['A.b', 'a_b', '__consumer_offsets']) {
    vendor.console('POST', '/resources/applications/kafka/topics/v2', {
      clusterId,
      topic: name,
      partitions: 2,
      replicationFactor: 3,
    });
  }
  vendor.console('POST', '/resources/applications/kafka/acls/v2', {
    clusterId,
    userQuery: 'checkout',
    acls: acl().spec.acls,
  });
  vendor.console('POST', '/resources/network-firewall-rules/v2', {
    clusterId,
    type: 'KAFKA',
    network: '192.0.2.0/24',
  });
  await wait();

  const { manifests } = await bed.run(
    instaclustr.importer.run({ settings, documents: [], includeSecrets: false }),
  );
  expect(new Set(manifests.map(({ kind, metadata }) => `${kind} ${metadata.name}`)).size).toBe(8);
  expect(JSON.stringify(manifests)).not.toMatch(/registry-secret|hawser-uid|assword/);
  expect(await plan(bed, manifests)).toMatchObject({ result: 'in-step', summary: { none: 8 } });
  await bed.apply(...manifests);
  expect([new Set(manifests.map((each) => condition(each).status)), vendor.writes]).toEqual([
    new Set(['True']),
    [],
  ]);
});

it('plans new clusters and what goes into them as creates', async () => {
  const { bed, vendor } = scene();
  const clusters = ['kafka', 'opensearch', 'kafkauser', 'opensearchuser'].flatMap(examples);
  const { objects } = await plan(bed, [...clusters, topic(), acl(), rule(), backup()]);
  expect(objects.map(({ action, message }) => [action, message])).toEqual(
    Array.from({ length: 8 }, () => ['create', undefined]),
  );
  expect(objects.flatMap(({ steps }) => steps)).toEqual(
    expect.arrayContaining([
      'create user "checkout" on the cluster of Kafka default/orders',
      'back up the cluster of OpenSearch default/catalogue',
    ]),
  );
  expect(vendor.writes).toEqual([]);
});

it('plans a backup of a cluster that exists, and nothing for a user whose cluster cannot be created', async () => {
  const { bed, vendor } = scene();
  const { id } = vendor.existing(openSearchBody());
  const unoffered = kafka({ version: '0.1', userRefs: [{ name: 'checkout', namespace: 'default' }] });
  const { objects } = await plan(bed, [
    unoffered,
    ...examples('kafkauser'),
    backup({ clusterRef: null, clusterId: id }),
  ]);
  expect(objects.slice(1)).toMatchObject([
    { kind: 'KafkaUser', action: 'blocked', reason: 'WaitingForDependency', steps: [] },
    { kind: 'ClusterBackup', action: 'create', steps: [`back up cluster ${id}`] },
  ]);
});

it('finds what a takeover would trip over', async () => {
  const { bed } = scene();
  const unserved = {
    apiVersion: 'clusters.instaclustr.com/v1beta1',
    kind: 'MongoDB',
    plural: 'mongodbs',
  };
  bed.cluster.install(unserved);
  const findings = async () =>
    (await bed.run(instaclustr.predecessor.examine(settings))).map(
      ({ code, message }) => `${code}: ${message}`,
    );
  expect(await findings()).toEqual([]);
  for (const object of [
    { ...unserved, metadata: { name: 'ledger' } },
    onPremises(),
    kafka({ userRefs: [{ name: 'checkout', namespace: 'default' }] }, { namespace: 'team' }),
    formerly(kafkaUser(), {}, `${OLD_FINALIZER}_default_checkout`),
    secret('checkout-login', { username: 'alice', password: 'password' }),
  ]) {
    bed.cluster.apply(object);
  }
  expect(await findings()).toEqual(
    [
      /^UnservedKind: .*MongoDB default\/ledger/,
      /^KubeVirtDisabled/,
      /^ReferenceNotAllowed: Kafka team/,
      /^ClippedCredentials: .*"alic"/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
});

describe('handing back', () => {
  it("restores the operator's finalizers and a lost id, says what to edit, and is harmless twice", async () => {
    const { bed, running, status } = scene();
    const login = secret('checkout-login', { username: 'alice', password: 'password' });
    const cluster = await running(
      kafka({ userRefs: [{ name: 'checkout', namespace: 'default' }] }),
      kafkaUser(),
      login,
      topic(),
    );
    bed.cluster.setStatus(kafka(), {});
    const run = () =>
      handBack({
        kinds: bed.kinds,
        predecessor: instaclustr.predecessor,
        settings,
        io: bed.runtime.io,
        dryRun: false,
      });

    const { notes, failures } = await run();
    expect([status(kafka()).id, failures.size]).toEqual([cluster.id, 0]);
    expect(
      [kafka(), topic(), kafkaUser()].flatMap((each) => bed.cluster.get(each).metadata.finalizers),
    ).toEqual([OLD_FINALIZER, OLD_FINALIZER, `${OLD_FINALIZER}_default_checkout`]);
    expect([...notes]).toEqual(
      [
        `hawser-uid: ${bed.cluster.get(kafka()).metadata.uid}`,
        'with a newline',
        `spec.clusterId to ${cluster.id}`,
      ].map((words) => expect.stringContaining(words)),
    );
    expect((await run()).steps.size).toBe(0);
  });

  it('warns where the operator would delete or create what Hawser would not', async () => {
    const { bed, running } = scene();
    const byId = topic({ clusterRef: null, clusterId: (await running(kafka())).id });
    await bed.apply(control(byId, 'deletion-policy', 'retain'));
    await bed.apply(
      copyOf(bed.cluster.get(kafka()), { name: 'copy' }),
      copyOf(bed.cluster.get(byId), { name: 'copy' }),
      control(kafkaUser(), 'deletion-policy', 'retain'),
    );
    const said = async (ref) =>
      (await bed.run(instaclustr.predecessor.handBack(bed.cluster.get(ref), settings))).notes.join();
    for (const spared of [byId, topic({}, { name: 'copy' }), kafkaUser()])
      expect(await said(spared)).toContain('deleting the object deletes what it names');
    expect(await said(kafka())).not.toContain('deletes');
    expect(await said(kafka({}, { name: 'copy' }))).toContain('will create one, though one may exist');
  });
});

it('advises to orphan what an unserved object owns', async () => {
  const { bed } = scene();
  const certificates = {
    apiVersion: 'kafkamanagement.instaclustr.com/v1beta1',
    kind: 'UserCertificate',
    plural: 'usercertificates',
  };
  bed.cluster.install(certificates);
  bed.cluster.apply({ ...certificates, metadata: { name: 'checkout' } });
  const [{ remedy }] = await bed.run(instaclustr.predecessor.examine(settings));
  expect(remedy).toMatch(/--cascade=orphan.*private key/);
});
