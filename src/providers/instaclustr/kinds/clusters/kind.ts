import type { TSchema, TUnsafe } from 'typebox';
import { secretsIn } from '../../../../resource/field-map.ts';
import { defineKind, type Access, type AnyKind, type Decision, type Snapshot } from '../../../../sdk/kind.ts';
import { annotateCommand, NAMESPACES, SECRETS, SERVICES } from '../../../../sdk/kube/objects.ts';
import { changeMemory, type MemoryChange } from '../../../../sdk/memory.ts';
import { ifReadable, markSecret, orProblem, type Reads } from '../../../../sdk/requests.ts';
import { invalidSpec, Problem, stalled } from '../../../../sdk/verdict.ts';
import { connect, type Api } from '../../api.ts';
import { namedId } from '../../ownership.ts';
import { BACKUPS, ENDPOINTS } from '../../resources.ts';
import type { Options } from '../../settings.ts';
import type { Application } from '../applications/application.ts';
import { planMirrors } from '../backups/mirror.ts';
import { packageMemberAccess } from '../extensions/cadence-package.ts';
import { listClusters, type Inventory } from '../inventory.ts';
import { addressWarnings, ON_PREMISES_ACCESS, planMachines } from '../on-premises/machines.ts';
import { reportUsers } from '../users/report.ts';
import { planChildren } from './children.ts';
import { ClusterFacts, type ClusterObject, type Context, type Extension } from './context.ts';
import { decideCreation } from './create.ts';
import { finalizeCluster, retainCluster } from './delete.ts';
import { isDuplicate } from './duplicates.ts';
import { markerOf, unusable } from './fields.ts';
import { linkAccess, relatedByLinks, resolveLinks } from './links.ts';
import { findDuplicates, hasOpenCreate, locate, wantedName } from './locate.ts';
import type { RemoteCluster } from './remote.ts';
import { anchorChildren } from './retained-children.ts';
import { admissionRules } from './rules.ts';
import type { ClusterSpec } from './spec.ts';
import { goneStatus, readActivity, statusOf, type ClusterStatus } from './status.ts';
import { decideUpdate } from './update.ts';

type ClusterDecision = Decision<ClusterStatus>;

export function clusterKind(app: Application, options: Options, extension: Extension = {}): AnyKind {
  const contextOf = (snapshot: Snapshot<ClusterSpec, ClusterStatus, ClusterFacts>): Context => ({
    ...snapshot,
    app,
    options,
    extension,
  });
  return defineKind<TUnsafe<ClusterSpec>, ClusterStatus, typeof ClusterFacts>({
    resource: app.resource,
    spec: app.spec as TSchema as TUnsafe<ClusterSpec>,
    crd: {
      status: app.status,
      rules: admissionRules(app),
      columns: [
        { name: 'Version', type: 'string', jsonPath: '.spec.version' },
        { name: 'ID', type: 'string', jsonPath: '.status.id' },
        { name: 'State', type: 'string', jsonPath: '.status.state' },
        { name: 'Node count', type: 'string', jsonPath: '.status.nodeCount' },
      ],
    },
    specMayHoldSecrets: app.fields.some(({ secret, isFromSecret }) => secret && !isFromSecret),
    facts: ClusterFacts,
    driftPolicies: ['block', 'report', 'correct'],
    children: [{ resource: SERVICES }, { resource: ENDPOINTS }, { resource: SECRETS, fixed: true }],
    access: [...accessOf(app, options), ...(extension.access ?? [])],
    identity: {
      fields: [],
      sameTarget: (snapshot, other) => isDuplicate(contextOf(snapshot), other as ClusterObject),
    },
    describe: (object) => `cluster ${(object.status?.id || namedId(object)) ?? `"${wantedName(object)}"`}`,
    related(object) {
      const { userRefs = [], credentialsSecretRef } = object.spec;
      return [
        ...userRefs.flatMap(({ name, namespace }) =>
          app.users ? { resource: app.users, namespace, names: [name] } : [],
        ),
        {
          resource: SECRETS,
          namespace: object.metadata.namespace,
          names: [credentialsSecretRef?.name ?? ''],
        },
        ...relatedByLinks(app, object),
        ...(extension.related?.(object) ?? []),
      ];
    },
    list: (account: Inventory) => listClusters(app, extension, account),
    decide: (snapshot) => withPrecautions(contextOf(snapshot)),
    finalize: (snapshot) => finalizeCluster(contextOf(snapshot)),
    retain: (snapshot) => retainCluster(contextOf(snapshot)),
    events: (before, after, usual) => [...usual, ...addressWarnings(before, after)],
  });
}

/** What a deletion will need is seen to beforehand, also while Instaclustr cannot be reached. */
function* withPrecautions(context: Context): Reads<ClusterDecision> {
  const outcome = yield* orProblem(assess(context));
  const decision: ClusterDecision = outcome instanceof Problem ? { verdict: outcome.verdict } : outcome;
  const memory = changeMemory(context.memory, decision.remember ?? {});
  const precautions = (yield* anchorChildren({ ...context, memory })).map((action) => ({
    ...action,
    independent: true,
  }));
  if (outcome instanceof Problem && precautions.length === 0) throw outcome;
  return { ...decision, actions: [...precautions, ...(decision.actions ?? [])] };
}

