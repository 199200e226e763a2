import Type from 'typebox';
import type { Static } from 'typebox';
import {
  flag,
  integer,
  objectOf,
  optionalFlag,
  optionalList,
  optionalObject,
  optionalOneOf,
  optionalText,
  text,
} from '../../../../sdk/schema.ts';
import { CADENCES, CASSANDRAS, KAFKAS, OPENSEARCHES } from '../../resources.ts';
import type { Link } from '../clusters/links.ts';
import * as common from '../clusters/spec.ts';
import { copied, statusSchema } from '../clusters/status.ts';
import {
  COMMON_FIELDS,
  entry,
  GROW,
  IF_SET,
  OFF,
  PCI,
  renamed,
  REPLACE,
  same,
  SECRET,
  type Application,
} from './application.ts';
import { IDENTITIES } from './identities.ts';

const dependency = {
  dependencyCdcId: text("The id of that cluster's data centre."),
  dependencyVpcType: text('`TARGET_VPC`, `VPC_PEERED` or `SEPARATE_VPC`.'),
};
const target = (description: string) => objectOf(description, dependency);
const useAdvancedVisibility = flag('Makes workflows searchable, by a Kafka and an OpenSearch.');
const bundled = {
  nodeSize: text('The node size.'),
  network: text("The address range, which must not overlap the Cadence's."),
  replicationFactor: integer('The number of racks.'),
};
const nodesNumber = integer('The number of nodes.');

const CadenceSpec = common.clusterSchema('A Cadence cluster', {
  resizeSettings: common.resizeSettings,
  useCadenceWebAuth: optionalFlag('Makes users of Cadence Web log in.'),
  useHttpApi: optionalFlag('Serves the HTTP API.'),
  dataCentres: optionalList(
    'Where the cluster runs. One entry.',
    Type.Object({
      ...common.dataCentreSpec,
      nodeSize: common.nodeSize,
      nodesNumber: integer('The number of nodes. Can grow.'),
      clientEncryption: optionalFlag('Makes clients use TLS.'),
      privateLink: common.privateLink,
    }),
  ),
  standardProvisioning: optionalList(
    'Runs on clusters that you name. One entry, and only one way of provisioning.',
    Type.Object({
      targetCassandra: target('The Cassandra that holds its data.'),
      advancedVisibility: optionalList(
        'Makes workflows searchable. One entry.',
        Type.Object({ targetKafka: target('Its Kafka.'), targetOpenSearch: target('Its OpenSearch.') }),
      ),
    }),
  ),
  sharedProvisioning: optionalList(
    "Runs on Instaclustr's shared clusters. One entry.",
    Type.Object({ useAdvancedVisibility }),
  ),
  packagedProvisioning: optionalList(
    'Runs on clusters that Hawser makes objects for, and that are billed too. One entry. Its sizes are read only until they are made.',
    Type.Object({
      useAdvancedVisibility,
      solutionSize: optionalOneOf('Chooses the sizes of those that are not spelt out below.', [
        'Developer',
        'Production-Starter',
        'Production-Small',
      ]),
      bundledCassandraSpec: optionalObject('The Cassandra.', {
        ...bundled,
        nodesNumber,
        passwordAndUserAuth: flag('Makes clients log in.'),
        privateIPBroadcastForDiscovery: flag("Gives clients the nodes' private addresses."),
      }),
      bundledKafkaSpec: optionalObject('The Kafka.', {
        ...bundled,
        nodesNumber,
        partitionsNumber: integer('The default for new topics.'),
      }),
      bundledOpenSearchSpec: optionalObject('The OpenSearch.', bundled),
    }),
  ),
  targetPrimaryCadence: optionalList(
    'The primary, if this is the secondary of two regions. One entry.',
    Type.Object(dependency),
  ),
  awsArchival: optionalList(
    'Archives workflows to S3. One entry.',
    Type.Object({
      archivalS3Uri: text('Such as `s3://bucket`.'),
      archivalS3Region: text("The bucket's region."),
      awsAccessKeySecretName: optionalText(
        'A Secret with the keys `awsAccessKeyId` and `awsSecretAccessKey`. Read only at creation.',
      ),
      awsAccessKeySecretNamespace: optionalText(
        'Its namespace, by default this one. Another needs `hawser.dev/allowed-namespaces` on it.',
      ),
    }),
  ),
  onPremisesSpec: Type.Optional(common.OnPremisesSpec),
});
export type CadenceSpec = Static<typeof CadenceSpec>;

/** Where the spec and the API name each cluster that it depends on. */
export const DEPENDENCIES = new Map([
  [CASSANDRAS, 'standardProvisioning[0].targetCassandra'],
  [KAFKAS, 'standardProvisioning[0].advancedVisibility[0].targetKafka'],
  [OPENSEARCHES, 'standardProvisioning[0].advancedVisibility[0].targetOpenSearch'],
  [CADENCES, 'targetPrimaryCadence[0]'],
]);
export const ARCHIVAL_KEYS = ['awsAccessKeyId', 'awsSecretAccessKey'];

export const CADENCE: Application<CadenceSpec> = {
  ...IDENTITIES.Cadence,
  spec: CadenceSpec,
  status: statusSchema({
    cluster: {
      targetSecondaryCadence: optionalList(
        'The secondary, if this is a primary.',
        Type.Object(copied('dependencyCdcId', 'dependencyVpcType')),
      ),
      packagedProvisioningClusterRefs: optionalList(
        'The objects of its package.',
        Type.Object(copied('name', 'namespace')),
      ),
    },
  }),
  port: 7933,
  links: [...DEPENDENCIES].map(([to, at]): Link => ({ to, id: `${at}.dependencyCdcId`, toDataCentre: true })),
  fields: [
    ...COMMON_FIELDS,
    PCI,
    renamed('version', 'cadenceVersion'),
    same('useCadenceWebAuth', OFF),
    same('useHttpApi', IF_SET),
    ...entry(
      'dataCentres',
      same('nodeSize', REPLACE),
      renamed('nodesNumber', 'numberOfNodes', GROW),
      renamed('clientEncryption', 'clientToClusterEncryption', OFF),
      same('privateLink[0].advertisedHostname'),
    ),
    ...[...DEPENDENCIES.values()].flatMap((at) =>
      Object.keys(dependency).map((key) => same(`${at}.${key}`, IF_SET)),
    ),
    same('sharedProvisioning[0].useAdvancedVisibility', IF_SET),
    ...entry(
      'awsArchival',
      same('archivalS3Uri'),
      same('archivalS3Region'),
      ...ARCHIVAL_KEYS.map((key) => same(key, { ...SECRET, isFromSecret: true })),
    ),
  ],
  rules: [
    {
      message:
        'Exactly one of spec.standardProvisioning, sharedProvisioning and packagedProvisioning needs an entry',
      holds: (spec) =>
        [spec.standardProvisioning, spec.sharedProvisioning, spec.packagedProvisioning].flatMap(
          (list): object[] => list ?? [],
        ).length === 1,
    },
  ],
  clientRoles: [/^CADENCE$/],
  machinePorts: ({ dataCentres }) => ({
    'cadence-tchannel': 7933,
    ...(dataCentres[0]?.clientToClusterEncryption === true && { 'cadence-grpc': 7833 }),
  }),
  exposedPorts: { 'cadence-http-api': 8088, 'cadence-web': 443 },
};
