import { sameJson } from '../data/json.ts';
import { mapValues } from '../data/lists.ts';
import { controllerResource, type ControllerType } from '../engine/controller.ts';
import type { Io } from '../engine/io.ts';
import { runScript } from '../engine/run-script.ts';
import { isOurs, LABELS } from '../manifests/labels.ts';
import { get, list, patch, remove } from '../sdk/kube/client.ts';
import { crdName, CRDS, nameOf, type AnyObject } from '../sdk/kube/objects.ts';
import { annotation } from '../sdk/object-options.ts';
import type { ServedKind, Settings } from '../sdk/provider.ts';
import { pause, type Script } from '../sdk/requests.ts';
import type { Predecessor } from '../sdk/tooling/predecessor.ts';
import { failed, Postponed, Problem } from '../sdk/verdict.ts';
import { admissionOf, controllersOf, OUR_FINALIZER } from './doctor/metacontroller.ts';
import { inParallel } from './in-parallel.ts';

/** Long enough for Metacontroller to notice that its controllers are gone. */
const QUIET_TIME = 2000;
const MAX_ROUNDS = 5;

interface HandBackRequest {
  kinds: readonly ServedKind[];
  predecessor: Predecessor | undefined;
  settings: Settings;
  io: Io;
  dryRun: boolean;
}

/** Each line names its object. */
interface HandBackReport {
  /** Nothing was changed, since that was asked for or the rehearsal met a failure. */
  isRehearsal: boolean;
  steps: Set<string>;
  notes: Set<string>;
  failures: Set<string>;
}

/**
 * Leaves a provider's objects as the replaced operator needs them. Half way, nobody would serve them, so
 * every write is first rehearsed as a dry run, which the API server puts through its rights and webhooks.
 */
export async function handBack(request: HandBackRequest): Promise<HandBackReport> {
  const rehearsal = blankReport(true);
  const dry = { ...request, io: dryRunning(request.io) };
  await removeControllers(dry, rehearsal);
  await disownCrds(dry, rehearsal);
  await handBackAll(dry, rehearsal);
  if (request.dryRun || rehearsal.failures.size > 0) return rehearsal;

  const { io } = request;
  const report = blankReport(false);
  // While they exist, Metacontroller puts its finalizer back, and Hawser takes the old one off again.
  await removeControllers(request, report);
  await disownCrds(request, report);
  if (report.failures.size > 0) return report;
  if (report.steps.size > 0) await runScript(pause(QUIET_TIME), io);

  // A hook call that was under way may undo a change, so it ends only with a round that finds nothing to do.
  for (let round = 1; ; round++) {
    report.failures.clear();
    const changed = await handBackAll(request, report);
    if (changed.length === 0) return report;
    if (round === MAX_ROUNDS) {
      for (const name of changed)
        report.failures.add(`${name}: keeps changing; does something restore Hawser's controllers?`);
      return report;
    }
    await runScript(pause(QUIET_TIME / 4), io);
  }
}

function blankReport(isRehearsal: boolean): HandBackReport {
  return { isRehearsal, steps: new Set(), notes: new Set(), failures: new Set() };
}

function dryRunning(io: Io): Io {
  return {
    ...io,
    perform(request, options) {
      if (request.type === 'http-write' || request.type === 'helm')
        throw new Error(`A ${request.type} request cannot be rehearsed`);
      return io.perform(request.type === 'kube-write' ? { ...request, dryRun: true } : request, options);
    },
  };
}

/** A controller goes after its admission policy, so that a second run finds what a first one left. */
async function removeControllers({ kinds, io }: HandBackRequest, report: HandBackReport): Promise<void> {
  for (const { controller } of await runScript(controllersOf(kinds), io)) {
    try {
      for (const { resource, object } of [
        ...(await runScript(admissionOf(controller.metadata.name), io)),
        { resource: controllerResource(controller.kind as ControllerType), object: controller },
      ]) {
        await runScript(remove(resource, object), io);
        report.steps.add(`${nameOf(object)}: delete`);
      }
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      report.failures.add(`${nameOf(controller)}: ${error.message}`);
    }
  }
}

