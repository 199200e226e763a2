import Type from 'typebox';
import type { Static, TProperties } from 'typebox';
import { valueAt } from '../../../../data/paths.ts';
import {
  integer,
  optionalInteger,
  optionalList,
  optionalObject,
  optionalText,
  text,
} from '../../../../sdk/schema.ts';
import { KAFKAS } from '../../resources.ts';
import type { ClusterField } from '../clusters/fields.ts';
import { FILLS_RACKS, HAS_NO_PCI } from '../clusters/rules.ts';
import * as common from '../clusters/spec.ts';
import { copied, defaultUserSecretRef, LEFTOVER, statusSchema } from '../clusters/status.ts';
import {
  COMMON_FIELDS,
  entry,
  GROW,
  IF_SET,
  NO_PCI,
  renamed,
  same,
  SECRET,
  type Application,
} from './application.ts';
import { IDENTITIES } from './identities.ts';

const secret = optionalText('A secret. Sent at creation, and never compared or shown.');
const clientSetting = optionalText("As the Kafka client's setting of that name.");

const external = {
  bootstrapServers: clientSetting,
  securityProtocol: clientSetting,
  saslMechanism: clientSetting,
  saslJaasConfig: secret,
  sslProtocol: clientSetting,
  sslEnabledProtocols: clientSetting,
  sslTruststorePassword: secret,
  truststore: secret,
};
const aws = {
  s3BucketName: text('The bucket.'),
  s3RoleArn: optionalText('The role that may read it.'),
  accessKey: secret,
  secretKey: secret,
};
const azure = {
  storageAccountName: text('The storage account.'),
  storageContainerName: text('The container.'),
  storageAccountKey: secret,
};
const gcp = {
  projectId: text('The project.'),
  storageBucketName: text('The bucket.'),
  clientId: text("The service account's id."),
  clientEmail: text("The service account's address."),
  privateKeyId: text("The id of the service account's key."),
  privateKey: secret,
};

const KafkaConnectSpec = common.clusterSchema('A Kafka Connect cluster', {
  dataCentres: optionalList(
    'Where the cluster runs. One entry.',
    Type.Object({
      ...common.dataCentreSpec,
      nodeSize: text("Instaclustr's name of the node size."),
      nodesNumber: integer('A multiple of `replicationFactor`. Can grow.'),
      replicationFactor: integer('The number of racks.'),
    }),
  ),
  targetCluster: optionalList(
    'The Kafka that it works on. One entry, with one of the two kinds.',
    Type.Object({
      managedCluster: optionalList(
        'A Kafka at Instaclustr. One entry.',
        Type.Object({
          kafkaConnectVpcType: text('`KAFKA_VPC`, `VPC_PEERED` or `SEPARATE_VPC`.'),
          targetKafkaClusterId: optionalText("The Kafka's id."),
          clusterRef: common.kafkaRef,
        }),
      ),
      externalCluster: optionalList('Any other Kafka. One entry.', Type.Object(external)),
    }),
  ),
  customConnectors: optionalList(
    'Where connectors of your own are fetched from. One entry.',
    Type.Object({
      awsConnectorSettings: optionalList('From S3. One entry.', Type.Object(aws)),
      azureConnectorSettings: optionalList('From Azure Storage. One entry.', Type.Object(azure)),
      gcpConnectorSettings: optionalList('From Google Cloud Storage. One entry.', Type.Object(gcp)),
    }),
  ),
  onPremisesSpec: Type.Optional(common.OnPremisesSpec),
});

const MANAGED = 'targetCluster[0].managedCluster[0]';

const settings = (list: string, properties: TProperties): ClusterField[] =>
  entry(
    list,
    ...Object.entries(properties).map(([name, schema]) => same(name, schema === secret ? SECRET : IF_SET)),
  );

export const KAFKA_CONNECT: Application<Static<typeof KafkaConnectSpec>> = {
  ...IDENTITIES.KafkaConnect,
  spec: KafkaConnectSpec,
  status: statusSchema({
    cluster: { defaultUserSecretRef, ...copied('targetKafkaClusterId') },
    dataCentre: {
      numberOfNodes: optionalInteger('How many nodes it has.'),
      defaultUserSecretRef: optionalObject(LEFTOVER, copied('name', 'namespace')),
    },
  }),
  report: (remote) => ({ targetKafkaClusterId: valueAt(remote, `${MANAGED}.targetKafkaClusterId`) }),
  port: 8083,
  hasDefaultUserInV1: true,
  links: [{ to: KAFKAS, id: `${MANAGED}.targetKafkaClusterId`, ref: `${MANAGED}.clusterRef` }],
  fields: [
    ...COMMON_FIELDS,
    NO_PCI,
    renamed('version', 'kafkaConnectVersion'),
    ...entry(
      'dataCentres',
      same('nodeSize'),
      renamed('nodesNumber', 'numberOfNodes', GROW),
      same('replicationFactor'),
    ),
    same(`${MANAGED}.kafkaConnectVpcType`),
    same(`${MANAGED}.targetKafkaClusterId`, IF_SET),
    ...settings('targetCluster[0].externalCluster', external),
    ...settings('customConnectors[0].awsConnectorSettings', aws),
    ...settings('customConnectors[0].azureConnectorSettings', azure),
    ...settings('customConnectors[0].gcpConnectorSettings', gcp),
  ],
  rules: [
    FILLS_RACKS,
    HAS_NO_PCI,
    {
      message:
        'spec.targetCluster needs either an externalCluster, or a managedCluster with an id or a clusterRef',
      holds({ targetCluster: [target] = [] }) {
        const managed = target?.managedCluster?.[0];
        return target?.externalCluster?.length
          ? !managed
          : Boolean(managed?.targetKafkaClusterId || managed?.clusterRef?.name);
      },
    },
  ],
  clientRoles: [/^KAFKA_CONNECT$/],
  machinePorts: () => ({ 'kafka-connect-api': 8083 }),
};
