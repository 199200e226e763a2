import { describe, expect, it } from 'vitest';
import { instaclustr } from '../../../../src/providers/instaclustr/index.ts';
import { handingBack, importing, plan } from '../../../commands/support.ts';
import { kafkaBody, openSearchBody } from '../../../sandbox/instaclustr/vendor.ts';
import {
  acl,
  backup,
  control,
  copyOf,
  example,
  examples,
  formerly,
  kafka,
  kafkaUser,
  OLD_FINALIZER,
  onPremises,
  rule,
  scene,
  secret,
  topic,
} from '../scene.ts';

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

  const { manifests } = await importing(bed);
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
    (await bed.run(instaclustr.predecessor.examine(bed.settings))).map(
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
      /^LeftUndone: .*Kafka default\/factory/,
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

    const { notes, failures } = await handingBack(bed);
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
    expect((await handingBack(bed)).steps.size).toBe(0);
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
      (await bed.run(instaclustr.predecessor.handBack(bed.cluster.get(ref), bed.settings))).notes.join();
    for (const spared of [byId, topic({}, { name: 'copy' }), kafkaUser()])
      expect(await said(spared)).toContain('deleting the object deletes what it names');
    expect(await said(kafka())).not.toContain('deletes');
    expect(await said(kafka({}, { name: 'copy' }))).toContain('will create one, though one may exist');
  });
});

it('advises to orphan what an unserved object owns', async () => {
  const { bed } = scene();
  const forks = { apiVersion: 'kafkamanagement.instaclustr.com/v1beta1', kind: 'Fork', plural: 'forks' };
  bed.cluster.install(forks);
  bed.cluster.apply({ ...forks, metadata: { name: 'checkout' } });
  const [{ remedy }] = await bed.run(instaclustr.predecessor.examine(bed.settings));
  expect(remedy).toMatch(/--cascade=orphan.*private key/);
});

it('names each PostgreSQLUser, the finalizers that it left, and the rules that were made for it', async () => {
  const { bed } = scene();
  const users = { apiVersion: rule().apiVersion, kind: 'PostgreSQLUser', plural: 'postgresqlusers' };
  const finalizers = [`${OLD_FINALIZER}_default_app`];
  bed.cluster.install(users);
  for (const object of [
    {
      ...users,
      metadata: { name: 'app', finalizers },
      spec: { secretRef: { name: 'login', namespace: 'default' } },
    },
    secret('login', { username: 'app' }, { finalizers }),
    rule({ clusterRef: null, clusterId: 'c1' }, { name: 'firewall-rule-c1-node-a' }),
    rule(),
  ])
    bed.cluster.apply(object);
  expect(await bed.run(instaclustr.predecessor.examine(bed.settings))).toMatchObject([
    {
      code: 'UnservedKind',
      message: expect.stringMatching(/: PostgreSQLUser default\/app$/),
      remedy: expect.stringMatching(
        /_app from PostgreSQLUser default\/app, .*_app from Secret default\/login/,
      ),
    },
    { code: 'NodeFirewallRules', message: expect.stringMatching(/: \w+ default\/firewall-rule-c1-node-a$/) },
  ]);
});

