import { describe, expect, it } from 'vitest';
import { defaultKinds } from '../../scripts/generate/kinds.ts';
import { stringifyJson } from '../../src/data/json.ts';
import { mapValues } from '../../src/data/lists.ts';
import { instaclustr } from '../../src/providers/instaclustr/index.ts';
import { APPLICATIONS } from '../../src/providers/instaclustr/kinds/applications/all.ts';
import { COLLECTIONS } from '../../src/providers/instaclustr/kinds/keyed/all.ts';
import { DATA_VOLUMES } from '../../src/providers/instaclustr/resources.ts';
import { InstaclustrSimulator, SANDBOX_ACCOUNT } from '../../src/sandbox/instaclustr/simulator.ts';
import { findCondition } from '../../src/sdk/kube/conditions.ts';
import {
  ADDRESS,
  cadence,
  cassandra,
  core,
  CREDENTIALS,
  kafkaConnect,
  maintenance,
  nodeReload,
  redis,
  RESIZE,
} from '../providers/instaclustr/scene.ts';
import { accepted, MINUTE, openSearchBody, postgresqlBody } from '../sandbox/instaclustr/vendor.ts';
import { examplesOf, plotsOf, storyOf } from './story.ts';
import { proveInvariants } from './suite.ts';

const USER_PASSWORD = 'user/pass word';
const NEW_PASSWORD = 'rotated/pass word';
const STRONG_PASSWORD = 'Rotated/pass w0rd';
const DEFAULT_PASSWORD = 'default-user-secret';
const REGISTRY_PASSWORD = 'registry/pass word';
const SOURCE_ID = '00000000-0000-4000-8000-000000000000';

const POSTGRESQL_ID = '00000000-0000-4000-8000-0000000000aa';
const JAAS_CONFIG = 'jaas/pass word';

const centre = { cloudProvider: 'AWS_VPC', region: 'US_EAST_1', network: '10.0.0.0/16' };

/** The simulator, with clusters to restore from and to work on, and an account of what was asked of it. */
class Vendor extends InstaclustrSimulator {
  resizes = [];

  constructor(now) {
    // A new cluster is listed late, so that no search can hide a repeated create.
    super({
      now,
      operationTime: MINUTE / 2,
      requestsPerSecond: Infinity,
      // A restore of a PostgreSQL is refused at its first path.
      behaviour: { listingDelay: 3 * MINUTE, postgresqlPaths: 'v2' },
    });
    this.#add('opensearch', openSearchBody({ name: 'source' })).id = SOURCE_ID;
    const database = this.#add('postgresql', postgresqlBody());
    database.id = POSTGRESQL_ID;
    database.createdAt -= MINUTE;
    for (const [place, { nodeID }] of nodeReload().spec.nodes.entries()) database.nodes[place].id = nodeID;
    const [{ maintenanceEventId: id }] = maintenance().spec.maintenanceEventsReschedule;
    database.maintenance.push({
      id,
      description: 'Patching',
      start: Date.UTC(2030, 0),
      end: Date.UTC(2030, 0, 2),
    });
  }

