import { digest } from '../data/digest.ts';
import { unlessEmpty } from '../data/lists.ts';
import { compare, differences, pathsOf, type Field } from '../sdk/fields.ts';
import { pathsFixedBy, type Action, type Decision, type Loss, type Prerequisite } from '../sdk/kind.ts';
import { titleOf, type KubeObject, type Manifest } from '../sdk/kube/objects.ts';
import { MEMORY_ANNOTATION, writeMemory } from '../sdk/memory.ts';
import { readObjectOptions } from '../sdk/object-options.ts';
import type { DriftEntry } from '../sdk/status.ts';
import { Problem, ready, waiting, type Verdict } from '../sdk/verdict.ts';
import { dueActions } from './act.ts';
import { assess, type Assessment } from './assess.ts';
import { decideDeletion, isOursToFinalize } from './finalize.ts';
import type { Reconciliation } from './reconciliation.ts';
import { driftEntry, safeMessage } from './status/conditions.ts';
import { statusStoreOf } from './status/store.ts';

/** What a hook call would do for one object. Every text that is for showing is redacted. */
export interface ObjectPlan {
  /** `blocked`: a person must act first. `unknown`: the upstream could not be read. The verdict says why. */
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
  /** Names the external resource, if it is there before this object. */
  takesOver?: string;
  remarks?: string[];
  target?: Target;
  isDestructive?: boolean;
  /** Of a deletion: what goes with it, whether the resource stays, who has it then, and what is done to other objects. */
  destroys?: Loss[];
  isLeft?: boolean;
  successor?: KubeObject;
  affects?: NonNullable<Action<object>['affects']>[];
}

/** What it takes to see that two objects stand for one resource. Never shown. */
export interface Target extends Pick<Decision<object>, 'missing' | 'identity' | 'owner'> {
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

const NOTHING = { changes: [], steps: [], awaits: [] };

/** The loop of `serve`, stopped before its first write. */
export async function planObject(check: Reconciliation): Promise<ObjectPlan> {
  const result = await planCheck(check).catch((error: unknown): ObjectPlan => {
    const verdict = check.verdictFor(error);
    if (verdict.state === 'stalled' && check.kind.reasons[verdict.reason]?.blocks)
      return { ...NOTHING, state: 'blocked', verdict };
    const isSkipped = !statusStoreOf(check.kind).ownsObject && verdict.state === 'waiting';
    return { ...NOTHING, state: isSkipped ? 'skipped' : 'unknown', verdict };
  });
  const safe = (text: string): string => safeMessage(text, check.redact);
  const { verdict, steps, awaits, takesOver, destroys } = result;
  return {
    ...result,
    verdict: verdict && { ...verdict, message: safe(verdict.message) },
    steps: steps.map(safe),
    takesOver: takesOver && safe(takesOver),
    destroys: destroys?.map((loss) => ({ ...loss, names: loss.names?.map(safe) })),
    remarks: unlessEmpty(result.remarks?.map(safe) ?? []),
    awaits: awaits.map(({ key, name }) => ({ key, name: safe(name) })),
  };
}

async function planCheck(check: Reconciliation): Promise<ObjectPlan> {
  const { kind, request, runtime } = check;
  if (kind.ignores?.(request.object)) return { ...NOTHING, state: 'skipped' };
  if (request.object.metadata.deletionTimestamp) return planDeletion(check);
  const objectOptions = readObjectOptions(request.object, kind, runtime.defaults);
  if (objectOptions.paused)
    return { ...NOTHING, state: 'skipped', verdict: waiting('Paused', 'It is paused') };

  const assessment = await assess(check, objectOptions);
  const { decision, policy, memory, takesOver } = assessment;
  const { due, holdUp } = unclaimed(check, policy.awaiting ?? policy.actions);
  const [written, held, drift] = [pathsFixedBy(due), pathsOf(policy.held), pathsOf(policy.drift)];
  const ignored = pathsOf(policy.ignored);
  const signal = drift.size > 0 ? decision.signal : undefined;
  const change = (one: Field): Change => ({
    ...driftEntry(one, check.redact),
    cause: drift.has(one.path) || (decision.missing && !policy.isFirstCreate) ? 'drift' : 'edit',
    applied:
      signal !== undefined ||
      (decision.missing ? due.length > 0 : written.has(one.path) && !held.has(one.path)),
  });
  const { writes, deletes } = childSteps(check, memory && decision.children);
  const ofActions = due.flatMap(({ summary, preview }) => [summary, ...(preview?.steps ?? [])]);
  const steps = [...ofActions, ...writes, ...deletes];
  if (signal) steps.push(signal);
  const previewed = due.flatMap(({ preview }) => preview?.fields ?? []);
  const risks = due.flatMap((action) => action.risks ?? []);
  // These verdicts tell of the time after the steps.
  const isLater = signal || (steps.length > 0 && decision.verdict.state === 'waiting');
  const own = isLater ? undefined : decision.verdict;
  return {
    state: decision.missing ? 'missing' : 'present',
    verdict: holdUp ?? (policy.awaiting ? undefined : policy.override) ?? own,
    changes: differences(decision.fields ?? [])
      .filter(({ path }) => !ignored.has(path))
      .map(change)
      .concat(previewed.map((one) => ({ ...driftEntry(one, check.redact), cause: 'edit', applied: true }))),
    steps,
    awaits: policy.awaiting ? (decision.awaits ?? []) : [],
    provides: decision.provides,
    remarks: [...(decision.remarks ?? []), ...risks],
    status: decision.status,
    children: memory && decision.children,
    takesOver,
    isDestructive: deletes.length > 0 || risks.length > 0 || due.some(({ isDestructive }) => isDestructive),
    target: targetOf(check, assessment),
  };
}

function targetOf(
  check: Reconciliation,
  { snapshot, decision, memory = snapshot.memory }: Assessment,
): Target {
  const { identity: kindIdentity } = check.kind;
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
        ? check.run(kindIdentity.sameTarget({ ...snapshot, memory }, other))
        : other.metadata.uid === owner,
  };
}

