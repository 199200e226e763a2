import type { Explained, Explanation } from '../../../sdk/reference.ts';
import type { reasons as declared } from '../reasons.ts';

const ANOTHER_BACKUP = 'Create another ClusterBackup.';
const ASK_SUPPORT = "Ask Instaclustr's support.";
const ROTATE = '[Rotate it](/instaclustr/topics-and-users.md#rotate-a-client-certificate).';
const CONSENT =
  '[Give consent](/instaclustr/accounts.md#share-a-cluster-with-another-namespace) on the target.';
const ALLOW = '[List the namespace, or name another account](/instaclustr/accounts.md#choose-an-account).';

export const reasons: Explained<typeof declared> = {
  AccountChanged: [
    'Other credentials created the external resource, and the present ones cannot see it.',
    'Restore the earlier credentials, or retain and delete the object.',
  ],
  AlreadyManaged: ['Another object manages the cluster.', 'Set one of the two to `retain`, and delete it.'],
  AwaitingConfirmation: [
    'A two-factor delete is pending.',
    'Confirm it, or [ask again](/instaclustr/clusters.md#delete).',
  ],
  BackupExpired: ['Instaclustr no longer lists the backup, so its outcome is unknown.', ANOTHER_BACKUP],
  BackupFailed: ["A node's upload failed.", ANOTHER_BACKUP],
  BackupNotSeen: ['No backup started within 30 minutes of the request.', ANOTHER_BACKUP],
  BackupRequested: ['The backup has not started yet.', 'Wait.'],
  BackupRunning: ['The nodes are uploading.', 'Wait.'],
  CertificateExpired: ['The certificate has expired.', ROTATE],
  CertificateExpiring: [
    'The certificate has less than 30 days left. The object is still Ready, and gets one Warning event.',
    ROTATE,
  ],
  ClusterFailed: ['Instaclustr reports the cluster as `FAILED`.', ASK_SUPPORT],
  ClusterNotFound: [
    '`hawser.dev/adopt` names a cluster that the account does not have.',
    'Correct or remove the annotation.',
  ],
  Completed: ['The backup or the operation is done.'],
  Creating: ['Instaclustr is creating the external resource.', 'Wait.'],
  Deleted: ['The cluster is gone, and the object is about to go.'],
  Deleting: ['Instaclustr is deleting the external resource.', 'Wait.'],
  DuplicateClusters: [
    'More than one cluster was created for this object, and all are billed. Hawser never deletes the others.',
    'Delete those that the message names in the console.',
  ],
  ExternalDeleted: [
    'The external resource was deleted at Instaclustr, and Hawser does not create it again.',
    'Delete the object, and apply it again if you want a new one. A cluster object can also adopt another cluster.',
  ],
  InstaclustrError: ['The API is failing.', 'Wait. For a 404, check `--instaclustr-url`.'],
  KubeVirtDisabled: [
    'The cluster has on-premises machines, and Hawser runs without `--kubevirt`.',
    '[Turn it on](/instaclustr/applications.md#run-on-premises).',
  ],
  KubeVirtMissing: ['KubeVirt or CDI is not installed.', 'Install it.'],
  NameTaken: [
    "A machine, a disk, a certificate's Secret or a packaged cluster needs a name that another object has.",
    'Delete that object, or rename this one.',
  ],
  NamespaceNotAllowed: ['The namespace may not use the default account.', ALLOW],
  NoCredentials: [
    'There is no default account, and the object names none.',
    '[Give it one](/instaclustr/accounts.md#choose-an-account).',
  ],
  NotRunning: [
    'The cluster is not running, so edits wait.',
    "Wait. For a `DEFERRED` cluster, ask Instaclustr's support.",
  ],
  OperationFailed: [
    "Instaclustr reports that the cluster's last operation failed. Edits are still applied.",
    ASK_SUPPORT,
  ],
  OperationInProgress: ['Instaclustr is working on the cluster, so edits wait.', 'Wait.'],
  PasswordNotChanged: [
    'Instaclustr refused the new password, so the old one still works.',
    'Take the user out of `userRefs`, and add it again.',
  ],
  PeeringFailed: [
    'The peering has failed, expired or been rejected.',
    'To ask for another, delete the object and apply it again.',
  ],
  PeeringPending: [
    'Your side of the peering is not ready.',
    'Accept the peering, or set up your side of it.',
  ],
  Provisioning: ['The firewall rule is not in force yet.', 'Wait.'],
  ReferenceNotAllowed: [
    "A reference or a cluster's id leads to another namespace without its consent, or the target there does not exist.",
    CONSENT,
  ],
  ReloadFailed: ['A node is missing, or its reload failed.', 'Create another NodeReload.'],
  Reloading: ['The nodes are being reloaded.', 'Wait.'],
  Renamed: [
    'The spec now names another external resource than the one that the object manages.',
    'Undo the edit, and apply a new object.',
  ],
  ResizeFailed: [
    'A resize did not take effect.',
    'Edit the spec, or set a new `hawser.dev/reconcile-requested-at`.',
  ],
  Resizing: ['The cluster is being resized.', 'Wait.'],
  Running: ['The cluster is running.'],
  StillAttached: [
    'The object cannot be deleted, since a cluster lists this user or a Cadence runs on this cluster.',
    'Take the user out of `userRefs`, or delete the Cadence.',
  ],
  TakingOver: ["Hawser is removing the operator's finalizer from the user's Secret.", 'Wait.'],
  Unattached: ['No cluster lists this user.', "Add it to a cluster's `userRefs`."],
  Unauthorized: ['The API key is wrong, or read-only.', 'Give the account a provisioning key.'],
  UnreadableReply: [
    "Hawser cannot make sense of the API's reply.",
    'Wait. If it lasts, check `--instaclustr-url`.',
  ],
  UnsupportedCluster: [
    '`clusterRef.clusterKind` is not a kind of cluster that can have this resource.',
    "Correct it, or give the cluster's id.",
  ],
  WaitingForCluster: ['Its cluster is missing, not adopted or not running.', "Look at the cluster's object."],
  WaitingForUser: [
    "The certificate's user does not exist on the cluster.",
    "List the KafkaUser in the Kafka's `userRefs`.",
  ],
};

