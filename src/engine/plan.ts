import { digest } from '../data/digest.ts';
import { compare, differences, pathsOf, type Field } from '../sdk/fields.ts';
import { pathsFixedBy, type Action, type Decision, type Prerequisite } from '../sdk/kind.ts';
import { titleOf, type KubeObject, type Manifest } from '../sdk/kube/objects.ts';
import { MEMORY_ANNOTATION, writeMemory } from '../sdk/memory.ts';
import { readControls } from '../sdk/object-options.ts';
import type { DriftEntry } from '../sdk/status.ts';
import { ready, waiting, type Verdict } from '../sdk/verdict.ts';
import { dueActions } from './act.ts';
import { decideDeletion, isOursToFinalize } from './finalize.ts';
import type { Pass } from './reconciliation.ts';
import { driftEntry, safeMessage } from './status/conditions.ts';
import { assess } from './sync.ts';

/** What a hook call would do for one object. Every text that is for showing is redacted. */
export interface Forecast {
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
export async function forecast(pass: Pass): Promise<Forecast> {
  const result = await look(pass).catch((error: unknown): Forecast => {
    const verdict = pass.verdictFor(error);
    if (verdict.state === 'stalled' && FINDINGS.has(verdict.reason))
      return { ...NOTHING, state: 'blocked', verdict };
    // Someone else's object may be none of our business just now, and that is no fault.
    const isSkipped = pass.kind.crd === 'foreign' && verdict.state === 'waiting';
    return { ...NOTHING, state: isSkipped ? 'skipped' : 'unknown', verdict };
  });
  const safe = (text: string): string => safeMessage(text, pass.redact);
  const { verdict, steps, awaits, takesOver } = result;
  return {
    ...result,
    verdict: verdict && { ...verdict, message: safe(verdict.message) },
    steps: steps.map(safe),
    takesOver: takesOver && safe(takesOver),
    awaits: awaits.map(({ key, name }) => ({ key, name: safe(name) })),
  };
}

async function look(pass: Pass): Promise<Forecast> {
  const { kind, call, runtime } = pass;
  if (kind.ignores?.(call.object)) return { ...NOTHING, state: 'skipped' };
  if (call.object.metadata.deletionTimestamp) return lookAtDeletion(pass);
  const controls = readControls(call.object, kind, runtime.defaults);
  if (controls.paused) return { ...NOTHING, state: 'skipped', verdict: waiting('Paused', 'It is paused') };

  const assessment = await assess(pass, controls, { isForecast: true });
  const { decision, ruling, memory, takesOver } = assessment;
  const { due, holdUp } = unclaimed(pass, ruling.awaiting ?? ruling.actions);
  const [written, held, drift] = [pathsFixedBy(due), pathsOf(ruling.held), pathsOf(ruling.drift)];
  const ignored = pathsOf(ruling.ignored);
  // Under `signal` no action runs: the status that the kind returns has the operator make the repair.
  const signals = controls.driftPolicy === 'signal' && drift.size > 0 && decision.status !== undefined;
  const change = (one: Field): Change => ({
    ...driftEntry(one, pass.redact),
    cause: drift.has(one.path) || (decision.missing && !ruling.isFirstCreate) ? 'drift' : 'edit',
    applied: signals || (decision.missing ? due.length > 0 : written.has(one.path) && !held.has(one.path)),
  });
  const steps = [...due.map(({ summary }) => summary), ...(memory ? childSteps(pass, decision) : [])];
  if (signals) steps.push('ask the operator to repair it');
  // These verdicts tell of the time after the steps.
  const isLater = signals || (steps.length > 0 && decision.verdict.state === 'waiting');
  const own = isLater ? undefined : decision.verdict;
  return {
    state: decision.missing ? 'missing' : 'present',
    verdict: holdUp ?? (ruling.awaiting ? undefined : ruling.objection) ?? own,
    changes: differences(decision.fields ?? [])
      .filter(({ path }) => !ignored.has(path))
      .map(change),
    steps,
    awaits: ruling.awaiting ? (decision.awaits ?? []) : [],
    provides: decision.provides,
    status: decision.status,
    children: memory && decision.children,
    takesOver,
    thing: thingOf(pass, assessment),
  };
}

function thingOf(pass: Pass, { snapshot, decision, memory = pass.memory }: Assessment): Thing {
  const { rivals } = pass.kind;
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
      rivals ? pass.run(rivals.sameThing({ ...snapshot, memory }, other)) : other.metadata.uid === owner,
  };
}

async function lookAtDeletion(pass: Pass): Promise<Forecast> {
  if (!isOursToFinalize(pass)) {
    const message = "It is being deleted without Hawser's finalizer, so nothing is done outside";
    return { ...NOTHING, state: 'skipped', verdict: ready('NoFinalizer', message) };
  }
  const { actions = [], verdict, leaves } = await decideDeletion(pass);
  const { due, holdUp } = unclaimed(pass, actions);
  return {
    ...NOTHING,
    state: 'deleting',
    verdict: holdUp ?? (leaves && verdict.state === 'ready' ? ready('Retained', leaves) : verdict),
    steps: due.map(({ summary }) => summary),
  };
}

function unclaimed(
  pass: Pass,
  actions: readonly Action<object>[],
): { due: Action<object>[]; holdUp?: Verdict } {
  let holdUp: Verdict | undefined;
  const due = [...dueActions(pass, actions, (verdict) => (holdUp ??= verdict))];
  return { due, holdUp };
}

/** What Metacontroller would do with the children that the kind asks for. */
function childSteps({ kind, call }: Pass, { children }: Decision<object>): string[] {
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