function* assess(context: Context): Reads<ClusterDecision> {
  const { app, options, object } = context;
  const { spec } = object;
  yield* markSecret(...secretsIn(app.fields, 'spec', spec));
  const fault = unusable(app, spec);
  if (fault) throw invalidSpec(fault);

  const api = yield* connect(options, object);
  const lookup = yield* locate(context, api);
  if (lookup.is === 'deleted') return yield* assessGone(context, api, lookup.id);
  if (lookup.is === 'found') return yield* assessExisting(context, api, lookup.remote);
  return yield* decideCreation(context, api, lookup.namesakes, yield* resolveLinks(context));
}

function* assessExisting(context: Context, api: Api, remote: RemoteCluster): Reads<ClusterDecision> {
  const { object, objectOptions, memory } = context;
  const linked = yield* resolveLinks(context);
  const update = yield* decideUpdate(
    { ...context, object: { ...object, spec: linked.spec } },
    api,
    remote,
    linked,
  );
  const activity = yield* readActivity(api, remote, objectOptions.interval);
  const status = statusOf(context, remote, activity);
  // A status id with no memory beside it is how a takeover looks, so a copy must not be left with one.
  if (memory.inherited && memory.id !== undefined && objectOptions.adopt !== memory.id) {
    return { verdict: update.verdict, fields: update.fields, status: { ...status, id: undefined } };
  }

  // Recording the id brings another call at once, and nothing is published for a cluster before that.
  const isRecorded = memory.id === remote.id;
  const children = isRecorded ? yield* planChildren(context, api, remote) : undefined;
  const users = yield* reportUsers(context, remote.id);
  const machines = yield* planMachines(context, remote);
  const mirrors = (isRecorded && (yield* ifReadable(planMirrors(context, api, remote)))) || [];
  const duplicates = (yield* ifReadable(findDuplicates(context, api, remote))) ?? [];
  const duplicated = `A create was repeated, and these clusters are billed too: ${duplicates.join(', ')}. Delete them in the console`;
  return {
    ...update,
    verdict:
      duplicates.length > 0
        ? stalled('DuplicateClusters', duplicated)
        : (machines.obstacle ?? update.verdict),
    isTakeover: objectOptions.adopt === remote.id && namedId(object) !== remote.id,
    remember: recordOf(context, api, remote, update.remember),
    // Machines come last, since each of those actions depends on the one before.
    actions: [
      ...[...(update.actions ?? []), ...(children?.actions ?? []), ...mirrors].map((action) => ({
        ...action,
        independent: true,
      })),
      ...machines.actions,
    ],
    status: { ...status, availableUsers: users.available },
    conditions: [users.condition, machines.condition],
    children: children?.manifests,
  };
}

function* assessGone(context: Context, api: Api, id: string): Reads<ClusterDecision> {
  const other = annotateCommand(context.app.resource, context.object, 'hawser.dev/adopt=<id>');
  const advice = `Delete this object and apply it again for a new, empty cluster, or point it at another with: ${other}`;
  return {
    verdict: stalled(
      'ExternalDeleted',
      `Cluster ${id} was deleted outside Kubernetes, and is not created again. ${advice}`,
    ),
    missing: `cluster ${id}`,
    remember: { id, facts: { account: api.account } },
    status: goneStatus(id),
    children: (yield* planChildren(context, api, undefined)).manifests,
  };
}

function recordOf(context: Context, api: Api, remote: RemoteCluster, more: MemoryChange = {}): MemoryChange {
  const adoptsInstead = hasOpenCreate(context) && context.objectOptions.adopt !== undefined;
  return {
    id: remote.id,
    facts: {
      ...more.facts,
      // Those were about another cluster.
      ...(context.memory.id !== remote.id && { mirroredUntil: null, passwordFrom: null, passwordSent: null }),
      // A Secret that was restored with the object may hold a password from before the last change.
      ...(context.memory.inherited && context.memory.facts.passwordFrom && { passwordFrom: '' }),
      account: api.account,
      turnTakenAt: null,
      marker: markerOf(remote) ?? null,
      createInDoubt: adoptsInstead || undefined,
    },
    claims: { create: 'done', ...more.claims },
  };
}

function accessOf(app: Application, { kubevirt }: Options): Access[] {
  return [
    ...(app.users ? [{ resource: app.users, verbs: ['get'], related: true } satisfies Access] : []),
    ...linkAccess(app),
    ...packageMemberAccess(app),
    // `delete` is only for changing a Secret's owners.
    { resource: SECRETS, verbs: ['get', 'patch', 'delete'], related: true },
    { resource: SERVICES, verbs: ['get', 'patch', 'delete'] },
    { resource: ENDPOINTS, verbs: ['get', 'patch', 'delete'] },
    { resource: NAMESPACES, verbs: ['get'] },
    ...(app.backups ? [{ resource: BACKUPS, verbs: ['list', 'create', 'delete'] } satisfies Access] : []),
    ...(app.machinePorts && kubevirt ? ON_PREMISES_ACCESS : []),
  ];
}
