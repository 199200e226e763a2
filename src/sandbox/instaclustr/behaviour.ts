/** What no document of the vendor settles. A client has to work whichever way each point falls. */
export interface Behaviour {
  /** How long a new cluster, or a new member of a collection, is missing from its list. */
  listingDelay: number;
  searchTerms: 'all-must-match' | 'any-may-match' | 'ignored';
  nodesListed: 'at-once' | 'when-provisioned';
  /** Of data centres too. */
  nodeOrder: 'stable' | 'changing';
  sizesDuringResize: 'old' | 'new';
  resizeReplacesNodes: boolean;
  failedOperationClears: 'by-itself' | 'with-next-resize';
  /** How long a deleted cluster, firewall rule or AWS peering reads as DELETED before it answers 404. */
  deletedVisibleFor: number;
  twoFactorDeleteStatus: 202 | 204;
  stateAwaitingConfirmation: 'RUNNING' | 'DELETING';
  repeatedTwoFactorDelete: 'asks-again' | 'refused';
  defaultsToKraft: boolean;
  restoreInheritsTags: boolean;
  /** Whether one PUT may add a data centre beside another change. */
  addsAndResizesAtOnce: boolean;
  /** Of a cluster with several. */
  restoreKeepsCentreNames: boolean;
  extensionForm: 'names' | 'objects';
  /** Which of its paths for a backup and a restore answer. */
  postgresqlPaths: 'v3' | 'v2';
  postgresqlBackupEvent: 'postgresql-backup' | 'snapshot-upload';
  /** Or else a PostgreSQL goes on showing its default user's first. */
  showsChangedPassword: boolean;
  beforeFirstReload: 'not-found' | 'empty';
  failedReloadStatus: 'FAILED' | 'ABORTED';
  /** And those of a Cadence's archival. */
  showsConnectSecrets: boolean;
  showsV1Clusters: boolean;
  offersRedisAndZookeeper: boolean;
  ingestUrlSuffix: 'Url' | 'URL';
  /** Those of OpenSearch's and Cassandra's users. */
  resetsBundlePasswords: boolean;
  aclWriteKeepsInitialPermissions: boolean;
  missingAcl: 'not-found' | 'empty-list';
  modifyConfigsStatus: 200 | 202;
  /** The schema says that a topic shows its non-default configs, and the examples show all. */
  topicConfigsShown: 'non-default' | 'set' | 'all';
  configWrite: 'replaces' | 'merges';
  topicCreateTakesConfigs: boolean;
  /** Of the 404 for a topic or an ACL. */
  notFoundHasBody: boolean;
  /** What a resize does about members of the data centre that it leaves out. */
  omittedMembers: 'reset' | 'refused';
  /** What a PUT does about a description or a two-factor contact that it leaves out. */
  omittedSettings: 'kept' | 'cleared';
  downsizeNeedsAcknowledgement: boolean;
  showsDashboardsVersion: boolean;
  /** The example replies give nodes the role OPENSEARCH, which the list of roles lacks. */
  openSearchRoles: 'as-listed' | 'as-in-examples';
  /** How much later than the one before each node starts its upload of a backup. */
  uploadStagger: number;
  learnsOnPremisesAddresses: boolean;
  badInputStatus: 400 | 422;
  badCredentialsStatus: 401 | 403;
  busyStatus: 409 | 400;
  /** Of a peering, a mirror, a certificate or the like that exists already. */
  secondCreate: 'makes-another' | 'refused';
  deletesKeyInUse: boolean;
  editsExclusionWindows: boolean;
  showsMirrorSecrets: boolean;
  mirrorStatus: 'IN_SYNC' | 'RUNNING';
  signingRequestShown: 'as-sent' | 'rewrapped';
  revokedCertificate: 'not-found' | 'still-shown';
  renewalKeepsId: boolean;
}

