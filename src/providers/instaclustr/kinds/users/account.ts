import { unlessEmpty } from '../../../../data/lists.ts';
import { field, pathTo, type Field } from '../../../../sdk/fields.ts';
import type { Action, Prerequisite } from '../../../../sdk/kind.ts';
import { list } from '../../../../sdk/kube/client.ts';
import {
  annotateCommand,
  isOlder,
  isSameNamespace,
  isSameObject,
  nameOf,
  versionOf,
  type KubeObject,
  type Secret,
} from '../../../../sdk/kube/objects.ts';
import { confirmSecretUnmoved } from '../../../../sdk/kube/secrets.ts';
import { emitEvent, markSecret, remember, type Reads, type Script } from '../../../../sdk/requests.ts';
import { Problem, ready, stalled, type Verdict } from '../../../../sdk/verdict.ts';
import { ApiRefusal, unconfirmed } from '../../api.ts';
import type { ParentCluster } from '../resources/parent-cluster.ts';
import {
  accountOn,
  FORGOTTEN,
  formerAccount,
  isStillClipped,
  versionFor,
  wasMadeBefore,
  type Account,
  type UserContext,
  type UserStatus,
} from './record.ts';
import { credentialsIn, readSecret } from './secret.ts';

/** What one cluster needs of a user. */
export interface Step {
  verdict: Verdict;
  /** For `status.clustersEvents`. */
  word?: string;
  /** To remember; null forgets. */
  account?: Account | null;
  field?: Field;
  action?: Action<UserStatus>;
  /** Only in a dry run: in a real call, it would hold up the other clusters. */
  awaits?: Prerequisite[];
}

const LISTING_INTERVALS = 5;

export function* attach(context: UserContext, parent: ParentCluster): Reads<Step> {
  const { userApi, objectOptions } = context;
  const secret = yield* readSecret(context.options, context.object);
  const cached = yield* userApi.list(parent, LISTING_INTERVALS * objectOptions.interval);
  const step = yield* plan(context, parent, secret, cached);
  // A cached list is enough to do nothing, and for nothing else.
  if (!step.action && !step.account && step.verdict.state === 'ready') return step;
  return yield* plan(context, parent, secret, yield* userApi.list(parent));
}

export function* detach(context: UserContext, parent: ParentCluster): Reads<Step> {
  const { userApi, object, objectOptions } = context;
  const known = accountOn(object, parent.id);
  const user = known ? `user "${known.username}"` : 'the user';
  const forget = (reason: string, message: string): Step => ({
    verdict: ready(),
    action: {
      summary: `let go of ${user} on cluster ${parent.id}`,
      independent: true,
      *run() {
        yield* remember({ facts: { [parent.id]: FORGOTTEN } });
        yield* emitEvent({ type: 'Normal', reason, message: `On cluster ${parent.id}, ${user} ${message}` });
      },
    },
  });
  if (objectOptions.deletionPolicy === 'retain')
    return forget('Retained', 'is left, since the deletion policy is retain');
  const names = yield* userApi.list(parent);
  const account = known ?? formerAccount(context, yield* readSecret(context.options, object), names);
  const doomed = yield* unshared(context, parent, [account.username, ...(account.retired ?? [])], names);
  if (doomed.length > 0)
    return { verdict: ready(), word: 'deleting', action: removal(context, parent, doomed, null) };
  if (names.includes(account.username))
    return forget('Retained', "is left, since it is not this object's alone");
  const wasAskedFor = object.status?.clustersEvents?.[parent.id] === 'deleting';
  return wasAskedFor ? forget('Deleted', 'is gone') : { verdict: ready(), account: null };
}

function* plan(context: UserContext, parent: ParentCluster, secret: Secret, names: string[]): Reads<Step> {
  const { userApi, object, objectOptions } = context;
  const stored = accountOn(object, parent.id);
  const before =
    stored ?? (wasMadeBefore(context, parent.id) ? formerAccount(context, secret, names) : undefined);
  const clipped = before?.clipped && isStillClipped(secret, before.username) ? true : undefined;
  const credentials = credentialsIn(secret, clipped);
  const { username } = credentials;
  const version = versionFor(object.spec, secret);
  const isKnown = before?.username === username;
  const exists = names.includes(username);
  const made = isKnown && before.sent !== undefined;
  const step: Step = {
    verdict: ready(
      'InSync',
      clipped &&
        `As the Instaclustr operator did, the last character of the Secret's values is dropped: the user is "${username}"`,
    ),
    word: made && exists ? userApi.created : 'creating',
    account: stored ? undefined : before,
    field: {
      ...field(pathTo('clusters', parent.id), username, made && !exists ? undefined : username),
      edited: false,
    },
  };

  if (made && exists && before.sent === version) {
    if (!before.retired) return step;
    const doomed = yield* unshared(context, parent, before.retired, names);
    return { ...step, action: removal(context, parent, doomed, { ...before, retired: undefined }) };
  }
  const fault = userApi.fault(credentials);
  if (fault) return { ...step, verdict: stalled('InvalidSecret', `In ${nameOf(secret)}, ${fault}`) };
  if (made && exists && before.refused === version) return { ...step, verdict: notRotated(parent) };
  const objection = yield* objectionTo(context, parent, username, { made, isStrangers: exists && !isKnown });
  if (objection) return { ...step, verdict: objection };

  const retired = [...(before?.retired ?? []), ...(before ? [before.username] : [])].filter(
    (name) => name !== username,
  );
  const account: Account = {
    username,
    clipped,
    retired: unlessEmpty(retired),
    sent: made ? before.sent : undefined,
  };
  const creates = !exists || (!isKnown && object.spec.overrideExistingUser === true);
  const isDrift = made && !exists;
  // A later call deletes the earlier names, and a plan must not hide that.
  const doomed = context.dryRun ? yield* unshared(context, parent, retired, names) : [];
  const sequel = doomed.length > 0 ? `, and then ${removal(context, parent, doomed, null).summary}` : '';
  const missing = stalled(
    'Missing',
    `User "${username}" is missing from cluster ${parent.id}, and drift policy ${objectOptions.driftPolicy} leaves it so. Restore it, or set the policy to correct`,
  );
  return {
    ...step,
    verdict: isDrift && objectOptions.driftPolicy !== 'correct' ? missing : step.verdict,
    action: {
      summary: `${creates ? 'create' : 'set the password of'} user "${username}" on cluster ${parent.id}${sequel}`,
      event: exists && !isKnown ? 'TakenOver' : creates ? 'Created' : 'Updated',
      isDestructive: doomed.length > 0,
      fixes: isDrift && step.field ? [step.field] : undefined,
      independent: true,
      run: () => send(context, parent, secret, account, creates),
    },
  };
}

