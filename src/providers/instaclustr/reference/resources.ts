import type { KindReference } from '../../../sdk/reference.ts';
import { COLLECTIONS } from '../kinds/keyed/all.ts';
import type { Collection } from '../kinds/keyed/collection.ts';

const STORED = {
  'facts.account': "A digest of the account's user name.",
  'facts.hasClusterObject': 'That an object managed its cluster at the last check.',
  'facts.deleteSentAt': 'When the deletion was sent.',
};

/** Of a resource whose name is its id. */
const storedAs = (name: string): Record<string, string> => ({
  id: `\`<cluster id>_${name}\`.`,
  ...STORED,
  'facts.creating': 'That its creation is not complete.',
  'facts.createSentAt': 'When a create was accepted that has not shown yet.',
});

const ONE_TIME =
  'It names no cluster, so it uses the default account or its own `credentialsSecretRef`. Deleting the object undoes nothing, and a finished one stays finished, also when it is restored from a backup.';

const PEERING: KindReference = { reasons: ['PeeringPending', 'PeeringFailed'] };

const OWN: Record<string, KindReference> = {
  AWSVPCPeering: PEERING,
  AzureVNetPeering: PEERING,
  GCPVPCPeering: PEERING,
  AWSSecurityGroupFirewallRule: { reasons: ['Provisioning'] },
  AWSEncryptionKey: { fields: { 'status.inUse': 'That holds under the deletion policy `delete` too.' } },
  Mirror: {
    fields: {
      'sourceCluster[].externalCluster[].sourceConnectionProperties':
        'To change them, replace the object. They may hold a password, so they are kept out of every message.',
      'status.mirroredTopics': 'They are also refreshed when the list of topics changes.',
    },
  },
  UserCertificate: {
    notes: {
      Secrets: [
        'For a template, the Secret `<name>-csr` holds the request in `csr`, and the key in `privateKey`: RSA 2048, as PKCS #1 in PEM. The key is sent nowhere. If the Secret is lost, the object waits for it and generates no other key.',
        'The Secret `<name>-signed-cert` holds the certificate in `signedCertificate`. After a renewal in the console, Hawser puts the new certificate there.',
        'Deleting the object revokes the certificate and deletes both Secrets. Under `hawser.dev/deletion-policy: retain` all three stay, and a new object of the same name finds them again.',
      ],
    },
    reasons: ['WaitingForUser', 'CertificateExpiring', 'CertificateExpired', 'NameTaken'],
  },
};