describe('keyed resources and certificates', () => {
  const peering = example('awsvpcpeering');
  const host = kafka({ userRefs: [{ name: 'checkout', namespace: 'default' }] });
  const all = (...kinds) => kinds.map((kind) => example(kind)());

  it('are planned as creates beside their new cluster, and beside one that runs', async () => {
    const { bed, vendor, running } = scene();
    const manifests = all('awsvpcpeering', 'awsencryptionkey', 'usercertificate');
    const { objects } = await plan(bed, [host, ...examples('kafkauser'), ...manifests]);
    expect([objects.map(({ action }) => action), vendor.writes]).toEqual([Array(5).fill('create'), []]);

    await running(host, ...examples('kafkauser'));
    const later = await plan(bed, manifests);
    expect(later.objects.map(({ action, steps }) => [action, ...steps])).toEqual([
      ['create', 'create AWS peering 123456789012 vpc-0123456789abcdef0'],
      ['create', expect.stringMatching(/^create encryption key arn:/)],
      ['create', 'create Secret default/checkout-csr', 'create a certificate for KafkaUser default/checkout'],
    ]);
  });

  it('are imported so that applying them writes nothing', async () => {
    const { bed, vendor, wait, reason } = scene();
    const at = (cloudProvider, more) =>
      vendor.existing(
        kafkaBody({ name: cloudProvider, privateNetworkCluster: true }, { cloudProvider, ...more }),
      );
    const aws = at('AWS_VPC', { privateLink: [{ advertisedHostname: 'kafka.example' }] });
    const byId = (kind, spec) =>
      control(example(kind)({ clusterRef: null, ...spec }), 'deletion-policy', 'retain');
    const made = [
      byId('awsvpcpeering', { cdcId: aws.dataCentreId }),
      byId('azurevnetpeering', { cdcId: at('AZURE_AZ').dataCentreId }),
      byId('gcpvpcpeering', { cdcId: at('GCP').dataCentreId }),
      byId('awsendpointserviceprincipal', { clusterDataCenterId: aws.dataCentreId }),
      byId('awssecuritygroupfirewallrule', { clusterId: aws.id }),
      byId('exclusionwindow', { clusterId: aws.id }),
      byId('opensearchegressrules', { clusterId: vendor.existing(openSearchBody()).id }),
      byId('awsencryptionkey'),
    ];
    await bed.apply(...made);
    await wait();
    await bed.delete(...made);
    const writes = vendor.writes.length;

    const { manifests } = await importing(bed);
    const keyed = manifests.filter(({ apiVersion }) => !apiVersion.startsWith('clusters.'));
    const kindsOf = (all) => all.map(({ kind }) => String(kind)).sort((a, b) => a.localeCompare(b));
    expect(kindsOf(keyed)).toEqual(kindsOf(made));
    expect(await plan(bed, manifests)).toMatchObject({ result: 'in-step' });
    await bed.apply(...manifests);
    expect([new Set(keyed.map(reason)), vendor.writes.length]).toEqual([new Set(['InSync']), writes]);
  });

  it('are handed back with their ids, so that the operator creates none again', async () => {
    const { bed, vendor, running, status } = scene();
    const manifests = all('awsvpcpeering', 'usercertificate');
    await running(host, ...examples('kafkauser'), ...manifests);
    vendor.loseReply(/^POST/);
    vendor.behaviour.listingDelay = Infinity;
    await bed.apply(example('exclusionwindow')());
    const ids = () => [status(manifests[0]).id, status(manifests[1]).certId];
    const before = ids();
    for (const one of manifests) bed.cluster.setStatus(one, {});
    const { notes } = await handingBack(bed);
    expect([ids(), manifests.flatMap((one) => bed.cluster.get(one).metadata.finalizers)]).toEqual([
      before,
      [OLD_FINALIZER, OLD_FINALIZER],
    ]);
    expect([...notes].join()).toContain(
      'no exclusion window, so the operator will create one, though one may exist',
    );
  });

  it('are named by doctor if they lack a consent, or will stall', async () => {
    const { bed, running } = scene();
    const { dataCentreId: cdcId } = await running(kafka());
    bed.cluster.apply(peering({ clusterRef: { namespace: 'default' } }, { namespace: 'by-name' }));
    bed.cluster.apply(peering({ clusterRef: null, cdcId }, { namespace: 'by-id' }));
    bed.cluster.apply(formerly(peering(), { id: 'gone', statusCode: 'DELETED' }));
    const findings = [
      ...(await bed.run(instaclustr.predecessor.examine(bed.settings))),
      ...(await bed.run(instaclustr.examine(bed.settings))),
    ];
    expect(findings.map(({ code, message }) => `${code} ${/AWSVPCPeering (\S+)/.exec(message)[1]}`)).toEqual([
      'ReferenceNotAllowed by-name/shop',
      'ExternalDeleted default/shop',
      'ReferenceNotAllowed by-id/shop',
    ]);
  });
});
