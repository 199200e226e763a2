import { readdirSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { instaclustr } from '../../../../src/providers/instaclustr/index.ts';
import { MACHINES } from '../../../../src/providers/instaclustr/resources.ts';
import { mergePatch } from '../../../../src/sandbox/kubernetes/merge-patch.ts';
import { SECRETS, secretValue, SERVICES } from '../../../../src/sdk/kube/objects.ts';
import { audit, importing, plan } from '../../../commands/support.ts';
import { readManifests } from '../../../support/kube-api.ts';
import { lacks, upstream } from '../../../support/needs.ts';
import {
  backup,
  BOTH_WAYS,
  cadence,
  cassandra,
  control,
  core,
  CREATE,
  examples,
  formerly,
  kafka,
  kafkaConnect,
  maintenance,
  nodeReload,
  OLD_FINALIZER,
  postgresql,
  redis,
  RESIZE,
  scene,
  zookeeper,
} from '../scene.ts';

const JAAS = 'a login with a password';
const external = (more = {}) => [
  { externalCluster: [{ bootstrapServers: 'kafka:9092', saslJaasConfig: JAAS, ...more }] },
];
const ALONE = {
  Cassandra: cassandra,
  PostgreSQL: postgresql,
  Redis: redis,
  KafkaConnect: (spec) => kafkaConnect({ targetCluster: external(), ...spec }),
  Cadence: (spec) =>
    cadence({ packagedProvisioning: null, sharedProvisioning: [{ useAdvancedVisibility: true }], ...spec }),
  Zookeeper: zookeeper,
};
const [[, LIKELY], [, CONTRARY]] = BOTH_WAYS;
const lastBody = (vendor, pattern) => JSON.parse(vendor.sent(pattern).at(-1).body);

/** A cluster as the manifest describes it, which no object of this scene made. */
async function preexisting(vendor, manifest) {
  const elsewhere = scene();
  const made = await elsewhere.running(manifest);
  const cluster = vendor.existing(lastBody(elsewhere.vendor, CREATE));
  for (const entry of made.configuration) cluster.configuration.set(...entry);
  return cluster;
}

describe.each([
  ['Cassandra', 9042, 6, 'iccassandra'],
  ['PostgreSQL', 5432, 2, 'icpostgresql'],
  ['Redis', 6379, 6],
  ['KafkaConnect', 8083, 3, 'ickafkaconnect'],
  ['Cadence', 7933, 2],
  ['Zookeeper', 2181, 3, 'iczookeeper'],
])('a %s', (kind, port, nodes, username) => {
  const make = ALONE[kind];
  const { name } = make().metadata;

  it('is found again when its reply is lost, is published, and is deleted', async () => {
    const { bed, vendor, running, wait, reason } = scene();
    vendor.loseReply(CREATE);
    const cluster = await running(make());
    await wait(20);
    expect([reason(make()), vendor.everCreated().length]).toEqual(['Running', 1]);
    const [{ addresses, ports }] = bed.cluster.get(core('Endpoints', `${name}-service`)).subsets;
    expect([addresses.length, ports[0].port]).toEqual([nodes, port]);
    expect(
      bed.cluster.list(SECRETS).map((one) => ['username', 'password'].map((key) => secretValue(one, key))),
    ).toEqual(username ? [[username, cluster.defaultUserPassword]] : []);
    await bed.delete(make());
    await wait();
    expect([vendor.clusters(), bed.cluster.find(make())]).toEqual([[], undefined]);
  });

  it('that the operator left is taken over with no write, also where nothing new can be created', async () => {
    const { vendor, running, wait, condition } = scene({
      behaviour: { ...CONTRARY, extensionForm: 'names' },
    });
    vendor.behaviour.offersRedisAndZookeeper = true;
    const { id } = await preexisting(vendor, make());
    vendor.behaviour.offersRedisAndZookeeper = false;
    const tagged = make().spec.dataCentres.map((centre) => ({ ...centre, accountName: 'INSTACLUSTR' }));
    await running(formerly(make({ dataCentres: tagged }), { id, state: 'RUNNING' }));
    await wait(3);
    expect([condition(make()).reason, condition(make(), 'Drifted').status, vendor.writes]).toEqual([
      'Running',
      'False',
      [],
    ]);
  });

  it('is named by an audit until an object has it', async () => {
    const { bed, vendor, running } = scene();
    const { id } = await preexisting(vendor, make());
    await running(kafka());
    async function undeclared() {
      const { report } = await audit(bed);
      return [...report.errors, ...report.undeclared.map((one) => one.kind)];
    }
    expect(await undeclared()).toEqual([kind]);
    await running(control(make(), 'adopt', id));
    expect(await undeclared()).toEqual([]);
  });

  it('is imported so that the plan is empty', async () => {
    const { bed, vendor, running, condition } = scene();
    await preexisting(vendor, make());
    const { manifests } = await importing(bed);
    expect(manifests).toMatchObject([{ kind, spec: { dataCentres: make().spec.dataCentres } }]);
    expect(JSON.stringify(manifests)).not.toContain(JAAS);
    expect(await plan(bed, manifests)).toMatchObject({ result: 'in-step' });
    await running(...manifests);
    expect([condition(manifests[0]).status, vendor.writes]).toEqual(['True', []]);
  });
});

it.each([
  ['PostgreSQL', { nodeSize: 'PGS-large-80' }, { nodeSize: 'PGS-large-80' }],
  ['Redis', { masterNodes: 5 }, { masterNodes: 5, replicaNodes: 3 }],
  ['Redis', { replicaNodes: 6, replicationFactor: 0 }, { replicaNodes: 6, replicationFactor: 2 }],
  ['Redis', { masterNodes: 5, replicaNodes: 0, replicationFactor: 1 }, { masterNodes: 5, replicaNodes: 5 }],
  ['KafkaConnect', { nodesNumber: 6 }, { numberOfNodes: 6 }],
  ['Cadence', { nodesNumber: 3, nodeSize: 'CAD-large-80' }, { numberOfNodes: 3, nodeSize: 'CAD-large-80' }],
  ['PostgreSQL', { nodesNumber: 3 }],
  ['Redis', { replicaNodes: 0 }],
  ['KafkaConnect', { nodeSize: 'KCN-large-80' }],
  ['Zookeeper', { nodesNumber: 5 }],
])('the edit of a %s to %j is one resize, or a conflict', async (kind, centre, outcome) => {
  const { vendor, running, reason } = scene({ behaviour: { omittedSettings: 'cleared' } });
  const cluster = await running(ALONE[kind]({ description: 'Kept' }));
  await running(ALONE[kind]({ description: 'Kept', centre }));
  expect([reason(ALONE[kind]()), vendor.sent(RESIZE).length]).toEqual(
    outcome ? ['Running', 1] : ['Conflict', 0],
  );
  expect(cluster.definition).toMatchObject({ description: 'Kept', dataCentres: [outcome ?? {}] });
});

it.each([
  ['PostgreSQL', { centre: { nodesNumber: 6 } }, 'nodesNumber must be from 1 to 5'],
  ['Redis', { centre: { masterNodes: 2 } }, 'masterNodes must be 3 or more'],
  ['KafkaConnect', { centre: { nodesNumber: 4 } }, 'multiple of its replicationFactor'],
  ['KafkaConnect', { targetCluster: [{}] }, 'spec.targetCluster needs'],
  [
    'KafkaConnect',
    { targetCluster: [...external(), ...external()] },
    'spec.targetCluster can have only one entry',
  ],
  ['KafkaConnect', { pciCompliance: true }, 'pciCompliance is not offered'],
  [
    'Zookeeper',
    { dataCentres: [...zookeeper().spec.dataCentres, ...zookeeper().spec.dataCentres] },
    'only one entry',
  ],
  ['Cadence', { sharedProvisioning: null }, 'Exactly one of'],
])('no %s is created with %j', async (kind, spec, fault) => {
  const { bed, vendor, message } = scene();
  await bed.apply(ALONE[kind](spec));
  expect([message(ALONE[kind]()), vendor.writes]).toEqual([expect.stringContaining(fault), []]);
});

describe('a KafkaConnect', () => {
  it('waits for its Kafka, and outlives the object of that', async () => {
    const { bed, vendor, running, wait, reason, status } = scene();
    expect((await plan(bed, [kafkaConnect(), kafka()])).summary).toMatchObject({ create: 2 });
    await bed.apply(kafkaConnect());
    expect([reason(kafkaConnect()), vendor.writes]).toEqual(['WaitingForDependency', []]);
    await bed.apply(kafka());
    expect([reason(kafkaConnect()), vendor.writes.length]).toEqual(['WaitingForCluster', 1]);
    await wait(3);
    expect(status(kafkaConnect()).targetKafkaClusterId).toBe(status(kafka()).id);
    await running(control(kafka(), 'deletion-policy', 'retain'));
    await bed.delete(kafka());
    await wait(2);
    expect([reason(kafkaConnect()), vendor.writes.length]).toEqual(['Running', 2]);
  });

  it("needs consent for another namespace's Kafka, by reference or by id", async () => {
    const { bed, vendor, running, reason } = scene();
    const { id } = await running(kafka());
    for (const target of [
      { targetKafkaClusterId: id },
      { clusterRef: { name: 'orders', namespace: 'default' } },
    ]) {
      const managedCluster = [{ ...target, kafkaConnectVpcType: 'KAFKA_VPC' }];
      const stranger = kafkaConnect({ targetCluster: [{ managedCluster }] }, { namespace: 'team' });
      await bed.apply(stranger);
      expect([reason(stranger), vendor.writes.length]).toEqual(['ReferenceNotAllowed', 1]);
    }
  });

  it.each(BOTH_WAYS)('sends its secrets once, and shows them nowhere, the %s way', async (_, behaviour) => {
    const { bed, vendor, running, wait, reason, status } = scene({ behaviour });
    const azureConnectorSettings = [
      { storageAccountName: 'a', storageContainerName: 'c', storageAccountKey: 'the-account-key' },
    ];
    const manifest = ALONE.KafkaConnect({ customConnectors: [{ azureConnectorSettings }] });
    vendor.intercept(CREATE, (_serve, { body }) => ({
      status: 400,
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({ message: `${JAAS} ${body.match(/the-\S+?key/)}` }),
    }));
    await running(manifest);
    await wait();
    expect(lastBody(vendor, CREATE)).toMatchObject({
      targetCluster: external(),
      customConnectors: [{ azureConnectorSettings }],
    });
    await running(mergePatch(manifest, { spec: { targetCluster: external({ saslJaasConfig: 'another' }) } }));
    expect([reason(manifest), vendor.writes.length]).toEqual(['Running', 2]);
    expect(JSON.stringify([bed.logs, status(manifest), bed.cluster.events(manifest)])).not.toMatch(
      /with a password|the-account-key/,
    );
  });
});

it("takes the operator's default-user Secret, which has an owner and no id, as it is", async () => {
  const { bed, vendor, wait, status } = scene();
  const { id } = await preexisting(vendor, zookeeper());
  const { metadata } = bed.cluster.apply(formerly(zookeeper(), { id }));
  const owner = { apiVersion: zookeeper().apiVersion, kind: 'Zookeeper', name: 'locks', uid: metadata.uid };
  const data = { password: btoa('as it was') };
  await bed.apply(
    mergePatch(core('Secret', 'default-user-password-locks'), {
      data,
      metadata: { ownerReferences: [owner] },
    }),
  );
  await wait(2);
  expect(bed.cluster.list(SECRETS)).toMatchObject([{ data }]);
  expect(status(zookeeper()).defaultUserSecretRef).toEqual({
    name: 'default-user-password-locks',
    namespace: 'default',
  });
});

describe.each([
  [
    'Cassandra',
    'snapshot-upload',
    (clusterID) => ({ restoreFrom: { clusterID, keyspaceTables: 'a.b' } }),
    { keyspaceTables: 'a.b' },
  ],
  [
    'Redis',
    'snapshot-upload',
    (clusterId) => ({ restoreFrom: { clusterId, indexNames: 'a', pointInTime: 1 } }),
    { pointInTime: 1 },
  ],
  [
    'PostgreSQL',
    'postgresql-backup',
    (clusterId) => ({ pgRestoreFrom: { clusterId, cdsConfigs: [{ cdcId: 'c', restoreMode: 'NEW_VPC' }] } }),
    { cdcConfigs: [{ cdcId: 'c', restoreMode: 'NEW_VPC' }] },
  ],
])('the backups of a %s', (kind, prefix, restoring, sent) => {
  it.each([
    ['likely', LIKELY],
    ['contrary', { ...CONTRARY, offersRedisAndZookeeper: true }],
  ])('are asked for, mirrored and restored once, the %s way', async (_, behaviour) => {
    const { bed, vendor, clock, running, wait, reason, events } = scene({ behaviour });
    const source = ALONE[kind]();
    const cluster = await running(source);
    const start = clock.now();
    cluster.backups.push({ start });
    await wait(5);
    const [byReference, byId] = [
      backup({ clusterRef: { name: source.metadata.name, clusterKind: kind } }),
      backup({ clusterRef: null, clusterId: cluster.id }, { name: 'by-id' }),
    ];
    for (const request of [byReference, byId]) {
      await bed.apply(request);
      await wait(5);
    }
    const mirror = backup({}, { name: `${prefix}-${cluster.id}-${start}` });
    expect([[mirror, byReference, byId].map(reason), cluster.backups.length]).toEqual([
      ['Completed', 'Completed', 'Completed'],
      3,
    ]);

    const restored = {
      ...source,
      metadata: { name: 'restored', namespace: 'default' },
      spec: restoring(cluster.id),
    };
    vendor.intercept(
      /^POST \S+\/restore\//,
      (serve) => {
        const reply = serve();
        if (reply.status === 202) throw new Error('The reply was lost');
        return reply;
      },
      2,
    );
    await bed.apply(restored);
    await wait(20);
    expect([reason(restored), vendor.named('restored').length]).toEqual(['Running', 1]);
    expect(lastBody(vendor, /\/restore\//)).toEqual({
      clusterId: cluster.id,
      restoredClusterName: 'restored',
      ...sent,
    });
    expect(vendor.named('restored')[0].configuration).toEqual(cluster.configuration);
    expect(events(restored)).not.toContain('DriftDetected');
  });
});

it('a hand-back says what each data centre and a KafkaConnect need, and gives an operation no finalizer', async () => {
  const { bed, running, wait, status } = scene();
  await running(
    cassandra(),
    kafka(),
    kafkaConnect(),
    nodeReload({ nodes: [] }),
    maintenance({ maintenanceEventsReschedule: [] }),
  );
  await wait(2);
  const back = (manifest) => bed.run(instaclustr.predecessor.handBack(bed.cluster.get(manifest)));
  const saying = (...words) => ({
    finalizers: [OLD_FINALIZER],
    notes: words.map((each) => expect.stringContaining(each)),
  });
  expect(await back(cassandra())).toMatchObject(saying('dataCentres[0].tags', 'dataCentres[1].tags'));
  expect(await back(kafkaConnect())).toMatchObject(saying('dataCentres[0].tags', status(kafka()).id));
  for (const operation of [nodeReload(), maintenance()])
    expect((await back(operation)).finalizers).toEqual([]);
});

it('says what a Redis restore cannot send', async () => {
  const { running, events } = scene();
  const { id: clusterId } = await running(redis());
  const restored = redis(
    { dataCentres: null, restoreFrom: { clusterId, clusterNetwork: '10.9.0.0/16' } },
    { name: 'again' },
  );
  await running(restored);
  expect(events(restored)).toContain('FieldIgnored');
});

it('gives a Cassandra on premises its ports, and JMX only to the outside', async () => {
  const { bed, running } = scene({ settings: { kubevirt: true } });
  const [
    script,
    {
      spec: { onPremisesSpec },
    },
  ] = examples('kafka-on-premises');
  const dataCentres = [
    { ...cassandra().spec.dataCentres[0], cloudProvider: 'ONPREMISES', region: 'CLIENT_DC' },
  ];
  await running(cassandra({ onPremisesSpec, dataCentres }), script);
  const ports = (type) =>
    bed.cluster
      .list(SERVICES)
      .find(({ metadata, spec }) => spec.type === type && metadata.name !== 'profiles-service')
      .spec.ports.map(({ port }) => port);
  expect([bed.cluster.list(MACHINES).length, ports(undefined), ports('LoadBalancer')]).toEqual([
    3,
    [7000, 9042, 7001],
    [22, 7000, 9042, 7001, 7199],
  ]);
});

describe.skipIf(lacks('upstream'))("the operator's samples", () => {
  it.each(['main', 'v0.1.5'])('of %s all come to run', async (version) => {
    const folder = upstream('instaclustr', 'examples-more', version);
    const files = readdirSync(folder).filter((file) => file.includes('clusters_v1beta1'));
    expect(files.length).toBeGreaterThan(6);
    for (const file of files) {
      const { bed, vendor, wait, reason, message } = scene({ settings: { kubevirt: true } });
      const sample = mergePatch(readManifests(`${folder}/${file}`)[0], {
        metadata: { namespace: 'default' },
      });
      const { clusterID, clusterId = clusterID } = sample.spec.restoreFrom ?? {};
      if (clusterId) (await preexisting(vendor, ALONE[sample.kind]())).id = clusterId;
      const script = mergePatch(examples('kafka-on-premises')[0], {
        metadata: { name: 'instaclustr-cloud-init-secret' },
      });
      await bed.apply(sample, script, kafka({}, { name: 'kafka' }));
      await wait(3);
      expect(reason(sample), `${file}: ${message(sample)}`).toBe('Running');
    }
  });
});
