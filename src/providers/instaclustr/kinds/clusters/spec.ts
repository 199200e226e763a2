import Type from 'typebox';
import type { Static } from 'typebox';
import {
  flag,
  integer,
  optionalFlag,
  optionalInteger,
  optionalList,
  optionalText,
  text,
} from '../../../../sdk/schema.ts';
import { credentialsSecretRef, objectReference } from '../../schema.ts';

// The operator's release 0.1.5 and its main branch both call themselves v1beta1, so each schema is the union of two.

const common = {
  name: optionalText("The cluster's name at Instaclustr, by default the object's."),
  version: optionalText('The version of the application. Needed to create a cluster.'),
  slaTier: optionalText('`PRODUCTION` or `NON_PRODUCTION`. Needed to create a cluster.'),
  privateNetwork: optionalFlag('Gives the nodes no public addresses.'),
  privateNetworkCluster: optionalFlag('The older spelling of `privateNetwork`.'),
  pciCompliance: optionalFlag('Runs the cluster in PCI compliance mode.'),
  bundledUseOnly: optionalFlag('Reserves the cluster for another Instaclustr product, such as Cadence.'),
  description: optionalText('Shown in the console. Can be changed.'),
  twoFactorDelete: optionalList(
    'Who must confirm a deletion. One contact, which can be added later but not changed or removed.',
    Type.Object({ email: text('Their e-mail address.'), phone: optionalText('Their telephone number.') }),
  ),
  resizeSettings: optionalList(
    'How a resize is carried out. One entry, sent with each resize.',
    Type.Object({
      notifySupportContacts: optionalFlag("Tells the account's support contacts when it is done."),
      concurrency: optionalInteger('How many nodes are resized at a time.'),
      downsizeAcknowledged: optionalFlag(
        'Accepts the risks of a smaller node size, which Instaclustr may ask for.',
      ),
    }),
  ),
  userRefs: optionalList(
    'The user objects that get an account on this cluster.',
    Type.Object(objectReference),
  ),
  credentialsSecretRef,
};

const customVirtualNetworkId = optionalText('An existing virtual network to put the nodes in.');
const resourceGroup = optionalText('The Azure resource group.');

const dataCentre = {
  name: optionalText('By default the region.'),
  region: text("In Instaclustr's spelling, such as `US_EAST_1`, or `CLIENT_DC` on premises."),
  cloudProvider: text('`AWS_VPC`, `GCP`, `AZURE`, `AZURE_AZ` or `ONPREMISES`.'),
  network: text("The nodes' private address range, such as `10.0.0.0/16`."),
  accountName: optionalText("The provider account to run in. By default `INSTACLUSTR`, the vendor's own."),
  tags: Type.Optional(
    Type.Record(Type.String(), Type.String(), { description: 'Tags for the cloud resources.' }),
  ),
  awsSettings: optionalList(
    'For your own AWS account. One entry.',
    Type.Object({
      encryptionKey: optionalText("Instaclustr's id of the key that encrypts the volumes."),
      customVirtualNetworkId,
      backupBucket: optionalText('The S3 bucket for backups.'),
    }),
  ),
  gcpSettings: optionalList(
    'For your own GCP account. One entry.',
    Type.Object({
      customVirtualNetworkId,
      disableSnapshotAutoExpiry: optionalFlag(
        'Sent at creation and never compared, since Instaclustr ignores it.',
      ),
    }),
  ),
  azureSettings: optionalList(
    'For your own Azure account. One entry.',
    Type.Object({
      resourceGroup,
      customVirtualNetworkId,
      storageNetwork: optionalText('The address range for storage.'),
    }),
  ),
  cloudProviderSettings: optionalList(
    'The older spelling of the three above. One entry.',
    Type.Object({
      customVirtualNetworkId,
      diskEncryptionKey: optionalText('As `awsSettings[].encryptionKey`.'),
      resourceGroup,
    }),
  ),
};

const nodeSize = text("Instaclustr's name of the node size. Can be changed.");
const version = text('The version of the add-on.');
const integrateRestProxyWithSchemaRegistry = flag('Lets the proxy use a schema registry.');

export const OnPremisesSpec = Type.Object(
  {
    enableAutomation: flag('Builds a KubeVirt machine for each node. Hawser needs `--kubevirt`.'),
    storageClassName: text('The storage class of all disks.'),
    osDiskSize: text('Such as `20Gi`.'),
    dataDiskSize: text('Such as `200Gi`.'),
    nodeCPU: integer('The cores of a node.'),
    nodeMemory: text('Such as `8Gi`.'),
    osImageURL: text('Where CDI fetches the operating system image.'),
    cloudInitScriptRef: Type.Object(objectReference, {
      description: 'A Secret with the key `userdata`. A machine can mount it only from its own namespace.',
    }),
    sshGatewayCPU: optionalInteger("The cores of a private cluster's SSH gateway."),
    sshGatewayMemory: optionalText("The memory of a private cluster's SSH gateway."),
  },
  { description: 'The machines of an on-premises cluster. An edit reaches only machines built afterwards.' },
);

