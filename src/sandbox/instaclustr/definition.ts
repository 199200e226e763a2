import Type, { type Static, type TArray, type TObject, type TOptional, type TSchema } from 'typebox';

export const oneOf = <T extends TSchema>(item: T): TOptional<TArray<T>> =>
  Type.Optional(Type.Array(item, { maxItems: 1 }));
export const optionalText = Type.Optional(Type.String());
export const version = Type.String({ pattern: '^\\d+\\.\\d+\\.\\d+$' });
export const clusterName = Type.String({ pattern: '^[a-zA-Z0-9][a-zA-Z0-9_-]{2,47}$' });

export const TwoFactorDelete = Type.Object({
  confirmationEmail: Type.String(),
  confirmationPhoneNumber: optionalText,
});

export const dataCentre = {
  name: Type.String({ minLength: 1 }),
  region: Type.String({ minLength: 1 }),
  cloudProvider: Type.Enum(['AWS_VPC', 'GCP', 'AZURE', 'AZURE_AZ', 'ONPREMISES']),
  network: Type.String({ pattern: '^(\\d+\\.){3}\\d+/(1[2-9]|2[0-6])$' }),
  providerAccountName: optionalText,
  tags: Type.Optional(Type.Array(Type.Object({ key: Type.String(), value: Type.String() }))),
  awsSettings: oneOf(Type.Object({})),
  gcpSettings: oneOf(Type.Object({})),
  azureSettings: oneOf(Type.Object({})),
};

export const settings = {
  description: optionalText,
  twoFactorDelete: oneOf(TwoFactorDelete),
  resizeSettings: oneOf(
    Type.Object({
      concurrency: Type.Optional(Type.Integer()),
      downsizeAcknowledged: Type.Optional(Type.Boolean()),
    }),
  ),
};

export const cluster = {
  ...settings,
  name: clusterName,
  slaTier: Type.Enum(['PRODUCTION', 'NON_PRODUCTION']),
  pciComplianceMode: Type.Boolean(),
  privateNetworkCluster: Type.Boolean(),
};

const kafkaDataCentres = Type.Array(
  Type.Object({
    ...dataCentre,
    nodeSize: Type.String({ pattern: '^(KFK-|Standard_|n1-)' }),
    numberOfNodes: Type.Integer({ minimum: 1, maximum: 200 }),
    privateLink: oneOf(Type.Object({ advertisedHostname: Type.String({ minLength: 3 }) })),
  }),
  { minItems: 1, maxItems: 1 },
);

export const KafkaDefinition = Type.Object({
  ...cluster,
  kafkaVersion: version,
  defaultReplicationFactor: Type.Integer({ minimum: 1 }),
  defaultNumberOfPartitions: Type.Integer({ minimum: 1 }),
  allowDeleteTopics: Type.Boolean(),
  autoCreateTopics: Type.Boolean(),
  clientToClusterEncryption: Type.Boolean(),
  dataCentres: kafkaDataCentres,
  dedicatedZookeeper: oneOf(
    Type.Object({ zookeeperNodeSize: Type.String(), zookeeperNodeCount: Type.Enum([3, 5]) }),
  ),
  kraft: oneOf(Type.Object({ controllerNodeCount: Type.Literal(3) })),
  dedicatedKraftController: oneOf(
    Type.Object({ controllerNodeSize: Type.String(), controllerNodeCount: Type.Enum([3, 5]) }),
  ),
});

export const KafkaUpdate = Type.Object({
  ...settings,
  dataCentres: kafkaDataCentres,
  dedicatedZookeeper: oneOf(Type.Object({ zookeeperNodeSize: Type.String() })),
  dedicatedKraftController: oneOf(Type.Object({ controllerNodeSize: Type.String() })),
});

const searchSize = Type.String({ pattern: '^SRH-' });
const pool = Type.Object({ nodeSize: searchSize, nodeCount: Type.Integer({ minimum: 1, maximum: 200 }) });
const manager = Type.Object({ nodeSize: searchSize, dedicatedManager: Type.Boolean() });
const pools = {
  dataNodes: oneOf(pool),
  ingestNodes: oneOf(pool),
  opensearchDashboards: oneOf(
    Type.Object({
      nodeSize: searchSize,
      version: Type.Optional(Type.String({ pattern: '^opensearch-dashboards:' })),
      oidcProvider: optionalText,
    }),
  ),
};

export const OpenSearchDefinition = Type.Object({
  ...cluster,
  ...pools,
  opensearchVersion: version,
  loadBalancer: Type.Optional(Type.Boolean()),
  clusterManagerNodes: Type.Array(manager, { minItems: 1, maxItems: 1 }),
  dataCentres: Type.Array(
    Type.Object({
      ...dataCentre,
      numberOfRacks: Type.Integer({ minimum: 2, maximum: 5 }),
      privateLink: Type.Optional(Type.Boolean()),
    }),
    { minItems: 1, maxItems: 1 },
  ),
});

export const OpenSearchUpdate = Type.Object({ ...settings, ...pools, clusterManagerNodes: oneOf(manager) });

export type KafkaDefinition = Static<typeof KafkaDefinition>;
export type OpenSearchDefinition = Static<typeof OpenSearchDefinition>;
/** What was asked for, in the API's words. Members that change nothing here are kept and echoed. */
export type Definition = KafkaDefinition | OpenSearchDefinition | PlainDefinition;

/** Of an application whose nodes are all sized by their data centre. */
export interface PlainDefinition extends Omit<Static<TObject<typeof cluster>>, 'pciComplianceMode'> {
  dataCentres: PlainCentre[];
  extensions?: unknown[];
}

