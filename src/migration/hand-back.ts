import { runErrand } from '../engine/errand.ts';
import { sameJson } from '../engine/json.ts';
import { get, list, patch, remove } from '../engine/kube.ts';
import type { Predecessor } from '../engine/migration.ts';
import { nameOf } from '../engine/objects.ts';
import type { AnyObject } from '../engine/objects.ts';
import type { ServedKind, Settings } from '../engine/provider.ts';
import { pause } from '../engine/requests.ts';
import type { Script } from '../engine/requests.ts';
import { failed, Postponed, Problem } from '../engine/verdict.ts';
import type { World } from '../engine/world.ts';
import { inParallel } from './in-parallel.ts';
import { controllerResource, controllersOf } from './metacontroller.ts';
import type { ControllerType } from '../engine/controller.ts';

const OUR_FINALIZER = /^metacontroller\.io\/(composite|decorator)controller-hawser-/;
/** Long enough for Metacontroller to notice that its controllers are gone. */
const QUIET_TIME = 2000;
const MAX_ROUNDS = 5;

export interface HandBackRequest {
  kinds: readonly ServedKind[];
  predecessor: Predecessor | undefined;
  settings: Settings;
  world: World;
  dryRun: boolean;
}

/** Each line names its object. */
export interface HandBackReport {
  steps: Set<string>;
  notes: Set<string>;
  failures: Set<string>;
}

/** Leaves a provider's objects as the replaced operator needs them. */
export async function handBack(request: HandBackRequest): Promise<HandBackReport> {
  const { kinds, world, dryRun } = request;
  const report: HandBackReport = { steps: new Set(), notes: new Set(), failures: new Set() };

  // While they exist, Metacontroller puts its finalizer back, and Hawser takes the old one off again.
  const controllers = await runErrand(controllersOf(kinds), world);
  for (const { controller } of controllers) {
    report.steps.add(`${nameOf(controller)}: delete`);
    if (!dryRun)
      await runErrand(remove(controllerResource(controller.kind as ControllerType), controller), world);
  }
  if (controllers.length > 0 && !dryRun) await runErrand(pause(QUIET_TIME), world);

  // A hook call that was under way may undo a change, so it ends only with a round that finds nothing to do.
  for (let round = 1; ; round++) {
    report.failures.clear();
    const changed = await handBackAll(request, report);
    if (dryRun || changed.length === 0) return report;
    if (round === MAX_ROUNDS) {
      for (const name of changed)
        report.failures.add(`${name}: keeps changing; does something restore Hawser's controllers?`);
      return report;
    }
    await runErrand(pause(QUIET_TIME / 4), world);
  }
}

/** Resolves to the objects that needed something. */
async function handBackAll(request: HandBackRequest, report: HandBackReport): Promise<string[]> {
  const changed: string[] = [];
  for (const kind of request.kinds.filter(({ crd }) => crd !== 'foreign')) {
    await inParallel(await runErrand(list<AnyObject>(kind.resource), request.world), async (object) => {
      try {
        if (await runErrand(handBackOne(kind, object, request, report), request.world, kind.provider))
          changed.push(nameOf(object));
      } catch (error) {
        if (error instanceof Postponed) changed.push(nameOf(object));
        else if (error instanceof Problem) report.failures.add(`${nameOf(object)}: ${error.message}`);
        else throw error;
      }
    });
  }
  return changed;
}

function* handBackOne(
  { resource }: ServedKind,
  object: AnyObject,
  { predecessor, settings, dryRun }: HandBackRequest,
  report: HandBackReport,
): Script<boolean> {
  const name = nameOf(object);
  const needs = predecessor?.handBack ? yield* predecessor.handBack(object, settings) : { finalizers: [] };
  const { finalizers: theirs, actions = [], notes = [] } = needs;
  for (const note of notes) report.notes.add(`${name}: ${note}`);
  const swapped = ({ metadata }: AnyObject): string[] => [
    ...new Set([...(metadata.finalizers ?? []).filter((one) => !OUR_FINALIZER.test(one)), ...theirs]),
  ];
  const { finalizers = [], deletionTimestamp, namespace } = object.metadata;
  if (deletionTimestamp) {
    if (!finalizers.some((one) => OUR_FINALIZER.test(one))) return false;
    // Kubernetes adds no finalizer to such an object, and taking ours off would leak what it names.
    throw new Problem(
      failed(
        'Terminating',
        "is being deleted; let Hawser finish that, or remove Hawser's finalizer to keep what it names",
      ),
    );
  }

  for (const action of actions) {
    if (!dryRun) yield* action.run([]);
    report.steps.add(`${name}: ${action.summary}`);
  }
  if (sameJson(swapped(object), finalizers)) return actions.length > 0;
  const current =
    actions.length > 0 ? yield* get<AnyObject>(resource, namespace, object.metadata.name) : object;
  if (current && !dryRun) yield* patch(resource, current, { metadata: { finalizers: swapped(current) } });
  report.steps.add(`${name}: set the finalizers to [${swapped(object).join(', ')}]`);
  return true;
}