export const LIKELY: Behaviour = {
  listingDelay: 0,
  searchTerms: 'all-must-match',
  nodesListed: 'at-once',
  nodeOrder: 'stable',
  sizesDuringResize: 'old',
  resizeReplacesNodes: false,
  failedOperationClears: 'with-next-resize',
  deletedVisibleFor: 0,
  twoFactorDeleteStatus: 202,
  stateAwaitingConfirmation: 'RUNNING',
  repeatedTwoFactorDelete: 'asks-again',
  defaultsToKraft: false,
  restoreInheritsTags: false,
  addsAndResizesAtOnce: true,
  restoreKeepsCentreNames: true,
  extensionForm: 'names',
  postgresqlPaths: 'v3',
  postgresqlBackupEvent: 'postgresql-backup',
  showsChangedPassword: false,
  beforeFirstReload: 'not-found',
  failedReloadStatus: 'FAILED',
  showsConnectSecrets: true,
  showsV1Clusters: true,
  offersRedisAndZookeeper: true,
  ingestUrlSuffix: 'Url',
  resetsBundlePasswords: true,
  aclWriteKeepsInitialPermissions: false,
  missingAcl: 'not-found',
  modifyConfigsStatus: 202,
  topicConfigsShown: 'non-default',
  configWrite: 'replaces',
  topicCreateTakesConfigs: true,
  notFoundHasBody: true,
  omittedMembers: 'reset',
  omittedSettings: 'kept',
  downsizeNeedsAcknowledgement: false,
  showsDashboardsVersion: true,
  openSearchRoles: 'as-listed',
  uploadStagger: 0,
  learnsOnPremisesAddresses: true,
  badInputStatus: 400,
  badCredentialsStatus: 401,
  busyStatus: 409,
  secondCreate: 'makes-another',
  deletesKeyInUse: false,
  editsExclusionWindows: false,
  showsMirrorSecrets: true,
  mirrorStatus: 'IN_SYNC',
  signingRequestShown: 'as-sent',
  revokedCertificate: 'not-found',
  renewalKeepsId: false,
};

/** Every point the other way. */
export const CONTRARY: Behaviour = {
  listingDelay: 10 * 60_000,
  searchTerms: 'ignored',
  nodesListed: 'when-provisioned',
  nodeOrder: 'changing',
  sizesDuringResize: 'new',
  resizeReplacesNodes: true,
  failedOperationClears: 'by-itself',
  deletedVisibleFor: 24 * 3_600_000,
  twoFactorDeleteStatus: 204,
  stateAwaitingConfirmation: 'DELETING',
  repeatedTwoFactorDelete: 'refused',
  defaultsToKraft: true,
  restoreInheritsTags: true,
  addsAndResizesAtOnce: false,
  restoreKeepsCentreNames: false,
  extensionForm: 'objects',
  postgresqlPaths: 'v2',
  postgresqlBackupEvent: 'snapshot-upload',
  showsChangedPassword: true,
  beforeFirstReload: 'empty',
  failedReloadStatus: 'ABORTED',
  showsConnectSecrets: false,
  showsV1Clusters: false,
  offersRedisAndZookeeper: false,
  ingestUrlSuffix: 'URL',
  resetsBundlePasswords: false,
  aclWriteKeepsInitialPermissions: true,
  missingAcl: 'empty-list',
  modifyConfigsStatus: 200,
  topicConfigsShown: 'set',
  configWrite: 'merges',
  topicCreateTakesConfigs: false,
  notFoundHasBody: false,
  omittedMembers: 'refused',
  omittedSettings: 'cleared',
  downsizeNeedsAcknowledgement: true,
  showsDashboardsVersion: false,
  openSearchRoles: 'as-in-examples',
  uploadStagger: 40,
  learnsOnPremisesAddresses: false,
  badInputStatus: 422,
  badCredentialsStatus: 403,
  busyStatus: 400,
  secondCreate: 'refused',
  deletesKeyInUse: true,
  editsExclusionWindows: true,
  showsMirrorSecrets: false,
  mirrorStatus: 'RUNNING',
  signingRequestShown: 'rewrapped',
  revokedCertificate: 'still-shown',
  renewalKeepsId: true,
};

export interface Io {
  now(): number;
  /** How long a create, a resize, a backup or a deletion takes. */
  operationTime: number;
  behaviour: Behaviour;
}