export interface PlainCentre extends Static<TObject<typeof dataCentre>> {
  nodeSize: string;
  numberOfNodes?: number;
  masterNodes?: number;
  replicaNodes?: number;
  replicationFactor?: number;
  privateLink?: boolean | object[];
}

/** By the name in the API's paths: the name in its lists, which is a plain one's role too, and the versions on offer. */
export const APPLICATIONS = {
  kafka: ['KAFKA', '3.3.1 3.5.1 3.9.2 4.1.2 4.2.1'],
  opensearch: ['OPENSEARCH', '2.11.1 2.19.4 2.19.5 3.3.2 3.5.0 3.6.0'],
  cassandra: ['APACHE_CASSANDRA', '4.0.10 4.1.3 4.1.9 5.0.4'],
  postgresql: ['POSTGRESQL', '15.4.0 16.9.0 17.5.0'],
  redis: ['REDIS', '7.0.14 7.2.4'],
  'kafka-connect': ['KAFKA_CONNECT', '3.5.1 3.9.2 4.1.2'],
  cadence: ['CADENCE', '1.0.0 1.2.2 1.3.1'],
  zookeeper: ['APACHE_ZOOKEEPER', '3.8.2 3.9.3'],
} as const;
export type App = keyof typeof APPLICATIONS;

export const versionKeyOf = (app: string): string => `${app.replace('-c', 'C')}Version`;
export const appOf = (definition: Definition): App =>
  (Object.keys(APPLICATIONS) as App[]).find((app) => versionKeyOf(app) in definition) ?? 'kafka';

export const isKafka = (definition: Definition): definition is KafkaDefinition =>
  'kafkaVersion' in definition;

export const isOpenSearch = (definition: Definition): definition is OpenSearchDefinition =>
  'opensearchVersion' in definition;

/** Nodes that are sized together. */
export interface Pool {
  roles: string[];
  size: string;
  count: number;
  /** The index of its data centre, if that is not the first. */
  centre?: number;
}

export function racksOf(definition: Definition): number {
  if (isKafka(definition)) return definition.defaultReplicationFactor;
  return (isOpenSearch(definition) && definition.dataCentres[0]?.numberOfRacks) || 3;
}

export function poolsOf(definition: Definition): Pool[] {
  const of = (role: string, size: string, count: number): Pool => ({ roles: [role], size, count });
  if (isKafka(definition)) {
    return [
      ...definition.dataCentres.map((centre) => of('KAFKA_BROKER', centre.nodeSize, centre.numberOfNodes)),
      ...(definition.dedicatedZookeeper ?? []).map((each) =>
        of('KAFKA_DEDICATED_ZOOKEEPER', each.zookeeperNodeSize, each.zookeeperNodeCount),
      ),
      ...(definition.dedicatedKraftController ?? []).map((each) =>
        of('KAFKA_DEDICATED_KRAFT_CONTROLLER', each.controllerNodeSize, each.controllerNodeCount),
      ),
    ];
  }
  if (!isOpenSearch(definition)) {
    const role = APPLICATIONS[appOf(definition)][0].replace('APACHE_CASS', 'CASS');
    return definition.dataCentres.flatMap(
      ({ nodeSize, numberOfNodes, masterNodes = 0, replicaNodes = 0 }, centre) =>
        (numberOfNodes
          ? [of(role, nodeSize, numberOfNodes)]
          : [of('REDIS_MASTER', nodeSize, masterNodes), of('REDIS_REPLICA', nodeSize, replicaNodes)]
        ).map((pool) => ({ ...pool, centre })),
    );
  }
  const dataRole = definition.ingestNodes?.length ? 'OPENSEARCH_DATA' : 'OPENSEARCH_DATA_AND_INGEST';
  return [
    ...definition.clusterManagerNodes.map(({ nodeSize, dedicatedManager }) => ({
      roles: dedicatedManager ? ['OPENSEARCH_MASTER'] : ['OPENSEARCH_MASTER', dataRole],
      size: nodeSize,
      count: 3,
    })),
    ...(definition.dataNodes ?? []).map((each) => of(dataRole, each.nodeSize, each.nodeCount)),
    ...(definition.ingestNodes ?? []).map((each) => of('OPENSEARCH_INGEST', each.nodeSize, each.nodeCount)),
    ...(definition.opensearchDashboards ?? []).map((each) => of('OPENSEARCH_DASHBOARDS', each.nodeSize, 1)),
  ];
}

/** The rule that the definition breaks, if any. */
export function objectionTo(definition: Definition): string | undefined {
  if (!isKafka(definition) && !isOpenSearch(definition)) return objectionToPlain(definition);
  const counted = isKafka(definition)
    ? definition.dataCentres[0]?.numberOfNodes
    : definition.dataNodes?.[0]?.nodeCount;
  if ((counted ?? 0) % racksOf(definition) !== 0) return 'The node count must be a multiple of the racks';
  if (!isKafka(definition) && definition.clusterManagerNodes[0]?.dedicatedManager && !counted) {
    return 'Dedicated managers need data nodes';
  }
  return undefined;
}

function objectionToPlain({ dataCentres }: PlainDefinition): string | undefined {
  if (new Set(dataCentres.map(({ name }) => name)).size < dataCentres.length)
    return 'Data centres need different names';
  for (const { numberOfNodes, masterNodes, replicaNodes = 0, replicationFactor } of dataCentres) {
    if (numberOfNodes && numberOfNodes % (replicationFactor ?? 1) !== 0)
      return 'The node count must be a multiple of the racks';
    if (masterNodes && replicationFactor && replicaNodes !== masterNodes * replicationFactor)
      return 'replicaNodes and replicationFactor disagree';
  }
  return undefined;
}
