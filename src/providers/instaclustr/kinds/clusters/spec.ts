import Type from 'typebox';
import type { Static, TObject, TOptional, TProperties } from 'typebox';
import {
  flag,
  integer,
  optionalFlag,
  optionalInteger,
  optionalList,
  optionalObject,
  optionalText,
  optionalTextMap,
  text,
} from '../../../../sdk/schema.ts';
import { credentialsSecretRef, objectReference } from '../../schema.ts';

// The operator's release 0.1.5 and its main branch both call themselves v1beta1, so each schema is the union of two.

const commonSpec = {
  name: optionalText("The cluster's name at Instaclustr, by default the object's."),
  version: optionalText('The version of the application. Needed to create a cluster.'),
  slaTier: optionalText('`PRODUCTION` or `NON_PRODUCTION`. Needed to create a cluster.'),
  privateNetwork: optionalFlag('Gives the nodes no public addresses.'),
  privateNetworkCluster: optionalFlag('The older spelling of `privateNetwork`.'),
  pciCompliance: optionalFlag('Runs the cluster in PCI compliance mode.'),
  description: optionalText('Shown in the console. Can be changed.'),
  twoFactorDelete: optionalList(
    'Who must confirm a deletion. One contact, which can be added later but not changed or removed.',
    Type.Object({ email: text('Their e-mail address.'), phone: optionalText('Their telephone number.') }),
  ),
  credentialsSecretRef,
};

export const bundledUseOnly = optionalFlag(
  'Reserves the cluster for another Instaclustr product, such as Cadence.',
);
export const resizeSettings = optionalList(
  'How a resize is carried out. One entry, sent with each resize.',
  Type.Object({
    notifySupportContacts: optionalFlag("Tells the account's support contacts when it is done."),
    concurrency: optionalInteger('How many nodes are resized at a time.'),
    downsizeAcknowledged: optionalFlag(
      'Accepts the risks of a smaller node size, which Instaclustr may ask for.',
    ),
  }),
);
export const userRefs = optionalList(
  'The user objects whose users are created on this cluster.',
  Type.Object(objectReference),
);

const customVirtualNetworkId = optionalText('An existing virtual network to put the nodes in.');
const resourceGroup = optionalText('The Azure resource group.');

export const dataCentreSpec = {
  name: optionalText('By default the region.'),
  region: text("In Instaclustr's spelling, such as `US_EAST_1`, or `CLIENT_DC` on premises."),
  cloudProvider: text('`AWS_VPC`, `GCP`, `AZURE`, `AZURE_AZ` or `ONPREMISES`.'),
  network: text("The nodes' private address range, such as `10.0.0.0/16`."),
  accountName: optionalText("The provider account to run in. By default `INSTACLUSTR`, the vendor's own."),
  tags: optionalTextMap('Tags for the cloud resources.'),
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

export const nodeSize = text("Instaclustr's name of the node size. Can be changed.");

export const privateLink = optionalList(
  'AWS PrivateLink, for a private cluster. One entry.',
  Type.Object({ advertisedHostname: text('The host name that the nodes give to clients.') }),
);

export const kafkaRef = optionalObject(
  'The Kafka object, which is waited for. With a name, it wins over the id.',
  {
    name: optionalText('Its name.'),
    namespace: optionalText(
      'Its namespace, by default this one. Another needs `hawser.dev/allowed-namespaces` on it.',
    ),
    clusterKind: optionalText('`Kafka`.'),
    cdcName: optionalText('The name of its data centre, which is only checked.'),
  },
);

export const clusterSchema = <T extends TProperties>(
  what: string,
  properties: T,
): TObject<typeof commonSpec & T> =>
  Type.Object(
    { ...commonSpec, ...properties },
    { description: `${what} managed by Instaclustr. A field is fixed at creation unless it says otherwise.` },
  );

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

export const restoreSpec = {
  clusterId: text('The id of the cluster whose backup is restored.'),
  restoredClusterName: optionalText("The new cluster's name, by default `spec.name`."),
  pointInTime: optionalInteger('Milliseconds since the epoch, by default now.', 'int64'),
  cdcConfigs: optionalList(
    'Where each data centre is restored to.',
    Type.Object({
      cdcId: text("The id of the source's data centre."),
      restoreMode: text('`NEW_VPC`, `SAME_VPC` or `CUSTOM_VPC`.'),
      customVpcSettings: optionalObject('The VPC, for `CUSTOM_VPC`.', {
        vpcId: text('Its id.'),
        network: text('Its address range.'),
      }),
    }),
  ),
};

export const restoreBlock = <T extends TProperties>(properties: T): TOptional<TObject<T>> =>
  optionalObject(
    "Creates the cluster from another's backup, whose settings it takes. Read only at creation.",
    properties,
  );

type Restore = Static<TObject<typeof restoreSpec>>;
/** With the spellings of Cassandra and of PostgreSQL. */
type RestoreBlock = Partial<Restore> & { clusterID?: string; cdsConfigs?: Restore['cdcConfigs'] };

/** In the API's spelling. */
export function restoreOf({ restoreFrom, pgRestoreFrom }: ClusterSpec): Restore | undefined {
  const block = restoreFrom ?? pgRestoreFrom;
  if (!block) return undefined;
  const { clusterID = '', cdsConfigs, ...rest } = block;
  return { clusterId: clusterID, cdcConfigs: cdsConfigs, ...rest };
}

export type OnPremisesSpec = Static<typeof OnPremisesSpec>;

/** What the code that serves all applications may read. */
export type ClusterSpec = Static<TObject<typeof commonSpec>> & {
  resizeSettings?: Static<typeof resizeSettings>;
  userRefs?: Static<typeof userRefs>;
  dataCentres?: Static<TObject<typeof dataCentreSpec>>[];
  onPremisesSpec?: OnPremisesSpec;
  restoreFrom?: RestoreBlock;
  pgRestoreFrom?: RestoreBlock;
};
