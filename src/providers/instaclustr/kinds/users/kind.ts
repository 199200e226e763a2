import Type from 'typebox';
import type { TSchema, TUnsafe } from 'typebox';
import { byText } from '../../../../data/lists.ts';
import { defineKind, type AnyKind, type Decision, type Snapshot } from '../../../../sdk/kind.ts';
import { list } from '../../../../sdk/kube/client.ts';
import { isA, isSameNamespace, nameOf, SECRETS } from '../../../../sdk/kube/objects.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import { immutable, optionalTextMap } from '../../../../sdk/schema.ts';
import { objectName } from '../../../../sdk/tooling/importer.ts';
import type { Found } from '../../../../sdk/tooling/inventory.ts';
import { Problem, ready, stalled, waiting, type State } from '../../../../sdk/verdict.ts';
import { connect } from '../../api.ts';
import { namedId, ownedId, provenId } from '../../ownership.ts';
import type { Options } from '../../settings.ts';
import type { ClusterObject } from '../clusters/context.ts';
import { mayRefer } from '../consent.ts';
import { listInClusters, type Inventory, type ListedCluster } from '../inventory.ts';
import { noteOnEdit } from '../read-once.ts';
import { onceCreated } from '../resources/parent-cluster.ts';
import { attach, detach, type Step } from './account.ts';
import {
  accountOn,
  accountsOf,
  FORGOTTEN,
  wasMadeBefore,
  type UserContext,
  type UserStatus,
} from './record.ts';
import { credentialsIn, readSecret, releaseSecret } from './secret.ts';
import type { UserApi, UserSpec } from './user-api.ts';

/** Every user reads this list, so they share it. Clusters of its own namespace are watched instead. */
const CLUSTER_LIST_MAX_AGE = 10_000;
const WORST_FIRST: State[] = ['stalled', 'failed', 'waiting'];

export function userKind(userApi: UserApi, options: Options): AnyKind {
  const { app } = userApi;
  const contextOf = (snapshot: Snapshot<UserSpec, UserStatus>): UserContext => ({
    ...snapshot,
    userApi,
    options,
  });
  const words = `For each cluster's id: \`creating\`, \`${userApi.created}\` or \`deleting\`.`;
  return defineKind<TUnsafe<UserSpec>, UserStatus>({
    resource: app.users,
    spec: userApi.spec as TSchema as TUnsafe<UserSpec>,
    rules: [immutable('secretRef')],
    crd: {
      status: Type.Object({
        clustersEvents: optionalTextMap(words),
        ...userApi.status,
      }),
    },
    driftPolicies: ['correct', 'report'],
    access: [
      { resource: app.resource, verbs: ['list'], related: true },
      { resource: SECRETS, verbs: ['get', 'patch'], related: true },
    ],
    related: ({ metadata, spec: { secretRef } }) => [
      { resource: SECRETS, namespace: secretRef.namespace, names: [secretRef.name] },
      { resource: app.resource, namespace: metadata.namespace, labels: {} },
    ],
    describe(object) {
      const names = new Set(accountsOf(object).map(({ username }) => `"${username}"`));
      if (names.size > 0) return `user ${[...names].join(', ')}`;
      // The replaced operator's accounts are known only from its status.
      return object.status?.clustersEvents && `user of ${nameOf(object)}`;
    },
    list: (inventory: Inventory) =>
      listInClusters([app], inventory, (cluster) => listUsers(userApi, cluster)),
    decide: (snapshot) => assess(contextOf(snapshot)),
    finalize: (snapshot) => assess(contextOf(snapshot)),
    *retain({ object }) {
      return { verdict: ready(), actions: yield* releaseSecret(object) };
    },
  });
}

function* listUsers({ app, list: namesOn }: UserApi, cluster: ListedCluster): Reads<Found[]> {
  return (yield* namesOn(cluster)).map((username) => ({
    what: `user "${username}"`,
    name: objectName(cluster.name, username),
    externalName: username,
    spec: {},
    isBuiltIn: username === app.defaultUsername,
    unfit: 'its password cannot be read',
  }));
}

/** A user names no cluster: each cluster that lists it, or that it has an account on, is one step. */
function* assess(context: UserContext): Reads<Decision<UserStatus>> {
  const { object, memory } = context;
  const isDeleted = object.metadata.deletionTimestamp !== undefined;
  const release = yield* releaseSecret(object);
  // First and alone, since it gives the Secret a new version, which would pass for a new password.
  if (release.length > 0 && !isDeleted)
    return { verdict: waiting('TakingOver', 'Releasing the Secret'), actions: release };

  const ids = [
    ...new Set([...Object.keys(memory.facts), ...Object.keys(object.status?.clustersEvents ?? {})]),
  ];
  const clusters = yield* findClusters(context, ids);
  const steps = new Map<string, Step>(ids.map((id) => [id, { verdict: ready(), account: null }]));
  // Where a copy names the same cluster as its owner, the owner comes last and has the say.
  for (const cluster of clusters.toSorted((a, b) => standingOf(a) - standingOf(b))) {
    const id = namedId(cluster) ?? nameOf(cluster);
    const isListed = lists(cluster, context);
    if (cluster.status?.state !== 'DELETED') {
      if (isListed || ids.includes(id)) steps.set(id, yield* stepFor(context, cluster, id));
    } else if (isListed && !isDeleted) {
      const verdict = waiting('WaitingForCluster', `The cluster of ${nameOf(cluster)} is gone`);
      steps.set(nameOf(cluster), { verdict, account: null });
    }
  }

  const all = [...steps].sort(byText(([id]) => id));
  const verdicts = all.map(([, step]) => step.verdict);
  const trouble = WORST_FIRST.flatMap((state) => verdicts.filter((verdict) => verdict.state === state))[0];
  const words = all.flatMap(([id, { word }]) => (word ? [[id, word] as const] : []));
  const attached = ready('InSync', noteOnEdit(object, ['initialPermissions']));
  const unattached = ready(
    'Unattached',
    `No ${context.userApi.app.resource.kind} lists this user; add it to a cluster's spec.userRefs`,
  );
  const actions = all.flatMap(([, { action }]) => action ?? []);
  return {
    verdict: trouble ?? verdicts.find(({ message }) => message) ?? (words.length > 0 ? attached : unattached),
    fields: all.flatMap(([, { field }]) => field ?? []),
    leaves: isDeleted ? leftBehind(context, ids, clusters) : undefined,
    // Each account tells of its own.
    isTakeover: false,
    awaits: all.flatMap(([, { awaits = [] }]) => awaits),
    remember: {
      facts: Object.fromEntries(
        all.map(([id, { account }]) => [
          id,
          account === null && object.status?.clustersEvents?.[id] ? FORGOTTEN : account,
        ]),
      ),
    },
    // Until every account is gone, the Secret may be all that knows its name.
    actions:
      isDeleted && !trouble
        ? [...actions.map((action) => ({ ...action, independent: false })), ...release]
        : actions,
    status: { clustersEvents: words.length > 0 ? Object.fromEntries(words) : undefined },
  };
}

