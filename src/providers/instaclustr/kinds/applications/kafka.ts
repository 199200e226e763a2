import Type from 'typebox';
import type { Static } from 'typebox';
import { flag, integer, optionalFlag, optionalList, optionalText, text } from '../../../../sdk/schema.ts';
import { KAFKA_USERS } from '../../resources.ts';
import { centre } from '../clusters/rules.ts';
import {
  bundledUseOnly,
  clusterSchema,
  dataCentreSpec,
  nodeSize,
  OnPremisesSpec,
  privateLink,
  resizeSettings,
  userRefs,
} from '../clusters/spec.ts';
import { statusSchema } from '../clusters/status.ts';
import {
  BUNDLED,
  COMMON_FIELDS,
  entry,
  GROW,
  IF_SET,
  OFF,
  PCI,
  renamed,
  REPLACE,
  resizeBody,
  same,
  SECRET,
  type WithUsers,
} from './application.ts';
import { IDENTITIES } from './identities.ts';
import { topicsLost } from './kafka-topics.ts';

const version = text('The version of the add-on.');
const integrateRestProxyWithSchemaRegistry = flag('Lets the proxy use a schema registry.');

const KafkaSpec = clusterSchema('A Kafka cluster', {
  bundledUseOnly,
  resizeSettings,
  userRefs,
  replicationFactor: integer('The default for new topics, and the number of racks: 3 or 5.'),
  partitionsNumber: integer('The default for new topics.'),
  allowDeleteTopics: flag('Lets topics be deleted.'),
  autoCreateTopics: flag('Creates a topic when a client first uses it.'),
  clientToClusterEncryption: flag('Makes clients use TLS.'),
  clientBrokerAuthWithMtls: optionalFlag('Lets clients authenticate with certificates.'),
  dataCentres: Type.Array(
    Type.Object({
      ...dataCentreSpec,
      nodeSize,
      nodesNumber: integer('The number of brokers, a multiple of `replicationFactor`. Can grow.'),
      privateLink,
    }),
    { description: 'Where the cluster runs. One entry.', minItems: 1, maxItems: 1 },
  ),
  dedicatedZookeeper: optionalList(
    'ZooKeeper on nodes of its own. One entry.',
    Type.Object({ nodeSize, nodesNumber: integer('3 or 5.') }),
  ),
  kraft: optionalList(
    'KRaft instead of ZooKeeper. One entry.',
    Type.Object({ controllerNodeCount: integer('3.') }),
  ),
  schemaRegistry: optionalList('Kafka Schema Registry. One entry.', Type.Object({ version })),
  karapaceSchemaRegistry: optionalList("Karapace's schema registry. One entry.", Type.Object({ version })),
  karapaceRestProxy: optionalList(
    "Karapace's REST proxy. One entry.",
    Type.Object({ integrateRestProxyWithSchemaRegistry, version }),
  ),
  restProxy: optionalList(
    'Kafka REST Proxy. One entry.',
    Type.Object({
      integrateRestProxyWithSchemaRegistry,
      version,
      useLocalSchemaRegistry: optionalFlag("Uses this cluster's registry."),
      schemaRegistryServerUrl: optionalText('The address of another registry.'),
      schemaRegistryUsername: optionalText('The user name for it.'),
      schemaRegistryPassword: optionalText('The password for it. Sent at creation and never compared.'),
    }),
  ),
  onPremisesSpec: Type.Optional(OnPremisesSpec),
});

export const KAFKA: WithUsers<Static<typeof KafkaSpec>> = {
  ...IDENTITIES.Kafka,
  users: KAFKA_USERS,
  spec: KafkaSpec,
  status: statusSchema(),
  port: 9092,
  defaultUsername: 'ickafka',
  checksAtAdmission: true,
  fields: [
    ...COMMON_FIELDS,
    PCI,
    BUNDLED,
    renamed('version', 'kafkaVersion'),
    renamed('replicationFactor', 'defaultReplicationFactor'),
    renamed('partitionsNumber', 'defaultNumberOfPartitions'),
    same('allowDeleteTopics', OFF),
    same('autoCreateTopics', OFF),
    same('clientToClusterEncryption', OFF),
    same('clientBrokerAuthWithMtls', OFF),
    ...entry(
      'dataCentres',
      same('nodeSize', REPLACE),
      renamed('nodesNumber', 'numberOfNodes', GROW),
      same('privateLink[0].advertisedHostname'),
    ),
    ...entry(
      'dedicatedZookeeper',
      renamed('nodeSize', 'zookeeperNodeSize', REPLACE),
      renamed('nodesNumber', 'zookeeperNodeCount'),
    ),
    same('kraft[0].controllerNodeCount', IF_SET),
    same('schemaRegistry[0].version'),
    same('karapaceSchemaRegistry[0].version'),
    ...entry('karapaceRestProxy', same('version'), same('integrateRestProxyWithSchemaRegistry')),
    ...entry(
      'restProxy',
      same('version'),
      same('integrateRestProxyWithSchemaRegistry'),
      same('useLocalSchemaRegistry', IF_SET),
      same('schemaRegistryServerUrl', IF_SET),
      same('schemaRegistryUsername', IF_SET),
      same('schemaRegistryPassword', SECRET),
    ),
  ],
  rules: [
    {
      message: 'spec.replicationFactor must be 3 or 5',
      holds: ({ replicationFactor }) => replicationFactor === 3 || replicationFactor === 5,
    },
    {
      message: 'spec.dataCentres[0].nodesNumber must be a multiple of spec.replicationFactor',
      holds: (spec) => Number(centre(spec, 'nodesNumber')) % Number(spec.replicationFactor) === 0,
      cel: 'spec.replicationFactor > 0 && centre.nodesNumber % spec.replicationFactor == 0',
    },
    {
      message: 'spec.resizeSettings[0].concurrency can be at most 1',
      holds: ({ resizeSettings }) => (resizeSettings?.[0]?.concurrency ?? 1) <= 1,
    },
  ],
  resizable: (cluster) =>
    resizeBody(
      cluster,
      'dataCentres',
      'dedicatedZookeeper[0].zookeeperNodeSize',
      'dedicatedKraftController[0].controllerNodeSize',
    ),
  contents: topicsLost,
  clientRoles: [/^KAFKA_BROKER$/],
  machinePorts: (remote) => ({
    'kafka-client': 9092,
    'kafka-control-plane': 9093,
    ...(remote.clientToClusterEncryption && { 'kafka-broker': 9094 }),
  }),
};
