import type { KindReference } from '../../../sdk/reference.ts';
import { USER_APIS, type UserApi } from '../kinds/users/user-api.ts';

export const USERS = Object.fromEntries(
  USER_APIS.map((userApi) => [userApi.app.users.kind, userReference(userApi)]),
);

function userReference({ mayRefusePasswords }: UserApi): KindReference {
  return {
    fields: { secretRef: 'Trailing newlines are ignored.' },
    notes: {
      Creating: [
        'Taking over an existing user would change its password. So a user that the cluster already has is left alone until the object has `hawser.dev/adopt: <username>`.',
        "A new or deleted user counts once the cluster's list of users shows it.",
      ],
      'Changing the Secret': [
        "Hawser sends a change at once. A password cannot be read back, so it believes Instaclustr's reply. A new `username` creates that user, and then deletes the old one.",
        ...(mayRefusePasswords
          ? [
              "Instaclustr does not document whether its API can change this kind's password. If it refuses, the object says so, and Hawser does not delete the user to get round that.",
            ]
          : []),
      ],
      Deleting: [
        "Taking the user out of a cluster's `userRefs` deletes it there, unless this object has `hawser.dev/deletion-policy: retain`. The object cannot be deleted while a cluster lists it.",
      ],
    },
    reasons: [
      'Unattached',
      'WaitingForCluster',
      'StillAttached',
      ...(mayRefusePasswords ? (['PasswordNotChanged'] as const) : []),
    ],
    stored: {
      'facts.<cluster id>.username': "The user's name on that cluster.",
      'facts.<cluster id>.sent': 'The uid and version of the Secret that was last sent.',
      'facts.<cluster id>.retired': 'Earlier names that are still to be deleted.',
      'facts.<cluster id>.clipped':
        'That the operator dropped the last character of the name and the password.',
      'facts.<cluster id>.refused': 'The version of the Secret whose password was refused.',
    },
  };
}