/** Without its cluster's object, an account cannot be reached. */
function leftBehind({ object }: UserContext, ids: string[], clusters: ClusterObject[]): string | undefined {
  const [left] = ids
    .filter((id) => !clusters.some((cluster) => namedId(cluster) === id))
    .flatMap((id) => accountOn(object, id) ?? []);
  return left && `The user "${left.username}" is left in its cluster, since the cluster's object is gone`;
}

/** One cluster's trouble is its verdict, and no reason to neglect the others. */
function* stepFor(context: UserContext, cluster: ClusterObject, id: string): Reads<Step> {
  const { object, options, memory } = context;
  const isListed = lists(cluster, context);
  const isDeleted = object.metadata.deletionTimestamp !== undefined;
  const hasAccount = accountOn(object, id) !== undefined || wasMadeBefore(context, id);
  // A copy's records are the original's, and give it no right to delete.
  const hasNoPart = isListed && !isDeleted ? false : !hasAccount || memory.inherited;
  if (hasNoPart) return { verdict: ready(), account: null };

  const word = object.status?.clustersEvents?.[id];
  const label = nameOf(cluster);
  if (isListed && isDeleted)
    return {
      word,
      verdict: waiting('StillAttached', `Remove this user from the userRefs of ${label} first`),
    };
  if (isListed && !mayRefer(options, cluster.metadata.namespace, object)) {
    const message = `${label} lists this user, which must allow ${cluster.metadata.namespace} in hawser.dev/allowed-namespaces`;
    return { word, verdict: stalled('ReferenceNotAllowed', message) };
  }
  const notRunning = waiting('WaitingForCluster', `${label} is not running, or has not adopted its cluster`);
  try {
    if (context.dryRun && isListed && namedId(cluster) === undefined) {
      const { username } = credentialsIn(yield* readSecret(options, object));
      return {
        verdict: notRunning,
        ...onceCreated(label, `create user "${username}" on the cluster of ${label}`),
      };
    }
    if (provenId(cluster) === undefined || cluster.status?.state !== 'RUNNING')
      return { word, verdict: notRunning };
    const parent = { id, api: yield* connect(options, cluster) };
    return yield* isListed ? attach(context, parent) : detach(context, parent);
  } catch (error) {
    if (error instanceof Problem) return { word, verdict: error.verdict };
    throw error;
  }
}

function* findClusters(context: UserContext, ids: string[]): Reads<ClusterObject[]> {
  const { resource } = context.userApi.app;
  const watched = context.related.filter((each) => isA(each, resource)) as ClusterObject[];
  const cached = yield* list<ClusterObject>(resource, {
    maxAge: Math.min(CLUSTER_LIST_MAX_AGE, context.objectOptions.interval),
  });
  const clusters = [
    ...new Map([...cached, ...watched].map((each) => [each.metadata.uid, each])).values(),
  ].filter((each) => hasSay(each, context));
  const isStillListed = (id: string): boolean =>
    clusters.some((each) => namedId(each) === id && lists(each, context));
  // An account is deleted or forgotten only on the API server's own word.
  return ids.every(isStillListed) && !context.object.metadata.deletionTimestamp
    ? clusters
    : (yield* list<ClusterObject>(resource)).filter((each) => hasSay(each, context));
}

/**
 * Either side can write what it likes into its own spec and memory. So a cluster of another namespace counts
 * only if both ask for each other, or if the user's status shows that they once did.
 */
function hasSay(cluster: ClusterObject, context: UserContext): boolean {
  const { object, options } = context;
  if (isSameNamespace(cluster, object)) return true;
  const wasListedBy = (id: string | undefined): boolean =>
    id !== undefined && object.status?.clustersEvents?.[id] !== undefined;
  return mayRefer(options, cluster.metadata.namespace, object)
    ? lists(cluster, context) || wasListedBy(namedId(cluster))
    : wasListedBy(provenId(cluster));
}

const standingOf = (cluster: ClusterObject): number =>
  [ownedId(cluster), provenId(cluster)].filter(Boolean).length;

function lists({ spec }: ClusterObject, { object: { metadata } }: UserContext): boolean {
  // An object without a spec passes the CRD.
  return (
    (spec as ClusterObject['spec'] | undefined)?.userRefs?.some(
      ({ name, namespace }) => name === metadata.name && namespace === metadata.namespace,
    ) ?? false
  );
}
