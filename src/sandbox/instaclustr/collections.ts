import Type from 'typebox';
import type { TObject, TProperties, TSchema } from 'typebox';
import { isObject, textIn, type JsonObject } from '../../data/json.ts';
import { Refusal, type Call, type Member } from './call.ts';

/** One collection of the vendor's OpenAPI document. A test holds its paths and members to that. */
export interface Collection {
  /** Below `/resources/`. */
  path: string;
  /** Below `/data-sources/`, with `*` for the parent's id. */
  list: string;
  /** The member of a list's one entry that holds the rest. Without, the list is flat. */
  listedAs?: string;
  /** The members that a list lacks. */
  notListed?: string[];
  /** What a create takes. */
  body: TObject;
  /** The member that names a cluster or a data centre. */
  parent?: string;
  application?: string;
  /** The members that a PUT takes. */
  updatable?(call: Call): string[] | undefined;
  /** The members that make a second one the same as the first. */
  unique: string[];
  /** For an id that is not random. */
  idOf?(body: JsonObject): string;
  /** The id in the list's path, if that is not the parent's. */
  listedUnder?(body: JsonObject): string;
  /** The read-only members. */
  filled?(member: Member, call: Call): JsonObject;
  /** What a reply makes of the members that were sent. */
  shown?(body: JsonObject, call: Call): JsonObject;
  /** Whether one that was deleted still answers by its id. */
  lingers?(member: Member, call: Call): boolean;
  /** The methods whose 404 is one error, and no list of them. */
  bareNotFound?: string[];
  /** Throws to refuse. */
  beforeCreate?(body: JsonObject, call: Call): void;
  beforeDelete?(member: Member, call: Call): void;
}

const text = Type.String();
const optional = Type.Optional(text);
const texts = (...names: string[]): TProperties => Object.fromEntries(names.map((name) => [name, text]));
const atMostOne = (properties: TProperties): TSchema => Type.Array(Type.Object(properties), { maxItems: 1 });
const peering = { cdcId: text, peerSubnets: Type.Array(text) };

/** In time, as if the other side had agreed. */
const settles = ({ createdAt }: Member, { io }: Call, before: string, after: string): string =>
  io.now() - createdAt >= io.operationTime / 10 ? after : before;

const isInUse = ({ id, body }: Member, { account }: Call): boolean =>
  body.inUse === true ||
  account.clusters.some(
    ({ state, definition }) => state !== 'DELETED' && JSON.stringify(definition).includes(id),
  );