/**
 * Hawser's CRDs are removed by their label, and the operator's installer would leave it on. Such a removal
 * would then delete every object, and the operator every queue.
 */
async function disownCrds({ kinds, io }: HandBackRequest, report: HandBackReport): Promise<void> {
  const labels = mapValues(LABELS, () => null);
  for (const name of kinds.map(({ resource }) => crdName(resource))) {
    if (name.endsWith('.hawser.dev')) continue;
    try {
      const crd = await runScript(get(CRDS, undefined, name), io);
      if (!crd || !isOurs(crd)) continue;
      await runScript(patch(CRDS, crd, { metadata: { labels } }), io);
      report.steps.add(`${nameOf(crd)}: remove Hawser's label`);
    } catch (error) {
      if (!(error instanceof Problem || error instanceof Postponed)) throw error;
      report.failures.add(`${CRDS.kind} ${name}: ${error.message}`);
    }
  }
}

/** Resolves to the objects that needed something. */
async function handBackAll(request: HandBackRequest, report: HandBackReport): Promise<string[]> {
  const changed: string[] = [];
  for (const kind of request.kinds.filter(({ crd }) => crd !== 'foreign')) {
    const objects = await runScript(list<AnyObject>(kind.resource), request.io);
    await inParallel(
      objects.filter((object) => !kind.ignores?.(object) || isGuarded(object)),
      async (object) => {
        try {
          if (await runScript(handBackOne(kind, object, request, report), request.io, kind.provider))
            changed.push(nameOf(object));
        } catch (error) {
          if (error instanceof Postponed) changed.push(nameOf(object));
          else if (error instanceof Problem) report.failures.add(`${nameOf(object)}: ${error.message}`);
          else throw error;
        }
      },
    );
  }
  return changed;
}

function* handBackOne(
  { resource }: ServedKind,
  object: AnyObject,
  { predecessor, settings }: HandBackRequest,
  report: HandBackReport,
): Script<boolean> {
  const name = nameOf(object);
  const { finalizers = [], deletionTimestamp, namespace } = object.metadata;
  if (deletionTimestamp) {
    if (!isGuarded(object)) return false;
    // Kubernetes adds no finalizer to such an object, and taking ours off would leak what it names.
    const advice = "let Hawser finish that, or remove Hawser's finalizer to keep what it names";
    throw new Problem(failed('Terminating', `is being deleted; ${advice}`));
  }
  const needs = predecessor?.handBack ? yield* predecessor.handBack(object, settings) : { finalizers: [] };
  const { finalizers: theirs, actions = [], notes = [] } = needs;
  for (const note of [...notes, ...(predecessor ? unheeded(object) : [])])
    report.notes.add(`${name}: ${note}`);
  const swapped = ({ metadata }: AnyObject): string[] => [
    ...new Set([...(metadata.finalizers ?? []).filter((one) => !OUR_FINALIZER.test(one)), ...theirs]),
  ];

  for (const action of actions) {
    yield* action.run([]);
    report.steps.add(`${name}: ${action.summary}`);
  }
  if (sameJson(swapped(object), finalizers)) return actions.length > 0;
  const current =
    actions.length > 0 ? yield* get<AnyObject>(resource, namespace, object.metadata.name) : object;
  if (current) yield* patch(resource, current, { metadata: { finalizers: swapped(current) } });
  report.steps.add(`${name}: set the finalizers to [${swapped(object).join(', ')}]`);
  return true;
}

function isGuarded({ metadata }: AnyObject): boolean {
  return metadata.finalizers?.some((one) => OUR_FINALIZER.test(one)) ?? false;
}

/** Someone held Hawser back from this object, and nothing will hold the operator back. */
function unheeded(object: AnyObject): string[] {
  const policy = annotation(object, 'drift-policy');
  const holds = [
    annotation(object, 'paused') === 'true' && 'hawser.dev/paused',
    (policy === 'report' || policy === 'block') && 'hawser.dev/drift-policy',
  ].filter(Boolean);
  return holds.length > 0 ? [`the operator does not heed ${holds.join(' or ')}`] : [];
}