export const events: Record<string, Explanation> = {
  Created: ['Hawser created the external resource.'],
  Updated: ['Hawser changed it.'],
  ResizeStarted: ['Hawser asked for a resize.'],
  ReloadStarted: ['Hawser asked for the reload of a node.'],
  DeletionStarted: ['Hawser asked for a deletion. `Deleted` follows once a read shows it.'],
  FieldIgnored: [
    'A Redis restore has `indexNames` or `clusterNetwork`, which the API does not take.',
    'Remove the field.',
  ],
};

export const findings: Record<string, Explanation> = {
  ClippedCredentials: [
    "The operator cut a KafkaUser's name and password short.",
    '[Correct the Secret](/instaclustr/migration.md#take-over).',
  ],
  ExternalDeleted: [
    'The operator found these external resources deleted, so their objects stall.',
    'Delete each object, and apply it again if it is still wanted.',
  ],
  GoesWithCadence: [
    "Deleting a packaged Cadence will delete these clusters, which the operator's main branch left running.",
    'Annotate any that should stay with `hawser.dev/deletion-policy: retain`.',
  ],
  InvalidSpec: [
    "A cluster's spec has a field that cannot be acted on, so the object will stall.",
    'Correct the field.',
  ],
  LeftUndone: [
    'The operator had not created this cluster, or finished this NodeReload or MaintenanceEvents. Hawser will carry on with it.',
    'Delete or pause those that are no longer wanted.',
  ],
  OrphanedPackage: [
    "A packaged cluster's Cadence is not in its namespace, and the cluster is still billed.",
    'Delete it if no Cadence runs on it.',
  ],
  KubeVirtDisabled: ['A cluster runs on KubeVirt machines.', 'Give Hawser `--kubevirt`.'],
  NamespaceNotAllowed: ['These objects may not use the default account.', ALLOW],
  NodeFirewallRules: [
    "The operator opened PostgreSQL's firewall to each Kubernetes node. Hawser keeps those rules, and adds none for a new node.",
    'Delete those that no client needs.',
  ],
  ReferenceNotAllowed: ["An object lacks another namespace's consent.", CONSENT],
  UnservedKind: [
    'These objects, such as PostgreSQLUsers, would lose their controller.',
    'Remove the finalizers that the finding names, and delete the objects as it says.',
  ],
};