/** By the names of their schemas. */
export const COLLECTIONS: Record<string, Collection> = {
  AwsVpcPeerV2: {
    path: 'providers/aws/vpc-peers/v2',
    list: 'providers/aws/vpc-peers/v2',
    listedAs: 'peeringRequests',
    notListed: ['statusCode'],
    body: Type.Object({ ...peering, ...texts('peerAwsAccountId', 'peerVpcId', 'peerRegion') }),
    parent: 'cdcId',
    updatable: () => ['peerSubnets'],
    unique: ['peerAwsAccountId', 'peerVpcId'],
    filled: (member, call) => ({
      statusCode:
        member.deletedAt === undefined ? settles(member, call, 'pending-acceptance', 'active') : 'deleted',
    }),
    shown: ({ peerSubnets }) => ({ peerSubnets: (peerSubnets as string[]).toReversed() }),
    lingers: ({ deletedAt = 0 }, { io }) => io.now() < deletedAt + io.behaviour.deletedVisibleFor,
  },
  AzureVnetPeerV2: {
    path: 'providers/azure/vnet-peers/v2',
    list: 'providers/azure/vnet-peers/v2',
    listedAs: 'peeringRequests',
    notListed: ['statusCode', 'failureReason'],
    body: Type.Object({
      ...peering,
      ...texts('peerSubscriptionId', 'peerResourceGroup', 'peerVirtualNetworkName'),
      peerAdObjectId: optional,
    }),
    parent: 'cdcId',
    unique: ['peerSubscriptionId', 'peerResourceGroup', 'peerVirtualNetworkName'],
    filled: (member, call) => ({
      name: `peering-${member.id}`,
      statusCode: settles(member, call, 'PROVISIONING', 'CONNECTED'),
    }),
  },
  GcpVpcPeerV2: {
    path: 'providers/gcp/vpc-peers/v2',
    list: 'providers/gcp/vpc-peers/v2',
    listedAs: 'peeringRequests',
    notListed: ['statusCode', 'failureReason'],
    body: Type.Object({ ...peering, ...texts('peerProjectId', 'peerVpcNetworkName') }),
    parent: 'cdcId',
    unique: ['peerProjectId', 'peerVpcNetworkName'],
    filled: (member, call) => ({
      name: `peering-${member.id}`,
      statusCode: settles(member, call, 'INACTIVE', 'ACTIVE'),
    }),
  },
  AwsSecurityGroupFirewallRuleV2: {
    path: 'providers/aws/security-group-firewall-rules/v2',
    list: 'providers/aws/aws_cluster/*/security-group-firewall-rules/v2',
    listedAs: 'firewallRules',
    body: Type.Object({
      ...texts('clusterId', 'securityGroupId'),
      type: Type.String({ pattern: '^[A-Z_]+$' }),
    }),
    parent: 'clusterId',
    unique: ['type', 'securityGroupId'],
    filled: (member, call) => ({ status: settles(member, call, 'PROVISIONING', 'RUNNING') }),
  },
  IamPrincipalArnV2: {
    path: 'aws-endpoint-service-principals/v2',
    list: 'cluster_data_center/*/aws-endpoint-service-principals/v2',
    listedAs: 'iamPrincipalArns',
    body: Type.Object({
      clusterDataCenterId: text,
      endPointServiceId: optional,
      principalArn: Type.String({ pattern: '^arn:aws:iam::\\d{12}:' }),
    }),
    parent: 'clusterDataCenterId',
    unique: ['principalArn', 'endPointServiceId'],
    filled: ({ body }) => ({ endPointServiceId: `vpce-svc-${textIn(body.clusterDataCenterId)}` }),
  },
  AwsEncryptionKeyV2: {
    path: 'providers/aws/encryption-keys/v2',
    list: 'providers/aws/encryption-keys/v2',
    listedAs: 'encryptionKeys',
    body: Type.Object({
      alias: Type.String({ pattern: '^[\\w-][\\w -]*$' }),
      arn: text,
      providerAccountName: optional,
    }),
    unique: ['arn', 'providerAccountName'],
    filled: (member, call) => ({ providerAccountName: 'INSTACLUSTR', inUse: isInUse(member, call) }),
    beforeDelete(member, call) {
      if (isInUse(member, call) && !call.io.behaviour.deletesKeyInUse)
        throw call.badInput('The key is in use');
    },
  },
  ClusterExclusionWindowV2: {
    path: 'exclusion-windows/v2',
    list: 'cluster/*/exclusion-windows/v2',
    listedAs: 'exclusionWindows',
    bareNotFound: ['GET', 'POST', 'DELETE'],
    body: Type.Object({
      clusterId: text,
      dayOfWeek: Type.String({ pattern: '^(MON|TUES|WEDNES|THURS|FRI|SATUR|SUN)DAY$' }),
      startHour: Type.Integer({ minimum: 0, maximum: 23 }),
      durationInHours: Type.Integer({ minimum: 1 }),
    }),
    parent: 'clusterId',
    updatable: ({ io }) =>
      io.behaviour.editsExclusionWindows ? ['dayOfWeek', 'startHour', 'durationInHours'] : undefined,
    unique: ['dayOfWeek', 'startHour', 'durationInHours'],
  },
  OpenSearchEgressRuleV2: {
    path: 'applications/opensearch/egress-rules/v2',
    list: 'opensearch_cluster/*/egress-rules/v2',
    listedAs: 'rules',
    bareNotFound: ['GET', 'POST'],
    body: Type.Object({
      clusterId: text,
      openSearchBindingId: Type.String({ pattern: '^[\\w-]+$' }),
      source: Type.Enum(['ALERTING', 'NOTIFICATIONS']),
      type: Type.Optional(Type.Enum(['SLACK', 'WEBHOOK', 'CUSTOM_WEBHOOK', 'CHIME'])),
    }),
    parent: 'clusterId',
    application: 'opensearch',
    unique: ['source', 'openSearchBindingId'],
    idOf: ({ clusterId, source, openSearchBindingId }) =>
      [clusterId, source, openSearchBindingId].map(textIn).join('~'),
    // It is the channel's own, whatever was sent.
    shown: () => ({ type: 'WEBHOOK' }),
  },
  KafkaConnectMirrorV2: {
    path: 'applications/kafka_connect/mirrors/v2',
    list: 'kafka_connect_cluster/*/mirrors/v2',
    listedAs: 'mirrors',
    notListed: ['connectors', 'mirroredTopics', 'status'],
    body: Type.Object({
      ...texts('kafkaConnectClusterId', 'topicsRegex'),
      targetLatency: Type.Integer({ minimum: 1000 }),
      maxTasks: Type.Integer(),
      renameMirroredTopics: Type.Boolean(),
      sourceCluster: atMostOne({
        alias: text,
        externalCluster: Type.Optional(atMostOne(texts('sourceConnectionProperties'))),
        managedCluster: Type.Optional(
          atMostOne({ sourceKafkaClusterId: text, usePrivateIps: Type.Boolean() }),
        ),
      }),
    }),
    parent: 'kafkaConnectClusterId',
    application: 'kafka-connect',
    updatable: () => ['targetLatency'],
    unique: ['sourceCluster', 'topicsRegex'],
    filled: ({ id, body }, { io }) => ({
      status: io.behaviour.mirrorStatus,
      connectorName: `mirror-${id}`,
      connectors: [
        {
          name: `mirror-${id}`,
          status: 'RUNNING',
          config: io.behaviour.showsMirrorSecrets ? JSON.stringify(body) : '{}',
        },
      ],
      mirroredTopics: [
        { name: 'orders', averageLatency: 20 + (io.now() % 997) / 100, averageRate: (io.now() % 991) / 10 },
      ],
    }),
    shown({ sourceCluster }, { io }) {
      const conceal = (source: JsonObject): JsonObject =>
        source.externalCluster && !io.behaviour.showsMirrorSecrets
          ? { ...source, externalCluster: [{ sourceConnectionProperties: '' }] }
          : source;
      return { sourceCluster: [sourceCluster].flat().filter(isObject).map(conceal) };
    },
  },
  KafkaUserCertificateV2: {
    path: 'applications/kafka/user-certificates/v2',
    list: 'kafka_users/*/certificates/v2',
    body: Type.Object({
      ...texts('clusterId', 'kafkaUsername'),
      csr: Type.String({ pattern: '^-----BEGIN CERTIFICATE REQUEST-----' }),
      validPeriod: Type.Integer({ minimum: 3, maximum: 120 }),
    }),
    parent: 'clusterId',
    application: 'kafka',
    unique: ['kafkaUsername', 'csr'],
    listedUnder: ({ clusterId, kafkaUsername }) => `${textIn(clusterId)}_${textIn(kafkaUsername)}`,
    filled: ({ id, body, createdAt }) => ({
      expiryDate: new Date(createdAt + Number(body.validPeriod) * 30 * 86_400_000).toISOString(),
      // Only its form is that of a certificate.
      signedCertificate: `-----BEGIN CERTIFICATE-----\n${btoa(`${id} ${createdAt}`)}\n-----END CERTIFICATE-----\n`,
    }),
    shown: ({ csr }, { io }) =>
      io.behaviour.signingRequestShown === 'rewrapped'
        ? { csr: textIn(csr).trim().replaceAll('\n', '\r\n') }
        : {},
    lingers: (_, { io }) => io.behaviour.revokedCertificate === 'still-shown',
    beforeCreate({ clusterId, kafkaUsername }, call) {
      if (!call.cluster(textIn(clusterId)).users.has(textIn(kafkaUsername)))
        throw new Refusal(404, 'User not found');
    },
  },
};