async function planDeletion(check: Reconciliation): Promise<ObjectPlan> {
  if (!isOursToFinalize(check)) {
    const message =
      "It is being deleted without Hawser's finalizer, so the external resource is left as it is";
    return { ...NOTHING, state: 'skipped', verdict: ready('NoFinalizer', message) };
  }
  const { actions = [], destroys = [], retainedSince, successor, ...decision } = await decideDeletion(check);
  const { due, holdUp } = unclaimed(check, actions);
  const verdict = holdUp ?? decision.verdict;
  // A verdict that tells of trouble is no less an outage for being returned.
  if (due.length === 0 && !verdict.isHeld && (verdict.state === 'failed' || verdict.state === 'stalled'))
    throw new Problem(verdict);

  const leaves =
    [decision.leaves, ...due.map((action) => action.leaves)].filter(Boolean).join('. ') ||
    (retainedSince && `Nothing is deleted, since ${retainedSince}`);
  const isHarmless = ({ affects, leaves }: Action<object>): boolean =>
    Boolean(leaves || (affects && !affects.deletes));
  const losses = destroys.filter(({ count }) => count !== 0);
  return {
    ...NOTHING,
    state: 'deleting',
    verdict: leaves && verdict.state === 'ready' ? ready('Retained', leaves) : verdict,
    steps: due.map(({ summary }) => summary),
    remarks: due.flatMap(({ risks = [] }) => risks),
    isDestructive: !retainedSince && !verdict.isHeld && (!due.every(isHarmless) || losses.length > 0),
    destroys: losses,
    isLeft: Boolean(leaves),
    successor,
    affects: due.flatMap(({ affects }) => affects ?? []),
  };
}

function unclaimed(
  check: Reconciliation,
  actions: readonly Action<object>[],
): { due: Action<object>[]; holdUp?: Verdict } {
  let holdUp: Verdict | undefined;
  const due = [...dueActions(check, actions, (verdict) => (holdUp ??= verdict))];
  return { due, holdUp };
}

/** What Metacontroller would do with the children that the kind asks for. */
function childSteps(
  { kind, request }: Reconciliation,
  children: Manifest[] | undefined,
): { writes: string[]; deletes: string[] } {
  if (!children) return { writes: [], deletes: [] };
  const isFixed = (child: { kind: string }): boolean =>
    kind.children?.some(({ resource, fixed }) => fixed && resource.kind === child.kind) ?? false;
  const observed = new Map([...request.related, ...request.children].map((child) => [titleOf(child), child]));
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
  const unwanted = request.children.filter((child) => !wanted.has(titleOf(child)) && !isFixed(child));
  return { writes, deletes: unwanted.map((child) => `delete ${titleOf(child)}`) };
}
