import type { JsonObject } from '../../../../data/json.ts';
import type { Resource } from '../../../../sdk/kube/objects.ts';
import { KAFKA_USERS, KAFKAS, OPENSEARCH_USERS, OPENSEARCHES } from '../../resources.ts';
import { setAt, valueAt, writable, type Change, type Mapping } from './mapping.ts';

/** All that differs between a Kafka and an OpenSearch cluster, apart from their schemas. */
export interface Application {
  /** As in the API's paths. */
  name: 'kafka' | 'opensearch';
  resource: Resource;
  users: Resource;
  port: number;
  /** Where the API does not say. */
  defaultUsername: string;
  mappings: Mapping[];
  /** The part of a cluster that a resize takes. What it leaves out of an entry may be reset. */
  resizable(cluster: JsonObject): JsonObject;
  /** The roles that serve clients. The first that any node has is taken. */
  clientRoles: RegExp[];
}

const grown = (desired: unknown, observed: unknown): boolean => Number(desired) > Number(observed ?? 0);
const REPLACE: Change = {
  by: 'resize',
  possible: (desired, observed) => desired !== undefined && observed !== undefined,
};
const ADD_OR_REPLACE: Change = { by: 'resize', possible: (desired) => desired !== undefined };
const GROW: Change = { by: 'resize', possible: grown };
const WITH_NEW_DASHBOARDS: Change = {
  by: 'resize',
  possible: (_desired, _observed, remote) => valueAt(remote, 'opensearchDashboards[0]') === undefined,
};
const EDIT: Change = { by: 'settings', possible: () => true };
/** Whoever can edit the manifest must not be able to choose who confirms its deletion. */
const PROTECT: Change = {
  by: 'settings',
  possible: (_desired, _observed, remote) => !remote.twoFactorDelete?.length,
};

type Traits = Omit<Mapping, 'spec' | 'api'>;
const renamed = (spec: string, api: string, traits?: Traits): Mapping => ({ spec, api, ...traits });
const same = (path: string, traits?: Traits): Mapping => renamed(path, path, traits);
const within = (list: string, ...members: Mapping[]): Mapping[] =>
  members.map((member) => ({
    ...member,
    spec: `${list}[0].${member.spec}`,
    api: `${list}[0].${member.api}`,
    older: member.older && `${list}[0].${member.older}`,
  }));

const IF_SET: Traits = { compared: 'if-set' };
const OFF: Traits = { fallback: false };

const cloudSetting = (provider: RegExp, spec: string, older?: string, api = spec): Mapping =>
  renamed(spec, api, { ...IF_SET, provider, older: older && `cloudProviderSettings[0].${older}` });

const COMMON: Mapping[] = [
  same('name', { fallback: ({ metadata }) => metadata.name }),
  same('slaTier'),
  renamed('privateNetwork', 'privateNetworkCluster', { ...OFF, older: 'privateNetworkCluster' }),
  renamed('pciCompliance', 'pciComplianceMode', OFF),
  same('bundledUseOnly', OFF),
  same('description', { change: EDIT }),
  ...within(
    'twoFactorDelete',
    renamed('email', 'confirmationEmail', { change: PROTECT }),
    renamed('phone', 'confirmationPhoneNumber', { change: PROTECT }),
  ),
  ...within(
    'dataCentres',
    same('name', { ...IF_SET, fallback: ({ spec }) => spec.dataCentres?.[0]?.region }),
    same('region'),
    same('cloudProvider'),
    same('network'),
    renamed('accountName', 'providerAccountName', { ...IF_SET, fallback: 'INSTACLUSTR' }),
    cloudSetting(
      /^AWS/,
      'awsSettings[0].encryptionKey',
      'diskEncryptionKey',
      'awsSettings[0].ebsEncryptionKey',
    ),
    cloudSetting(/^AWS/, 'awsSettings[0].customVirtualNetworkId', 'customVirtualNetworkId'),
    cloudSetting(/^AWS/, 'awsSettings[0].backupBucket'),
    cloudSetting(/^GCP/, 'gcpSettings[0].customVirtualNetworkId', 'customVirtualNetworkId'),
    same('gcpSettings[0].disableSnapshotAutoExpiry', { provider: /^GCP/, compared: 'never' }),
    cloudSetting(/^AZURE/, 'azureSettings[0].resourceGroup', 'resourceGroup'),
    cloudSetting(/^AZURE/, 'azureSettings[0].customVirtualNetworkId'),
    cloudSetting(/^AZURE/, 'azureSettings[0].storageNetwork'),
  ),
];

