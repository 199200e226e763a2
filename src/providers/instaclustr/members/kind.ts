import type { Static, TSchema, TUnsafe } from 'typebox';
import { pathsFixedBy } from '../../../engine/drift.ts';
import { differences } from '../../../engine/fields.ts';
import { sameJson } from '../../../engine/json.ts';
import { decideWhileReading, defineKind } from '../../../engine/kind.ts';
import type { AnyKind, Crd, Decision, Snapshot } from '../../../engine/kind.ts';
import type { KubeObject, Resource } from '../../../engine/objects.ts';
import type { Reads, Script } from '../../../engine/requests.ts';
import type { Rule } from '../../../engine/schema.ts';
import { Problem, ready, stalled } from '../../../engine/verdict.ts';
import { requireAccount } from '../api.ts';
import type { Application } from '../clusters/applications.ts';
import { memoryOf } from '../ownership.ts';
import { isOldFinalizer } from '../resources.ts';
import type { ClusterChoice } from '../schema.ts';
import type { Options } from '../settings.ts';
import {
  findHost,
  hostAccess,
  NAMES_A_CLUSTER,
  NoHost,
  notRunning,
  onceCreated,
  relatedToHost,
} from './host.ts';
import type { Host } from './host.ts';

/** Something that lives inside a cluster and is known there by a key: a topic, an ACL list, a firewall rule. */
interface Member<Spec, Status, Remote> {
  resource: Resource;
  controllerSuffix?: string;
  rules?: Rule<Spec>[];
  crd: Crd;
  apps: Application[];
  /** The fields that the key is made of. */
  keyFields: string[];
  keyOf(spec: Spec): string;
  /** For messages: `topic "orders"`. */
  describe(key: string): string;
  /** `<cluster id>_<key>`, from a status that the replaced operator wrote. */
  formerId(object: KubeObject<Spec, Partial<Status>>): string | undefined;
  read(host: Host, key: string): Reads<Remote | undefined>;
  decide(snapshot: Snapshot<Spec, Status>, host: Host, remote: Remote | undefined): Decision<Status>;
  remove(host: Host, key: string, remote: Remote): Script<void>;
}

interface Address {
  clusterId: string;
  key: string;
}

