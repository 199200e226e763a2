import { digest } from '../data/digest.ts';
import { compare, differences, pathsOf, type Field } from '../sdk/fields.ts';
import { pathsFixedBy, type Action, type Decision, type Prerequisite } from '../sdk/kind.ts';
import { titleOf, type KubeObject, type Manifest } from '../sdk/kube/objects.ts';
import { MEMORY_ANNOTATION, writeMemory } from '../sdk/memory.ts';
import { readObjectOptions } from '../sdk/object-options.ts';
import type { DriftEntry } from '../sdk/status.ts';
import { ready, waiting, type Verdict } from '../sdk/verdict.ts';
import { dueActions } from './act.ts';
import { decideDeletion, isOursToFinalize } from './finalize.ts';
import type { Reconciliation } from './reconciliation.ts';
import { driftEntry, safeMessage } from './status/conditions.ts';
import { assess } from './sync.ts';

/** What a hook call would do for one object. Every text that is for showing is redacted. */
export interface ObjectPlan {
  /** `blocked`: a person must act first. `unknown`: the outside could not be looked at. The verdict says why. */
  state: 'present' | 'missing' | 'deleting' | 'skipped' | 'blocked' | 'unknown';
  verdict?: Verdict;
  changes: Change[];
  steps: string[];
  /** What the steps wait for, and what they bring about. */
  awaits: Prerequisite[];
  provides?: string;
  /** What other objects will come to see of this one. Never shown. */
  status?: object;
  children?: Manifest[];
  /** Names the thing, if it is there before this object. */
  takesOver?: string;
  thing?: Thing;
}

/** What it takes to see that two objects stand for one thing. Never shown. */
export interface Thing extends Pick<Decision<object>, 'missing' | 'identity' | 'owner'> {
  /** A digest of what the object wants it to be. */
  wish: string;
  /** The object with the status and the memory that it will have. */
  holder: KubeObject;
  isNamedBy(other: KubeObject): Promise<boolean>;
}

export interface Change extends DriftEntry {
  cause: 'edit' | 'drift';
  /** False where the drift policy leaves it, or it cannot be changed. */
  applied: boolean;
}

type Assessment = Awaited<ReturnType<typeof assess>>;

const NOTHING = { changes: [], steps: [], awaits: [] };

/** The stalls that are findings about the object or the outside. Any other stopped the look, as a refused access does. */
const FINDINGS = new Set([
  'AdoptionRequired',
  'AlreadyManaged',
  'AmbiguousName',
  'ClusterNotFound',
  'Conflict',
  'DuplicateClusters',
  'InvalidAnnotation',
  'InvalidName',
  'InvalidSpec',
  'KubeVirtDisabled',
  'NamedTwice',
  'NameTaken',
  'PartitionWouldBeLost',
  'ReleaseMoved',
  'Renamed',
  'UnsupportedCluster',
  'UserExists',
  'UserProtected',
  'ValueTooLong',
  'WouldLockOut',
]);

/** The loop of `serve`, stopped before its first write. */
export async function planObject(reconciliation: Reconciliation): Promise<ObjectPlan> {
  const result = await look(reconciliation).catch((error: unknown): ObjectPlan => {
    const verdict = reconciliation.verdictFor(error);
    if (verdict.state === 'stalled' && FINDINGS.has(verdict.reason))
      return { ...NOTHING, state: 'blocked', verdict };
    // Someone else's object may be none of our business just now, and that is no fault.
    const isSkipped = reconciliation.kind.crd === 'foreign' && verdict.state === 'waiting';
    return { ...NOTHING, state: isSkipped ? 'skipped' : 'unknown', verdict };
  });
  const safe = (text: string): string => safeMessage(text, reconciliation.redact);
  const { verdict, steps, awaits, takesOver } = result;
  return {
    ...result,
    verdict: verdict && { ...verdict, message: safe(verdict.message) },
    steps: steps.map(safe),
    takesOver: takesOver && safe(takesOver),
    awaits: awaits.map(({ key, name }) => ({ key, name: safe(name) })),
  };
}