const PLUGINS = [
  'icu',
  'asynchronousSearch',
  'knn',
  'reporting',
  'sql',
  'notifications',
  'anomalyDetection',
  'indexManagement',
  'alerting',
];

/** A resize takes them too, and so may clear them. */
const SETTINGS = ['description', 'twoFactorDelete[0]'];

function only(cluster: JsonObject, ...paths: string[]): JsonObject {
  const part: JsonObject = {};
  for (const path of paths) setAt(part, path, writable(valueAt(cluster, path)));
  return part;
}

export const KAFKA: Application = {
  name: 'kafka',
  resource: KAFKAS,
  users: KAFKA_USERS,
  port: 9092,
  defaultUsername: 'ickafka',
  mappings: [
    ...COMMON,
    renamed('version', 'kafkaVersion'),
    renamed('replicationFactor', 'defaultReplicationFactor'),
    renamed('partitionsNumber', 'defaultNumberOfPartitions'),
    same('allowDeleteTopics', OFF),
    same('autoCreateTopics', OFF),
    same('clientToClusterEncryption', OFF),
    same('clientBrokerAuthWithMtls', OFF),
    ...within(
      'dataCentres',
      same('nodeSize', { change: REPLACE }),
      renamed('nodesNumber', 'numberOfNodes', { change: GROW }),
      same('privateLink[0].advertisedHostname'),
    ),
    ...within(
      'dedicatedZookeeper',
      renamed('nodeSize', 'zookeeperNodeSize', { change: REPLACE }),
      renamed('nodesNumber', 'zookeeperNodeCount'),
    ),
    same('kraft[0].controllerNodeCount', IF_SET),
    same('schemaRegistry[0].version'),
    same('karapaceSchemaRegistry[0].version'),
    ...within('karapaceRestProxy', same('version'), same('integrateRestProxyWithSchemaRegistry')),
    ...within(
      'restProxy',
      same('version'),
      same('integrateRestProxyWithSchemaRegistry'),
      same('useLocalSchemaRegistry', IF_SET),
      same('schemaRegistryServerUrl', IF_SET),
      same('schemaRegistryUsername', IF_SET),
      same('schemaRegistryPassword', { compared: 'never' }),
    ),
  ],
  resizable: (cluster) =>
    only(
      cluster,
      ...SETTINGS,
      'dataCentres',
      'dedicatedZookeeper[0].zookeeperNodeSize',
      'dedicatedKraftController[0].controllerNodeSize',
    ),
  clientRoles: [/^KAFKA_BROKER$/],
};

export const OPENSEARCH: Application = {
  name: 'opensearch',
  resource: OPENSEARCHES,
  users: OPENSEARCH_USERS,
  port: 9200,
  defaultUsername: 'icopensearch',
  mappings: [
    ...COMMON,
    renamed('version', 'opensearchVersion'),
    ...PLUGINS.map((name) => same(`${name}Plugin`, { ...OFF, ...IF_SET })),
    same('loadBalancer', OFF),
    ...within('dataCentres', same('numberOfRacks', { older: 'replicationFactor' }), same('privateLink', OFF)),
    ...within('clusterManagerNodes', same('nodeSize', { change: REPLACE }), same('dedicatedManager')),
    ...within(
      'dataNodes',
      same('nodeSize', { change: ADD_OR_REPLACE }),
      renamed('nodesNumber', 'nodeCount', { change: GROW }),
    ),
    ...within(
      'ingestNodes',
      same('nodeSize', { change: ADD_OR_REPLACE }),
      same('nodeCount', { change: GROW }),
    ),
    ...within(
      'opensearchDashboards',
      same('nodeSize', { change: ADD_OR_REPLACE }),
      same('version', { compared: 'if-both-set', change: WITH_NEW_DASHBOARDS }),
      same('oidcProvider', { change: WITH_NEW_DASHBOARDS }),
    ),
  ],
  resizable: (cluster) =>
    only(cluster, ...SETTINGS, 'clusterManagerNodes', 'dataNodes', 'ingestNodes', 'opensearchDashboards'),
  clientRoles: [/^OPENSEARCH_(DATA|INGEST|COORDINATOR)/, /^OPENSEARCH_MASTER$/],
};

export const APPLICATIONS = [KAFKA, OPENSEARCH];