function* send(
  { userApi, object }: UserContext,
  parent: ParentCluster,
  secret: Secret,
  account: Account,
  creates: boolean,
): Script<void> {
  yield* confirmSecretUnmoved(secret.metadata.namespace, secret.metadata.name, versionOf(secret));
  const credentials = credentialsIn(secret, account.clipped);
  const version = versionFor(object.spec, secret);
  yield* markSecret(credentials.password);
  yield* remember({ facts: { [parent.id]: account } });
  try {
    yield* creates
      ? userApi.create(parent, credentials, object.spec)
      : userApi.update(parent, credentials, object.spec);
  } catch (error) {
    const isUnsupported =
      !creates &&
      userApi.mayRefusePasswords &&
      error instanceof ApiRefusal &&
      error.isVendors &&
      [400, 404, 405].includes(error.status);
    if (!isUnsupported) throw error;
    yield* remember({
      facts: { [parent.id]: { ...account, sent: account.sent ?? 'never', refused: version } },
    });
    throw new Problem(notRotated(parent));
  }
  if (creates && !(yield* userApi.list(parent)).includes(account.username))
    throw new Problem(unconfirmed(`create user "${account.username}" on cluster ${parent.id}`));
  yield* remember({ facts: { [parent.id]: { ...account, sent: version } } });
}

function removal(
  { userApi }: UserContext,
  parent: ParentCluster,
  names: string[],
  after: Account | null,
): Action<UserStatus> {
  const summary =
    names.length > 0
      ? `delete user "${names.join('", "')}" from cluster ${parent.id}`
      : 'forget an earlier name';
  return {
    summary,
    event: names.length > 0 ? 'Deleted' : undefined,
    isDestructive: names.length > 0,
    independent: true,
    *run() {
      for (const name of names) yield* userApi.remove(parent, name);
      const remaining = names.length > 0 ? yield* userApi.list(parent) : [];
      if (names.some((name) => remaining.includes(name))) throw new Problem(unconfirmed(summary));
      yield* remember({ facts: { [parent.id]: after ?? FORGOTTEN } });
    },
  };
}

function* objectionTo(
  context: UserContext,
  parent: ParentCluster,
  username: string,
  { made, isStrangers }: { made: boolean; isStrangers: boolean },
): Reads<Verdict | undefined> {
  const { userApi, object, objectOptions } = context;
  if (!made && username === userApi.app.defaultUsername) {
    return stalled(
      'InvalidSecret',
      `"${username}" is the cluster's default user, which Instaclustr manages. Use another username`,
    );
  }
  // A copy comes with the original's records, so both may think that they made the account.
  const holder = (yield* otherUsers(context, parent)).find(
    (other) =>
      holds(other, parent, username) &&
      accountOn(other, parent.id)?.sent &&
      (!made || isOlder(other, object)),
  );
  if (holder)
    return stalled(
      'NamedTwice',
      `${nameOf(holder)} manages user "${username}" on cluster ${parent.id}. Use another username, or delete this object`,
    );
  if (!isStrangers || object.spec.overrideExistingUser || objectOptions.adopt === username) return undefined;
  const adopt = annotateCommand(context.userApi.app.users, object, `hawser.dev/adopt=${username}`);
  return stalled(
    'AdoptionRequired',
    `Cluster ${parent.id} already has a user "${username}". To set its password and manage it, run: ${adopt}`,
  );
}

/** Those of `ours` that exist, and that nobody else needs. */
function* unshared(
  context: UserContext,
  parent: ParentCluster,
  ours: string[],
  existing: string[],
): Reads<string[]> {
  const names = ours.filter((name) => existing.includes(name));
  const others = names.length > 0 ? yield* otherUsers(context, parent) : [];
  return names.filter(
    (name) =>
      name !== context.userApi.app.defaultUsername && !others.some((other) => holds(other, parent, name)),
  );
}

/** Of another namespace, only those whose status shows that this cluster has listed them. */
function* otherUsers({ userApi, object }: UserContext, parent: ParentCluster): Reads<KubeObject[]> {
  return (yield* list<KubeObject<unknown, UserStatus>>(userApi.app.users)).filter(
    (other) =>
      !isSameObject(other, object) &&
      (isSameNamespace(other, object) || other.status?.clustersEvents?.[parent.id] !== undefined),
  );
}

const holds = (user: KubeObject, parent: ParentCluster, username: string): boolean =>
  accountOn(user, parent.id)?.username === username;

function notRotated({ id }: ParentCluster): Verdict {
  const advice =
    "Try another password, or remove the user from the cluster's userRefs and add it again, which deletes and creates it";
  return stalled(
    'PasswordNotChanged',
    `Instaclustr refused to change the password on cluster ${id}, so the old one still works. ${advice}`,
  );
}