async function look(reconciliation: Reconciliation): Promise<ObjectPlan> {
  const { kind, call, runtime } = reconciliation;
  if (kind.ignores?.(call.object)) return { ...NOTHING, state: 'skipped' };
  if (call.object.metadata.deletionTimestamp) return lookAtDeletion(reconciliation);
  const objectOptions = readObjectOptions(call.object, kind, runtime.defaults);
  if (objectOptions.paused)
    return { ...NOTHING, state: 'skipped', verdict: waiting('Paused', 'It is paused') };

  const assessment = await assess(reconciliation, objectOptions, { dryRun: true });
  const { decision, policyResult, memory, takesOver } = assessment;
  const { due, holdUp } = unclaimed(reconciliation, policyResult.awaiting ?? policyResult.actions);
  const [written, held, drift] = [pathsFixedBy(due), pathsOf(policyResult.held), pathsOf(policyResult.drift)];
  const ignored = pathsOf(policyResult.ignored);
  // Under `signal` no action runs: the status that the kind returns has the operator make the repair.
  const signals = objectOptions.driftPolicy === 'signal' && drift.size > 0 && decision.status !== undefined;
  const change = (one: Field): Change => ({
    ...driftEntry(one, reconciliation.redact),
    cause: drift.has(one.path) || (decision.missing && !policyResult.isFirstCreate) ? 'drift' : 'edit',
    applied: signals || (decision.missing ? due.length > 0 : written.has(one.path) && !held.has(one.path)),
  });
  const steps = [
    ...due.map(({ summary }) => summary),
    ...(memory ? childSteps(reconciliation, decision) : []),
  ];
  if (signals) steps.push('ask the operator to repair it');
  // These verdicts tell of the time after the steps.
  const isLater = signals || (steps.length > 0 && decision.verdict.state === 'waiting');
  const own = isLater ? undefined : decision.verdict;
  return {
    state: decision.missing ? 'missing' : 'present',
    verdict: holdUp ?? (policyResult.awaiting ? undefined : policyResult.override) ?? own,
    changes: differences(decision.fields ?? [])
      .filter(({ path }) => !ignored.has(path))
      .map(change),
    steps,
    awaits: policyResult.awaiting ? (decision.awaits ?? []) : [],
    provides: decision.provides,
    status: decision.status,
    children: memory && decision.children,
    takesOver,
    thing: thingOf(reconciliation, assessment),
  };
}

function thingOf(
  reconciliation: Reconciliation,
  { snapshot, decision, memory = reconciliation.memory }: Assessment,
): Thing {
  const { identity: kindIdentity } = reconciliation.kind;
  const { object } = snapshot;
  const { missing, identity, owner, fields, status } = decision;
  const remembered = writeMemory(memory, object);
  const annotations = {
    ...object.metadata.annotations,
    ...(remembered && { [MEMORY_ANNOTATION]: remembered }),
  };
  const holder = {
    ...object,
    metadata: { ...object.metadata, annotations },
    status: { ...object.status, ...status },
  };
  return {
    missing,
    identity,
    owner,
    wish: digest(fields?.map(({ path, desired }) => ({ path, desired })) ?? object.spec),
    holder,
    isNamedBy: async (other) =>
      kindIdentity
        ? reconciliation.run(kindIdentity.sameTarget({ ...snapshot, memory }, other))
        : other.metadata.uid === owner,
  };
}

async function lookAtDeletion(reconciliation: Reconciliation): Promise<ObjectPlan> {
  if (!isOursToFinalize(reconciliation)) {
    const message = "It is being deleted without Hawser's finalizer, so nothing is done outside";
    return { ...NOTHING, state: 'skipped', verdict: ready('NoFinalizer', message) };
  }
  const { actions = [], verdict, leaves } = await decideDeletion(reconciliation);
  const { due, holdUp } = unclaimed(reconciliation, actions);
  return {
    ...NOTHING,
    state: 'deleting',
    verdict: holdUp ?? (leaves && verdict.state === 'ready' ? ready('Retained', leaves) : verdict),
    steps: due.map(({ summary }) => summary),
  };
}

function unclaimed(
  reconciliation: Reconciliation,
  actions: readonly Action<object>[],
): { due: Action<object>[]; holdUp?: Verdict } {
  let holdUp: Verdict | undefined;
  const due = [...dueActions(reconciliation, actions, (verdict) => (holdUp ??= verdict))];
  return { due, holdUp };
}

/** What Metacontroller would do with the children that the kind asks for. */
function childSteps({ kind, call }: Reconciliation, { children }: Decision<object>): string[] {
  if (!children) return [];
  const isFixed = (child: { kind: string }): boolean =>
    kind.children?.some(({ resource, fixed }) => fixed && resource.kind === child.kind) ?? false;
  const observed = new Map([...call.related, ...call.children].map((child) => [titleOf(child), child]));
  const wanted = new Set(children.map(titleOf));

  const writes = children.flatMap(({ metadata, ...content }) => {
    const name = titleOf({ ...content, metadata });
    const found = observed.get(name);
    if (!found) return [`create ${name}`];
    const differing = differences(compare('', content, found)).filter(({ desired }) => desired !== undefined);
    // The API server fills in defaults inside lists, so only a change of length is a sure one.
    const isSure = ({ desired, observed }: Field): boolean =>
      !Array.isArray(desired) || !Array.isArray(observed) || desired.length !== observed.length;
    return !isFixed(content) && differing.some(isSure) ? [`update ${name}`] : [];
  });
  const unwanted = call.children.filter((child) => !wanted.has(titleOf(child)) && !isFixed(child));
  return [...writes, ...unwanted.map((child) => `delete ${titleOf(child)}`)];
}
