import type { KindReference } from '../../../sdk/reference.ts';
import { LIMITS } from './topology.ts';

const SHOVELS =
  "A shovel stops when its login loses its user or its permission, and [the shovel's own queue](shovel.md#the-links-own-queue) goes with it. So under `guarded` the deletion waits until that queue is known to be empty, as does that of a renamed user's old login. To revoke an access at once, annotate the object `hawser.dev/deletion-policy: delete`.";

const User: KindReference = {
  fields: {
    tags: 'The password and tags of a user that is tagged `protected` are never changed, and the user is never deleted. RabbitMQ 4.2 refuses that over HTTP, and Hawser respects the tag on older brokers too. Its limits and permissions are managed as usual.',
    importCredentialsSecret: 'See [Passwords](#passwords).',
  },
  notes: {
    Passwords: [
      "Only hashes are sent to the broker, and a password is compared with the broker's hash without a write. [Manage users](/guides/manage-users.md) shows how to rotate and rename.",
      "A `passwordHash` is in base64, as `rabbitmqctl hash_password` prints it, and an empty one allows no login by password. Its length tells its algorithm, so the Secret's key `hashingAlgorithm` (`rabbit_password_hashing_sha512`, `..._sha256` or `..._md5`) is optional. If no password can match the hash, or a `password` beside it does not, the User stalls with `InvalidSecret` and the login stays as it is.",
      'The condition `PasswordSynced` is true only while the User is Ready and the broker has its password. Its reason `PasswordDiffers` means that the drift policy leaves another password in place. `NotChecked` means that the User is not Ready, or that its password is ignored.',
      "Before version 1.20, the topology operator copied an import Secret once and then used the copy. Where the two disagree, Hawser goes on using the copy, and says so in the User's message. Delete the copy to switch.",
    ],
    Deleting: [
      'A generated Secret, and the permissions with a `userReference`, belong to the User and are deleted with it. That includes a `kubectl replace --force` and a rename of the User object, so apply those permissions again afterwards. A retained User leaves its Secret behind, and its permissions on the broker.',
      SHOVELS,
    ],
    "Hawser's own login": [
      'A User may name the login of the connection Secret. Removing its tag `administrator`, or setting another password than the one that Hawser logs in with, would lock Hawser out. So that change is left out, and the User stalls with `WouldLockOut`.',
    ],
  },
  reasons: ['GeneratingCredentials', 'Renaming', 'LinksBusy', 'UserExists', 'UserProtected', 'WouldLockOut'],
  stored: {
    'facts.usernames': 'The names that were sent to the broker and not yet deleted, the current one last.',
    'facts.passedOver': 'An import Secret that is not used, since an older copy of it is.',
    'facts.limits': LIMITS,
  },
};

const stored = {
  'facts.grantedTo': 'The username that `userReference` last led to.',
};

export const users: Record<string, KindReference> = {
  User,
  Permission: {
    notes: {
      Deleting: [SHOVELS],
      "Hawser's own login": [
        'A narrower pattern for the login of the connection Secret could keep Hawser from declaring a Queue, Exchange or Binding object in that vhost. So that change is left out, and the Permission stalls with `WouldLockOut`.',
        'A pattern is not checked if it has variables, a backreference, or a lookaround other than one leading exception. If one shuts Hawser out of a vhost, correct the manifest: an administrator can always set its own permission again.',
      ],
    },
    reasons: ['WouldLockOut'],
    stored,
  },
  TopicPermission: { stored },
};
