import type { Static, TSchema, TUnsafe } from 'typebox';
import {
  defineKind,
  pathsFixedBy,
  type AnyKind,
  type Decision,
  type Snapshot,
} from '../../../../sdk/kind.ts';
import { NAMESPACES, type KubeObject } from '../../../../sdk/kube/objects.ts';
import { isIgnored } from '../../../../sdk/object-options.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import { Problem, stalled } from '../../../../sdk/verdict.ts';
import { requireAccount } from '../../api.ts';
import type { ClusterChoice } from '../../schema.ts';
import type { Options } from '../../settings.ts';
import { confirmingCreate } from './create.ts';
import { finalizeMember } from './delete.ts';
import { isDuplicate } from './duplicates.ts';
import { addressOf, cannotFit, factsOf, idOf, originOf, unmatched, type Member } from './member.ts';
import {
  findParentCluster,
  NAMES_A_CLUSTER,
  NoParentCluster,
  notRunning,
  objectsOwning,
  onceCreated,
  parentClusterAccess,
  recordedParentCluster,
  relatedToParentCluster,
  type ParentCluster,
} from './parent-cluster.ts';

interface Observed<Remote> {
  parent: ParentCluster;
  remote: Remote | undefined;
  /** The object has not stood for this thing before. */
  isNew: boolean;
  hasClusterObject: boolean;
}

export function memberKind<Schema extends TSchema, Status extends object, Remote>(
  spec: Schema,
  member: Member<Static<Schema> & ClusterChoice, Status, Remote>,
): (options: Options) => AnyKind {
  type Spec = Static<Schema> & ClusterChoice;
  type MemberObject = KubeObject<Spec, Partial<Status>>;
  const { resource, controllerSuffix, crd, apps, rules = [] } = member;

  function* assess(options: Options, snapshot: Snapshot<Spec, Status>): Reads<Decision<Status>> {
    try {
      return decide(snapshot, yield* observe(options, snapshot));
    } catch (error) {
      if (!(error instanceof NoParentCluster) || !error.awaited || addressOf(member, snapshot.object))
        throw error;
      const missing = member.describe(member.keyOf(snapshot.object.spec));
      const {
        awaits,
        actions: [create],
      } = onceCreated(error.awaited, `create ${missing}`);
      const identity = { key: `${error.awaited} ${missing}` };
      return { verdict: error.verdict, missing, identity, awaits, actions: [{ ...create, fixes: [] }] };
    }
  }

  function* observe(options: Options, snapshot: Snapshot<Spec, Status>): Reads<Observed<Remote>> {
    const { object, objectOptions } = snapshot;
    const before = addressOf(member, object);
    const parent = yield* findParentCluster(options, apps, object, before?.clusterId);
    const obstacle = notRunning(parent);
    if (obstacle) throw new Problem(obstacle);

    const key = member.keyOf(object.spec);
    const moved = before && (before.clusterId !== parent.id || before.key !== key);
    const former = moved && (yield* recordedParentCluster(options, apps, object, parent, before.clusterId));
    if (former && (yield* member.read(former, before.key))) {
      const thing = `${member.describe(before.key)} of cluster ${before.clusterId}`;
      throw new Problem(
        stalled(
          'Renamed',
          `This object stands for ${thing}, and cannot become another: undo the edit, and make a new object`,
        ),
      );
    }
    const remote = yield* member.read(parent, key);
    const { creating, account } = factsOf(snapshot);
    if (!remote && !moved && !creating) requireAccount(parent.api, account, member.describe(key));
    const hasClusterObject =
      parent.state !== undefined ||
      (yield* objectsOwning(apps, object, parent.id, objectOptions.interval)).length > 0;
    return { parent, remote, isNew: !before || Boolean(moved), hasClusterObject };
  }

  function decide(snapshot: Snapshot<Spec, Status>, observed: Observed<Remote>): Decision<Status> {
    const { parent, remote, isNew } = observed;
    const key = member.keyOf(snapshot.object.spec);
    const address = { clusterId: parent.id, key };
    const isUnsettled = isNew || factsOf(snapshot).creating === true;
    // Recorded before a create, so that one whose reply is lost is still deleted with the object.
    const origin = originOf(snapshot, address, isNew) ?? (isNew && !remote ? 'created' : 'found');
    const seen = { parent, remote, isStrangers: isUnsettled && origin !== 'adopted' };

    const decision = member.decide(snapshot, seen);
    // Someone else made it and it cannot be made to fit, so deleting the object must not delete it.
    if (isUnsettled && remote && cannotFit(snapshot, decision)) {
      const remember = { id: null, facts: { creating: null, origin: null, createSentAt: null } };
      const fixable = pathsFixedBy(decision.actions ?? []);
      const fields = decision.fields?.filter(({ path }) => !fixable.has(path));
      return { ...decision, fields, actions: [], remember, status: { id: undefined } as object };
    }

    const creating = remote ? !isNew && isUnsettled && unmatched(snapshot, decision).length > 0 : isUnsettled;
    const facts = {
      ...decision.remember?.facts,
      account: parent.api.account,
      creating: creating || null,
      // While it is missing, only the outcome of a create says more.
      origin: member.holdsData && (remote || isNew || origin === 'operator') ? origin : undefined,
      createSentAt: remote ? null : undefined,
      hasClusterObject: observed.hasClusterObject || null,
    };
    return {
      ...(remote ? decision : confirmingCreate(member, snapshot, seen, decision)),
      missing: remote ? undefined : member.describe(key),
      isTakeover: remote !== undefined && isNew,
      fields: decision.fields?.map((one) =>
        creating && !isIgnored(snapshot.objectOptions, one.path) ? { ...one, edited: true } : one,
      ),
      remember: { id: idOf(address), facts },
    };
  }

  return (options) =>
    defineKind<TUnsafe<Spec>, Status>({
      resource,
      controllerSuffix,
      spec: spec as TSchema as TUnsafe<Spec>,
      rules: [NAMES_A_CLUSTER, ...rules],
      crd,
      driftPolicies: ['correct', 'report', 'block'],
      access: [...parentClusterAccess(apps), { resource: NAMESPACES, verbs: ['get'] }],
      insistsOnWrites: member.insistsOnWrites,
      identity: {
        fields: member.keyFields,
        sameTarget: (snapshot, other) => isDuplicate(member, options, snapshot, other as MemberObject),
      },
      describe: (object) => member.describe(addressOf(member, object)?.key ?? member.keyOf(object.spec)),
      related: (object) => relatedToParentCluster(apps, object),
      decide: (snapshot) => assess(options, snapshot),
      finalize: (snapshot) => finalizeMember(member, options, snapshot),
    });
}