export const KafkaSpec = Type.Object(
  {
    ...common,
    replicationFactor: integer('The default for new topics, and the number of racks: 3 or 5.'),
    partitionsNumber: integer('The default for new topics.'),
    allowDeleteTopics: flag('Lets topics be deleted.'),
    autoCreateTopics: flag('Creates a topic when a client first uses it.'),
    clientToClusterEncryption: flag('Makes clients use TLS.'),
    clientBrokerAuthWithMtls: optionalFlag('Lets clients authenticate with certificates.'),
    dataCentres: Type.Array(
      Type.Object({
        ...dataCentre,
        nodeSize,
        nodesNumber: integer('The number of brokers, a multiple of `replicationFactor`. Can grow.'),
        privateLink: optionalList(
          'AWS PrivateLink, for a private cluster. One entry.',
          Type.Object({ advertisedHostname: text('The host name that the brokers give to clients.') }),
        ),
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
  },
  {
    description:
      'A Kafka cluster managed by Instaclustr. A field is fixed at creation unless it says otherwise.',
  },
);

const RestoreFrom = Type.Object(
  {
    clusterId: text('The id of the cluster whose backup is restored.'),
    restoredClusterName: optionalText("The new cluster's name, by default `spec.name`."),
    pointInTime: Type.Optional(
      Type.Integer({ format: 'int64', description: 'Milliseconds since the epoch, by default now.' }),
    ),
    indexNames: optionalText('The indices to restore, separated by commas. By default all.'),
    cdcConfigs: optionalList(
      'Where each data centre is restored to.',
      Type.Object({
        cdcId: text("The id of the source's data centre."),
        restoreMode: text('`NEW_VPC`, `SAME_VPC` or `CUSTOM_VPC`.'),
        customVpcSettings: Type.Optional(
          Type.Object(
            { vpcId: text('Its id.'), network: text('Its address range.') },
            { description: 'The VPC, for `CUSTOM_VPC`.' },
          ),
        ),
      }),
    ),
  },
  {
    description: "Creates the cluster from another's backup, whose settings it takes. Read only at creation.",
  },
);

export const OpenSearchSpec = Type.Object(
  {
    ...common,
    dataCentres: optionalList(
      'Where the cluster runs. One entry.',
      Type.Object({
        ...dataCentre,
        numberOfRacks: optionalInteger('From 2 to 5.'),
        replicationFactor: optionalInteger('The older spelling of `numberOfRacks`.'),
        privateLink: optionalFlag('AWS PrivateLink, for a private cluster.'),
      }),
    ),
    clusterManagerNodes: optionalList(
      'The nodes that manage the cluster. One entry.',
      Type.Object({ nodeSize, dedicatedManager: flag('Keeps data off them, which needs `dataNodes`.') }),
    ),
    dataNodes: optionalList(
      'The nodes that hold data. One entry, which can be added later.',
      Type.Object({ nodeSize, nodesNumber: integer('A multiple of the racks. Can grow.') }),
    ),
    ingestNodes: optionalList(
      'The nodes that run ingest pipelines. One entry, which can be added later.',
      Type.Object({ nodeSize, nodeCount: integer('How many. Can grow.') }),
    ),
    opensearchDashboards: optionalList(
      'OpenSearch Dashboards. One entry, which can be added later.',
      Type.Object({
        nodeSize,
        version: optionalText(
          'Such as `opensearch-dashboards:2.19.5`. Compared only if Instaclustr reports one.',
        ),
        oidcProvider: optionalText("Instaclustr's id of an OpenID Connect provider."),
      }),
    ),
    icuPlugin: optionalFlag('Unicode text analysis.'),
    asynchronousSearchPlugin: optionalFlag('Searches that run in the background.'),
    knnPlugin: optionalFlag('Nearest-neighbour search.'),
    reportingPlugin: optionalFlag('Reports.'),
    sqlPlugin: optionalFlag('SQL queries.'),
    notificationsPlugin: optionalFlag('Notifications. From 2.0 it goes together with `alertingPlugin`.'),
    anomalyDetectionPlugin: optionalFlag('Anomaly detection.'),
    indexManagementPlugin: optionalFlag('Index life cycles.'),
    alertingPlugin: optionalFlag('Alerts.'),
    loadBalancer: optionalFlag('A load balancer in front of the nodes.'),
    restoreFrom: Type.Optional(RestoreFrom),
  },
  {
    description:
      'An OpenSearch cluster managed by Instaclustr. A field is fixed at creation unless it says otherwise.',
  },
);

export type KafkaSpec = Static<typeof KafkaSpec>;
export type OpenSearchSpec = Static<typeof OpenSearchSpec>;
export type OnPremisesSpec = Static<typeof OnPremisesSpec>;

/** What the code that serves both kinds may read. */
export type ClusterSpec = Partial<Omit<KafkaSpec & OpenSearchSpec, 'dataCentres'>> & {
  dataCentres?: (KafkaSpec['dataCentres'][number] | NonNullable<OpenSearchSpec['dataCentres']>[number])[];
};
