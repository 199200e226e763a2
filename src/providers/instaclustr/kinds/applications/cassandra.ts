import Type from 'typebox';
import type { Static } from 'typebox';
import { flag, integer, optionalFlag, optionalList, optionalText, text } from '../../../../sdk/schema.ts';
import { CASSANDRA_USERS, KAFKAS } from '../../resources.ts';
import { centre, FILLS_RACKS } from '../clusters/rules.ts';
import * as common from '../clusters/spec.ts';
import { defaultUserSecretRef, statusSchema } from '../clusters/status.ts';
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
  same,
  snapshotsOf,
  type WithUsers,
} from './application.ts';
import { IDENTITIES } from './identities.ts';

const { clusterId: clusterID, ...restore } = common.restoreSpec;

const CassandraSpec = common.clusterSchema('A Cassandra cluster', {
  bundledUseOnly: common.bundledUseOnly,
  resizeSettings: common.resizeSettings,
  userRefs: common.userRefs,
  luceneEnabled: optionalFlag('The Lucene index plugin.'),
  passwordAndUserAuth: optionalFlag('Makes clients log in.'),
  dataCentres: optionalList(
    'Where the cluster runs. One can be added later, but none removed or renamed.',
    Type.Object({
      ...common.dataCentreSpec,
      nodeSize: common.nodeSize,
      nodesNumber: integer('A multiple of `replicationFactor`. Can grow.'),
      replicationFactor: integer('The number of racks: 2, 3 or 5.'),
      clientToClusterEncryption: flag('Makes clients use TLS.'),
      continuousBackup: flag('Backs up the commit log too, and takes snapshots more often.'),
      privateIpBroadcastForDiscovery: flag("Gives clients the nodes' private addresses."),
      privateLink: optionalFlag('AWS PrivateLink, for a private cluster.'),
      shotoverProxy: optionalList(
        'The proxy nodes of PrivateLink. One entry.',
        Type.Object({ nodeSize: text('Their size.') }),
      ),
      debezium: optionalList(
        'Streams changes to a Kafka. One entry.',
        Type.Object({
          version: text('The version of the connector.'),
          kafkaTopicPrefix: text('What the names of its topics start with.'),
          kafkaVpcType: text('`VPC_PEERED`.'),
          kafkaCdcId: optionalText("The id of the Kafka's data centre."),
          clusterRef: common.kafkaRef,
        }),
      ),
    }),
  ),
  restoreFrom: common.restoreBlock({
    clusterID,
    ...restore,
    keyspaceTables: optionalText(
      'The tables to restore, as `keyspace.table` and separated by commas. By default all.',
    ),
    clusterNetwork: optionalText("The new cluster's address range."),
  }),
  onPremisesSpec: Type.Optional(common.OnPremisesSpec),
});

const DEBEZIUM = 'dataCentres[0].debezium[0]';

export const CASSANDRA: WithUsers<Static<typeof CassandraSpec>> = {
  ...IDENTITIES.Cassandra,
  users: CASSANDRA_USERS,
  spec: CassandraSpec,
  status: statusSchema({ cluster: { defaultUserSecretRef } }),
  port: 9042,
  defaultUsername: 'iccassandra',
  dataCentres: { atMost: Infinity, canBeAdded: true },
  backups: snapshotsOf(IDENTITIES.Cassandra),
  links: [{ to: KAFKAS, id: `${DEBEZIUM}.kafkaCdcId`, ref: `${DEBEZIUM}.clusterRef`, toDataCentre: true }],
  fields: [
    ...COMMON_FIELDS,
    PCI,
    BUNDLED,
    renamed('version', 'cassandraVersion'),
    same('luceneEnabled', OFF),
    same('passwordAndUserAuth', OFF),
    ...entry(
      'dataCentres',
      same('nodeSize', REPLACE),
      renamed('nodesNumber', 'numberOfNodes', GROW),
      same('replicationFactor'),
      same('clientToClusterEncryption', OFF),
      same('continuousBackup', OFF),
      same('privateIpBroadcastForDiscovery', OFF),
      same('privateLink', OFF),
      same('shotoverProxy[0].nodeSize', IF_SET),
      ...entry(
        'debezium',
        same('version'),
        same('kafkaTopicPrefix'),
        same('kafkaVpcType'),
        same('kafkaCdcId', IF_SET),
      ),
    ),
  ],
  rules: [
    {
      message: 'spec.dataCentres[0].replicationFactor must be 2, 3 or 5',
      holds: (spec) => [2, 3, 5].includes(Number(centre(spec, 'replicationFactor'))),
    },
    FILLS_RACKS,
    {
      message: 'spec.dataCentres[0].privateIpBroadcastForDiscovery needs a private network',
      holds: (spec) =>
        !centre(spec, 'privateIpBroadcastForDiscovery') ||
        Boolean(spec.privateNetwork ?? spec.privateNetworkCluster),
    },
    {
      message: 'spec.dataCentres[0].debezium[0] needs kafkaCdcId or clusterRef.name',
      holds: ({ dataCentres }) =>
        dataCentres?.[0]?.debezium?.every((one) => one.kafkaCdcId || one.clusterRef?.name) ?? true,
    },
  ],
  clientRoles: [/^CASSANDRA$/],
  machinePorts: ({ dataCentres }) => ({
    'cassandra-inter-node': 7000,
    'cassandra-cql': 9042,
    ...(dataCentres[0]?.clientToClusterEncryption === true && { 'cassandra-ssl': 7001 }),
  }),
  exposedPorts: { 'cassandra-jmx': 7199 },
};
