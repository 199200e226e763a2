import Type, { type TObject, type TProperties } from 'typebox';
import { cluster, dataCentre, oneOf, settings, version, type App, type PlainCentre } from './definition.ts';

const [flag, text] = [Type.Boolean(), Type.String({ minLength: 1 })];
const count = (minimum: number, maximum: number) => Type.Integer({ minimum, maximum });
const numberOfNodes = count(1, 200);
const privateLink = oneOf(Type.Object({ advertisedHostname: text }));
const dependency = Type.Object({
  dependencyCdcId: text,
  dependencyVpcType: Type.Enum(['TARGET_VPC', 'VPC_PEERED', 'SEPARATE_VPC']),
});
const { pciComplianceMode, ...withoutPci } = cluster;

interface Bodies {
  create: TObject;
  update?: TObject;
  /** The members of a data centre that an update may change. */
  resizes?: string[];
  addsDataCentres?: boolean;
}

function bodies(
  own: TProperties,
  centre: TProperties,
  maxItems: number,
  more: Omit<Bodies, 'create' | 'update'> = {},
): Bodies {
  const dataCentres = Type.Array(Type.Object({ ...dataCentre, nodeSize: text, ...centre }), {
    minItems: 1,
    maxItems,
  });
  return {
    ...more,
    create: Type.Object({ ...withoutPci, ...own, dataCentres }),
    update: more.resizes && Type.Object({ ...settings, dataCentres }),
  };
}

/** What the vendor's documents require of the six plain applications. */
export const PLAIN: Partial<Record<App, Bodies>> = {
  cassandra: bodies(
    { cassandraVersion: version, pciComplianceMode, luceneEnabled: flag, passwordAndUserAuth: flag },
    {
      numberOfNodes,
      replicationFactor: Type.Enum([2, 3, 5]),
      continuousBackup: flag,
      privateIpBroadcastForDiscovery: flag,
      clientToClusterEncryption: flag,
      debezium: oneOf(
        Type.Object({ kafkaCdcId: text, kafkaTopicPrefix: text, kafkaVpcType: text, version: text }),
      ),
    },
    20,
    { resizes: ['nodeSize', 'numberOfNodes'], addsDataCentres: true },
  ),
  postgresql: bodies(
    { postgresqlVersion: version, synchronousModeStrict: flag },
    {
      numberOfNodes: count(1, 5),
      clientToClusterEncryption: flag,
      intraDataCentreReplication: Type.Array(
        Type.Object({ replicationMode: Type.Enum(['ASYNCHRONOUS', 'SYNCHRONOUS']) }),
        { maxItems: 1 },
      ),
    },
    2,
    { resizes: ['nodeSize'] },
  ),
  redis: bodies(
    { redisVersion: version, pciComplianceMode, clientToNodeEncryption: flag, passwordAndUserAuth: flag },
    { masterNodes: count(3, 500), privateLink },
    2,
    { resizes: ['nodeSize', 'masterNodes', 'replicaNodes', 'replicationFactor'], addsDataCentres: true },
  ),
  'kafka-connect': bodies(
    {
      kafkaConnectVersion: version,
      targetCluster: Type.Array(
        Type.Object({
          managedCluster: oneOf(Type.Object({ targetKafkaClusterId: text, kafkaConnectVpcType: text })),
        }),
        { minItems: 1, maxItems: 1 },
      ),
    },
    { numberOfNodes, replicationFactor: count(2, 5) },
    1,
    { resizes: ['numberOfNodes'] },
  ),
  cadence: bodies(
    {
      cadenceVersion: version,
      pciComplianceMode,
      useCadenceWebAuth: flag,
      standardProvisioning: oneOf(
        Type.Object({
          targetCassandra: dependency,
          advancedVisibility: oneOf(Type.Object({ targetKafka: dependency, targetOpenSearch: dependency })),
        }),
      ),
    },
    { numberOfNodes, clientToClusterEncryption: flag, privateLink },
    1,
    { resizes: ['nodeSize', 'numberOfNodes'] },
  ),
  zookeeper: bodies({ zookeeperVersion: version }, { numberOfNodes }, 1),
};

/** Redis has two counts of its replicas, and the service works out the one that is missing. */
export function withReplicas(centre: PlainCentre): PlainCentre {
  const { masterNodes, replicationFactor } = centre;
  if (!masterNodes) return centre;
  const { replicaNodes = masterNodes * (replicationFactor ?? 0) } = centre;
  const even = replicaNodes % masterNodes === 0 ? replicaNodes / masterNodes : 0;
  return { ...centre, replicaNodes, replicationFactor: replicationFactor ?? even };
}