export const RESOURCES: Record<string, KindReference> = {
  Topic: {
    fields: {
      partitions:
        'That cannot be undone, and moves keys to other partitions. So an existing topic with fewer is a `Conflict` until the object has `hawser.dev/adopt: <topic>`.',
      configs:
        "Only those listed are compared. Each write holds all of the topic's configs, so those that were set elsewhere are kept.",
    },
    notes: {
      'Configs at their defaults': [
        "Instaclustr may not show a config that is at the cluster's default. If one has never shown, and still does not after a write, Hawser takes it to be at its default, and the Ready message names it. The API gives no way to tell that from a first write that was lost.",
      ],
      Deleting: [
        '[Deleting the object](/instaclustr/topics-and-users.md#delete-a-topic-an-acl-or-a-rule) leaves a topic that it merely found. A topic that Hawser 0.1 managed counts as found, since that version did not record who created it.',
      ],
    },
    reasons: ['Renamed'],
    stored: {
      ...storedAs('<topic>'),
      'facts.origin': 'How the object came by the topic: `created`, `adopted`, `operator` or `found`.',
      'facts.defaults': "The manifest's configs that are taken to be at their defaults.",
      'facts.shown': "The manifest's configs that Instaclustr has shown.",
    },
  },
  KafkaACL: {
    fields: { acls: "That includes those of the KafkaUser's `initialPermissions`, so set that to `none`." },
    notes: {
      'A right that is not revoked': [
        'A right that outlasts a write is drift for as long as it stands. Hawser repeats the write after 10 seconds, and then at gaps that double from 1 interval to 10. It never deletes the whole list to remove one entry, since that would cut the user off.',
      ],
    },
    stored: storedAs('<userQuery>'),
  },
  ClusterNetworkFirewallRule: { reasons: ['Provisioning'], stored: storedAs('<type>:<network>') },
  ClusterBackup: {
    fields: { 'clusterRef.clusterKind': 'Here it is `OpenSearch` when absent.' },
    notes: {
      'Which backup it follows': [
        'Hawser asks for the backup once. The API gives it no id, so the object follows the first backup that starts within 30 minutes of the request, which may be a scheduled one.',
        "Each node uploads on its own, so the object follows each node's first upload that starts within 3 minutes of the earliest. It is complete when all are, and fails as soon as one does. Uploads that nobody asked for get one object for each start time, as under the operator.",
      ],
    },
    reasons: [
      'BackupRequested',
      'BackupRunning',
      'Completed',
      'BackupFailed',
      'BackupNotSeen',
      'BackupExpired',
    ],
    stored: {
      'facts.after': 'The start of the newest backup before the request.',
      'claims.backup': 'The request.',
    },
  },
  MaintenanceEvents: {
    notes: {
      Behaviour: [
        ONE_TIME,
        'Unlike under the operator, the object and its spec stay once the events are moved. If Instaclustr refuses one, the object stalls with `Refused`, and the others are still moved.',
      ],
    },
    reasons: ['Completed'],
    stored: { 'claims.<digest>': "The request that moves an event, by a digest of the event's id and time." },
  },
  NodeReload: {
    notes: {
      Behaviour: [
        ONE_TIME,
        'If the reply to a request is lost, Hawser repeats it only if no new operation shows within 5 minutes. A reload that is not complete in 30 minutes has failed. After a failure, Hawser goes on with the other nodes, and then the object stalls.',
      ],
    },
    reasons: ['Reloading', 'Completed', 'ReloadFailed'],
    stored: {
      'facts.completed': 'The nodes that were reloaded.',
      'facts.failed': 'The nodes that failed.',
      'facts.current': 'The node that is being reloaded.',
      'claims.reload': 'The request for that node.',
    },
  },
  ...Object.fromEntries(
    COLLECTIONS.map((collection) => [collection.resource.kind, keyedReference(collection)]),
  ),
};

function keyedReference({ resource, noun, parent, fields, isFinal }: Collection): KindReference {
  const own = OWN[resource.kind] ?? {};
  const keys = fields
    .filter(({ isKey }) => isKey)
    .map(({ spec, compare }) => `\`${spec}\`${compare === 'ifSet' ? ' if that is set' : ''}`);
  const key =
    keys.length > 0
      ? new Intl.ListFormat('en-GB').format(keys)
      : 'its user and the public key in its request';
  return {
    ...own,
    notes: {
      Identity: [
        `Hawser [looks for an existing ${noun}](/instaclustr/networking.md#how-hawser-avoids-duplicates) by ${key}.`,
        isFinal
          ? `If it is deleted in the console, the object stalls with \`ExternalDeleted\` under every drift policy, since ${isFinal}.`
          : 'If it is deleted in the console, the drift policy `correct` creates it again, unless the operator had marked it `DELETED`.',
        `\`hawser audit\` recognises it by the id in the object's status. ${keys.length > 0 ? 'For an object that is only in a file, it goes by those fields.' : 'It cannot match an object that is only in a file.'}`,
      ],
      ...own.notes,
    },
    stored: {
      id: parent
        ? 'The id of its cluster or data centre, `_`, and its own id.'
        : '`account_` and its own id.',
      ...STORED,
      'facts.turnTakenAt': 'When the object took its turn to create, until the result shows.',
      'facts.asked': 'What a create asked for, until a read shows it.',
      'claims.create': 'That request.',
    },
  };
}