  #add(app, body) {
    super.handle({
      method: 'POST',
      path: `/cluster-management/v2/resources/applications/${app}/clusters/v2`,
      headers: {
        authorization: `Basic ${btoa(`${SANDBOX_ACCOUNT.username}:${SANDBOX_ACCOUNT.apiKey}`)}`,
        'content-type': 'application/json',
      },
      body: stringifyJson(body),
    });
    return this.everCreated().at(-1);
  }

  handle(request) {
    const reply = super.handle(request);
    if (reply.status === 202 && RESIZE.test(`${request.method} ${request.path}`))
      this.resizes.push(request.path + request.body);
    return {
      ...reply,
      body: reply.body?.replace(/(?<="(default|instaclustr)UserPassword":")\w+/, DEFAULT_PASSWORD),
    };
  }
}

const describeCluster = ({ definition, state, users, topics, acls, firewallRules, backups, ...more }) => ({
  // Ids differ from run to run.
  definition: stringifyJson(definition).replaceAll(/"tags":\[.*?]|\w{8}(-\w+){4}/g, ''),
  configuration: [...more.configuration],
  password: more.changedPassword,
  reloads: more.reloads.map(({ nodeId }) => nodeId),
  maintenance: more.maintenance.map(({ start }) => start),
  state,
  users: [...users],
  topics: [...topics].map(([name, topic]) => [name, { ...topic, configs: [...topic.configs] }]),
  acls: [...acls].map(([name, { written }]) => [name, written]),
  rules: firewallRules.filter(({ deletedAt }) => !deletedAt).map(({ type, network }) => [type, network]),
  backups: backups.length,
});

/** Without the ids and the keys that each run draws anew. */
const describeMember = ({ schema, body }) => [
  schema,
  Object.entries(body).filter(([name]) => !/^(csr|cdcId)$|(cluster|center)Id$/i.test(name)),
];

const describeAnew = ({ definition }) => (definition.description = 'from the console');
const removeUsers = ({ users }) => users.clear();

/** What a hand in the console does to the cluster of each kind. */
const TAMPERING = {
  Kafka: describeAnew,
  OpenSearch: describeAnew,
  Cassandra: describeAnew,
  PostgreSQL: ({ configuration }) => configuration.set('work_mem', '1MB'),
  Redis: describeAnew,
  KafkaConnect: describeAnew,
  Cadence: describeAnew,
  Zookeeper: describeAnew,
  MaintenanceEvents: describeAnew,
  NodeReload: describeAnew,
  KafkaUser: removeUsers,
  OpenSearchUser: removeUsers,
  CassandraUser: removeUsers,
  RedisUser: removeUsers,
  Topic: ({ topics }) => topics.get('payments').configs.set('retention.ms', '1'),
  KafkaACL: ({ acls }) => acls.clear(),
  ClusterNetworkFirewallRule: ({ firewallRules }) => firewallRules.pop(),
  ClusterBackup: ({ backups }, now) => backups.push({ start: now, isScheduled: true }),
};

const rotate =
  (name, password = NEW_PASSWORD) =>
  ({ bed }) =>
    bed.cluster.patch(core('Secret', name), { data: { password: btoa(password) } });

const inside = (example) => ({ needs: [example], othersAreMinor: true });

/** The cluster kinds share their code, so the rest of a life is vital only in Kafka's plot. */
const billedOnly = { minor: /^(?!(POST|PUT|DELETE) \/cluster-management)/ };
const added = { name: 'south', cloudProvider: 'AWS_VPC', region: 'US_EAST_2', network: '10.99.0.0/16' };
const withAnotherCentre = ({ spec: { dataCentres } }) => ({
  dataCentres: [...dataCentres, { ...dataCentres[0], ...added }],
});
/** They share all their code with AWSVPCPeering, and each of these edits is a conflict. */
const KEYED_PLOTS = mapValues(
  {
    AzureVNetPeering: { peerSubnets: ['172.16.9.0/24'] },
    GCPVPCPeering: { peerSubnets: ['172.16.9.0/24'] },
    AWSSecurityGroupFirewallRule: { securityGroupId: 'sg-9' },
    AWSEndpointServicePrincipal: { principalArn: 'arn:aws:iam::123456789012:role/other' },
    AWSEncryptionKey: { alias: 'other' },
    ExclusionWindow: { startHour: 3 },
    OpenSearchEgressRules: { openSearchBindingId: 'other' },
  },
  (edit) => ({ ...inside('kafka'), edit, editEnds: 'stalled', vitalPhases: [] }),
);

const habitat = {
  provider: instaclustr,
  draws: 1,
  secrets: [
    SANDBOX_ACCOUNT.apiKey,
    USER_PASSWORD,
    NEW_PASSWORD,
    DEFAULT_PASSWORD,
    REGISTRY_PASSWORD,
    JAAS_CONFIG,
    STRONG_PASSWORD,
  ],
  adapt: (manifest) =>
    manifest.stringData?.password
      ? { ...manifest, stringData: { ...manifest.stringData, password: USER_PASSWORD } }
      : manifest,
  guises: {
    "by the owner's cluster object": ({ spec }) =>
      spec.clusterRef && { clusterRef: { namespace: 'default' } },
    "by the cluster's id": ({ kind, spec }, { bed }) => {
      if (!spec.clusterRef || spec.userRef) return undefined;
      const { parent = 'clusterId' } = COLLECTIONS.find(({ resource }) => resource.kind === kind) ?? {};
      const { status } = bed.cluster
        .list()
        .find(({ metadata, status }) => metadata.name === spec.clusterRef.name && status?.dataCentres);
      return { clusterRef: null, [parent]: /clusterId/i.test(parent) ? status.id : status.dataCentres[0].id };
    },
  },

  plots: {
    Kafka: {
      needs: [],
      spec: {
        restProxy: [
          {
            version: '5.0.0',
            integrateRestProxyWithSchemaRegistry: true,
            schemaRegistryPassword: REGISTRY_PASSWORD,
          },
        ],
      },
      edit: {
        description: 'edited',
        dataCentres: [{ ...centre, nodeSize: 'KFK-DEV-t4g.medium-80', nodesNumber: 6 }],
      },
    },
    OpenSearch: { needs: [], edit: { dataNodes: [{ nodeSize: 'SRH-DEV-t4g.small-30', nodesNumber: 6 }] } },
    Cassandra: {
      needs: [],
      ...billedOnly,
      edit: withAnotherCentre(cassandra()),
      vitalPhases: ['create', 'edit'],
    },
    PostgreSQL: {
      needs: [],
      ...billedOnly,
      edit: { clusterConfigurations: { statement_timeout: null, work_mem: '8MB' } },
      vitalPhases: ['edit', 'drift'],
    },
    Redis: {
      needs: [],
      ...billedOnly,
      edit: redis({ centre: { masterNodes: 5 } }).spec,
      vitalPhases: ['edit'],
    },
    KafkaConnect: {
      needs: [],
      ...billedOnly,
      spec: {
        targetCluster: [
          { externalCluster: [{ bootstrapServers: 'kafka:9092', saslJaasConfig: JAAS_CONFIG }] },
        ],
      },
      edit: { dataCentres: kafkaConnect({ centre: { nodesNumber: 6 } }).spec.dataCentres },
      vitalPhases: ['create'],
    },
    Cadence: {
      needs: [],
      othersAreMinor: true,
      edit: cadence({ centre: { nodesNumber: 3 } }).spec,
      vitalPhases: ['create', 'delete'],
    },
    Zookeeper: {
      needs: [],
      ...billedOnly,
      edit: { description: 'edited' },
      vitalPhases: ['create', 'delete'],
    },
    MaintenanceEvents: {
      needs: [],
      edit: {
        maintenanceEventsReschedule: [
          {
            ...maintenance().spec.maintenanceEventsReschedule[0],
            scheduledStartTime: '2030-04-01T00:00:00Z',
          },
        ],
      },
    },
    NodeReload: {
      needs: [],
      edit: { nodes: [...nodeReload().spec.nodes, { nodeID: 'missing' }] },
      editEnds: 'stalled',
      vitalPhases: ['create'],
    },
    'A restored PostgreSQL': {
      kind: 'PostgreSQL',
      needs: [],
      ...billedOnly,
      spec: { pgRestoreFrom: { clusterId: POSTGRESQL_ID }, dataCentres: null },
      edit: rotate('default-user-password-ledger', STRONG_PASSWORD),
      vitalPhases: ['create', 'edit'],
    },
    // A user that no cluster lists is ready too.
    KafkaUser: { ...inside('kafka'), edit: rotate('checkout-login'), driftShowsAfter: 6 },
    OpenSearchUser: { ...inside('opensearch'), edit: rotate('indexer-login'), driftShowsAfter: 6 },
    Topic: { ...inside('kafka'), edit: { configs: { 'retention.ms': '3600000' } } },
    'A Topic that gains partitions': {
      ...inside('kafka'),
      kind: 'Topic',
      spec: { configs: { 'cleanup.policy': 'delete' } },
      edit: { partitions: 12 },
      phases: ['edit'],
    },
    KafkaACL: { ...inside('kafka') },
    ClusterNetworkFirewallRule: { ...inside('kafka') },
    ClusterBackup: { ...inside('opensearch'), driftShowsAfter: 4 },
    ...KEYED_PLOTS,
    AWSVPCPeering: { ...inside('kafka'), edit: { peerSubnets: ['172.16.9.0/24'] } },
    AWSEncryptionKey: { ...KEYED_PLOTS.AWSEncryptionKey, needs: [] },
    OpenSearchEgressRules: { ...KEYED_PLOTS.OpenSearchEgressRules, needs: ['opensearch'] },
    Mirror: {
      needs: ['kafka', 'kafkaconnect'],
      othersAreMinor: true,
      spec: {
        sourceCluster: [
          {
            alias: 'legacy',
            externalCluster: [{ sourceConnectionProperties: `password=${REGISTRY_PASSWORD}` }],
          },
        ],
      },
      edit: { targetLatency: 5000 },
      vitalPhases: ['create', 'delete'],
    },
    CassandraUser: {
      ...inside('cassandra'),
      edit: rotate('profile-service-login'),
      driftShowsAfter: 6,
      vitalPhases: ['create'],
    },
    RedisUser: {
      ...inside('redis'),
      edit: rotate('storefront-login'),
      driftShowsAfter: 6,
      vitalPhases: ['create', 'edit', 'delete'],
    },
    UserCertificate: {
      needs: ['kafka', 'kafkauser'],
      othersAreMinor: true,
      edit: { validPeriod: 24 },
      editEnds: 'stalled',
      vitalPhases: ['create', 'drift', 'delete'],
    },
    'A Kafka with two-factor delete': {
      kind: 'Kafka',
      needs: [],
      spec: { twoFactorDelete: [{ email: 'ops@example.com' }] },
      edit: { description: 'edited' },
      phases: ['delete'],
    },
    'A Kafka on premises': {
      kind: 'Kafka',
      example: 'kafka-on-premises',
      needs: [],
      edit: { description: 'edited' },
      phases: ['create', 'delete'],
      minor: /kubevirt\.io|\/services/,
    },
    'A restored OpenSearch': {
      kind: 'OpenSearch',
      needs: [],
      spec: {
        restoreFrom: { clusterId: SOURCE_ID },
        dataCentres: null,
        clusterManagerNodes: null,
        dataNodes: null,
      },
      edit: { description: 'edited' },
      phases: ['create'],
    },
  },

  start(makeBed, clock) {
    const vendor = new Vendor(clock.now);
    const bed = makeBed({
      upstreams: { [ADDRESS]: vendor },
      settings: {
        'instaclustr-url': ADDRESS,
        'instaclustr-rate': '100',
        'instaclustr-namespaces': ['default'],
        kubevirt: true,
      },
      env: CREDENTIALS,
    });
    const total = (count) => vendor.everCreated().reduce((sum, cluster) => sum + count(cluster), 0);
    // A topic that is deleted and made again has lost its messages, so each has an identity.
    const identities = new Map();
    const identityOf = (thing) => identities.get(thing) ?? identities.set(thing, identities.size).get(thing);
    const ordinal = (cluster) => vendor.everCreated().indexOf(cluster);
    const askedAt = new Map();
    const members = () => vendor.members().filter(({ deletedAt }) => !deletedAt);

    /** Whoever is asked takes a while, in which a second request would reach them. */
    function confirmDeletions() {
      for (const cluster of vendor.clusters().filter(({ awaitingConfirmation }) => awaitingConfirmation)) {
        if (!askedAt.has(cluster)) askedAt.set(cluster, clock.now());
        if (clock.now() >= askedAt.get(cluster) + 3 * MINUTE) cluster.delete();
      }
    }

    /** A user cannot go while a cluster lists it, so its owner takes it off the list, and puts a new one on. */
    const unlisted = new Map();
    function followUsers({ resource, users }) {
      const [[host], [user]] = [resource, users].map((each) => bed.cluster.list(each, 'default'));
      if (!host || !user) return;
      if (user.metadata.deletionTimestamp && host.spec.userRefs) {
        unlisted.set(users, host.spec.userRefs);
        bed.cluster.patch(host, { spec: { userRefs: null } });
      } else if (!user.metadata.deletionTimestamp && unlisted.has(users)) {
        bed.cluster.patch(host, { spec: { userRefs: unlisted.get(users) } });
        unlisted.delete(users);
      }
    }

    return {
      bed,
      outside: () => [...vendor.clusters().map(describeCluster), ...members().map(describeMember)],
      data: () => [
        ...vendor
          .clusters()
          .flatMap((cluster) => [
            `cluster ${ordinal(cluster)}`,
            ...[...cluster.topics].map(([name, topic]) => `topic ${name} #${identityOf(topic)}`),
          ]),
        ...bed.cluster
          .list(DATA_VOLUMES)
          .map(({ metadata }) => `disk ${metadata.name} #${identityOf(metadata.uid)}`),
      ],
      onceOnly: () => ({
        'creating a cluster': total(({ id }) => Number(id !== SOURCE_ID && id !== POSTGRESQL_ID)),
        'reloading a node': total(({ reloads }) => reloads.length),
        'asking a person to confirm a deletion': total(({ confirmationsAsked }) => confirmationsAsked),
        'asking for a backup': total(
          ({ backups }) => backups.filter(({ isScheduled }) => !isScheduled).length,
        ),
        'creating a peering, a certificate or the like': vendor.members().length,
        'repeating a resize': vendor.resizes.length - new Set(vendor.resizes).size,
      }),
      tamper({ kind }) {
        if (!(kind in TAMPERING)) members().at(-1).deletedAt = clock.now();
        else TAMPERING[kind](vendor.clusters().at(-1), clock.now());
      },
      tick() {
        confirmDeletions();
        APPLICATIONS.filter(({ users }) => users).forEach(followUsers);
      },
    };
  },
};

proveInvariants(habitat);

describe('a write that is accepted and not carried out', { timeout: 240_000 }, () => {
  const kinds = defaultKinds([instaclustr]);
  const DONE = /^(Updated|Deleted|Drift(Corrected|Resolved))$/;

  // A new password cannot be read back, so a user has no edit here.
  it.each(
    Object.entries({
      Kafka: ['create', 'edit', 'delete'],
      OpenSearch: ['edit'],
      Cassandra: ['edit'],
      PostgreSQL: ['edit'],
      NodeReload: ['create'],
      KafkaUser: ['create', 'drift', 'delete'],
      OpenSearchUser: ['create', 'drift', 'delete'],
      Topic: ['create', 'edit', 'drift', 'delete'],
      'A Topic that gains partitions': ['edit'],
      KafkaACL: ['create', 'edit', 'drift', 'delete'],
      ClusterNetworkFirewallRule: ['create', 'drift', 'delete'],
      ClusterBackup: ['create'],
      AWSVPCPeering: ['create', 'edit', 'drift', 'delete'],
      UserCertificate: ['create', 'delete'],
    }).flatMap(([plot, phases]) => phases.map((phase) => [plot, phase])),
  )('is never reported as done: %s, %s', async (plotName, phaseName) => {
    const plot = plotsOf(habitat, kinds).find(({ name }) => name === plotName);
    const story = await storyOf(habitat, plot, examplesOf(habitat, kinds));
    const { subject, phases } = story;
    const phase = phases.find(({ name }) => name === phaseName);
    const calm = await story.upTo(phase);
    await story.live(calm, phase);

    const life = await story.upTo(phase);
    const { cluster, driver } = life.bed;
    const done = () => cluster.events(subject).filter(({ reason }) => DONE.test(reason));
    const before = done();
    let ignored = 0;
    life.disturb = (request, deliver) =>
      request.isUpstream && request.isWrite ? (ignored++, accepted(request)) : deliver();
    // Every answer counts, since even a moment of Ready lets a pipeline go on.
    const claims = [];
    const commit = driver.commit.bind(driver);
    driver.commit = (call, response) => {
      const isDone = response.finalized || findCondition(response.status, 'Ready')?.status === 'True';
      if (isDone && ignored > 0 && call.object.kind === subject.kind) claims.push(response);
      commit(call, response);
    };
    await phase.begin(life);
    await life.until(() => ignored > 0);
    await life.pass(3 * MINUTE);
    expect(ignored).toBeGreaterThan(0);
    expect([claims, done()]).toEqual([[], before]);
    expect(life.stateOf(subject)).toMatch(/busy|stalled/);

    life.disturb = undefined;
    const isMadeUpFor = await life.until(() => life.outcome(subject) === calm.outcome(subject));
    // A resize or a backup is not sent twice unasked.
    const mayStall =
      /^(ClusterBackup|NodeReload)$/.test(plotName) ||
      (phaseName === 'edit' && /^(Kafka|OpenSearch|Cassandra)$/.test(plotName));
    expect([isMadeUpFor || (mayStall && life.stateOf(subject) === 'stalled'), life.faults()]).toEqual([
      true,
      [],
    ]);
  });
});
