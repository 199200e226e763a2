import { held } from '../../../../sdk/guards.ts';
import { objectOf, optionalFlag, optionalText, text } from '../../../../sdk/schema.ts';
import { inGroup } from '../../resources.ts';
import { credentialsSecretRef } from '../../schema.ts';
import { key, type Collection } from './collection.ts';

export const ENCRYPTION_KEYS: Collection = {
  resource: inGroup('clusterresources', 'AWSEncryptionKey', 'awsencryptionkeys'),
  controllerSuffix: 'encryptionkeys',
  noun: 'encryption key',
  spec: objectOf("Makes an AWS KMS key known to an Instaclustr account, for encrypting clusters' disks.", {
    alias: text('Its name at Instaclustr.'),
    arn: text('The ARN of the KMS key.'),
    providerAccountName: optionalText('The cloud account, for clusters that run in your own.'),
    credentialsSecretRef,
  }),
  status: {
    inUse: optionalFlag("It encrypts a cluster's disks, so its deletion waits."),
    state: optionalText('`CREATED` while it exists.'),
  },
  columns: { State: 'state', InUse: 'inUse' },
  path: 'providers/aws/encryption-keys/v2',
  list: ['providers/aws/encryption-keys/v2', 'encryptionKeys'],
  fields: [key('arn'), key('providerAccountName', { compare: 'ifSet' }), { spec: 'alias' }],
  *report() {
    return { status: { state: 'CREATED' } };
  },
  hold: ({ inUse }) =>
    inUse ? held("The key encrypts a cluster's disks", 'delete the clusters that use it') : undefined,
};