export function memberKind<Schema extends TSchema, Status extends object, Remote>(
  spec: Schema,
  member: Member<Static<Schema> & ClusterChoice, Status, Remote>,
): (options: Options) => AnyKind {
  type Spec = Static<Schema> & ClusterChoice;
  type MemberObject = KubeObject<Spec, Partial<Status>>;
  const { resource, controllerSuffix, crd, apps, rules = [] } = member;

  /** What the object has made or taken, which is all that it may delete. */
  function addressOf(object: MemberObject): Address | undefined {
    const id = memoryOf(object).id ?? member.formerId(object);
    const [clusterId, ...key] = id?.split('_') ?? [];
    return clusterId && key.length > 0 ? { clusterId, key: key.join('_') } : undefined;
  }

  function* assess(options: Options, snapshot: Snapshot<Spec, Status>): Reads<Decision<Status>> {
    try {
      return decide(snapshot, yield* observe(options, snapshot));
    } catch (error) {
      if (!(error instanceof NoHost) || !error.awaited || addressOf(snapshot.object)) throw error;
      const missing = member.describe(member.keyOf(snapshot.object.spec));
      const {
        awaits,
        actions: [create],
      } = onceCreated(error.awaited, `create ${missing}`);
      return { verdict: error.verdict, missing, awaits, actions: [{ ...create, fixes: [] }] };
    }
  }

  function* observe(options: Options, snapshot: Snapshot<Spec, Status>): Reads<Seen<Remote>> {
    const { object, memory } = snapshot;
    const before = addressOf(object);
    const host = yield* findHost(options, apps, object, before?.clusterId);
    const obstacle = notRunning(host);
    if (obstacle) throw new Problem(obstacle);

    const key = member.keyOf(object.spec);
    const moved = before && (before.clusterId !== host.id || before.key !== key);
    if (moved && (yield* member.read({ ...host, id: before.clusterId }, before.key))) {
      const thing = `${member.describe(before.key)} of cluster ${before.clusterId}`;
      throw new Problem(
        stalled(
          'Renamed',
          `This object stands for ${thing}, and cannot become another: undo the edit, and make a new object`,
        ),
      );
    }
    const remote = yield* member.read(host, key);
    if (!remote && !moved && !memory.facts.creating)
      requireAccount(host.api, memory.facts.account, member.describe(key));
    return { host, remote, isNew: !before || Boolean(moved) };
  }

  function decide(snapshot: Snapshot<Spec, Status>, { host, remote, isNew }: Seen<Remote>): Decision<Status> {
    const key = member.keyOf(snapshot.object.spec);
    const decision = member.decide(snapshot, host, remote);
    const { fields = [] } = decision;
    const unmatched = differences(fields);
    const isUnsettled = isNew || snapshot.memory.facts.creating === true;
    // Someone else made it and it cannot be made to fit, so deleting the object must not delete it.
    if (isUnsettled && remote && cannotFit(decision)) {
      const remember = { id: null, facts: { creating: null } };
      return { ...decision, actions: [], remember, status: { id: undefined } as object };
    }

    // A create may be refused or take two calls. Until it is complete, a difference is no drift.
    const creating = remote ? !isNew && isUnsettled && unmatched.length > 0 : isUnsettled;
    const facts = {
      ...decision.remember?.facts,
      account: host.api.account,
      creating: creating ? true : null,
    };
    return {
      ...decision,
      missing: remote ? undefined : member.describe(key),
      fields: creating ? fields.map((one) => ({ ...one, edited: true })) : fields,
      // Before a create too, so that one whose reply is lost is still deleted with the object.
      remember: { id: `${host.id}_${key}`, facts },
    };
  }

  function* finalize(options: Options, snapshot: Snapshot<Spec, Status>): Reads<Decision<Status>> {
    const { object, memory } = snapshot;
    const address = addressOf(object);
    const named = address && (yield* unlessGone(findHost(options, apps, object, address.clusterId)));
    if (!address || !named || named.state === 'DELETED') return { verdict: ready() };

    const host = { ...named, id: address.clusterId };
    const thing = member.describe(address.key);
    const remote = yield* member.read(host, address.key);
    // The create may have failed, and someone else made it since the last check.
    if (remote && memory.facts.creating && cannotFit(member.decide(snapshot, host, remote)))
      return { verdict: ready() };
    if (remote) {
      const run = (): Script<void> => member.remove(host, address.key, remote);
      return { verdict: ready(), actions: [{ summary: `delete ${thing}`, event: 'Deleted', run }] };
    }
    requireAccount(host.api, memory.facts.account, thing);
    return { verdict: ready() };
  }

  return (options) =>
    defineKind<TUnsafe<Spec>, Status, Decision<Status>>({
      resource,
      controllerSuffix,
      spec: spec as TSchema as TUnsafe<Spec>,
      rules: [NAMES_A_CLUSTER, ...rules],
      crd,
      driftPolicies: ['correct', 'report', 'block'],
      access: hostAccess(apps),
      rationsChecks: true,
      rivals: {
        fields: member.keyFields,
        *sameThing({ object }, other) {
          const theirs = addressOf(other as MemberObject);
          if (!theirs) return false;
          const ours = addressOf(object as MemberObject) ?? {
            clusterId: (yield* findHost(options, apps, object)).id,
            key: member.keyOf(object.spec),
          };
          return sameJson(ours, theirs);
        },
      },
      related: (object) => relatedToHost(apps, object),
      ...decideWhileReading((snapshot) => assess(options, snapshot)),
      finalize: (snapshot) => finalize(options, snapshot),
      isOldFinalizer,
    });
}

interface Seen<Remote> {
  host: Host;
  remote: Remote | undefined;
  /** The object has not stood for this thing before. */
  isNew: boolean;
}

function cannotFit({ fields = [], actions = [] }: Decision<object>): boolean {
  const fixable = pathsFixedBy(actions);
  return differences(fields).some(({ path }) => !fixable.has(path));
}

function* unlessGone(reads: Reads<Host>): Reads<Host | undefined> {
  try {
    return yield* reads;
  } catch (error) {
    if (error instanceof NoHost) return undefined;
    throw error;
  }
}
