import { selectorText, type LabelSelector } from '../../manifests/labels.ts';
import { list } from '../../sdk/kube/client.ts';
import { nameOf, type KubeObject } from '../../sdk/kube/objects.ts';
import type { ServedKind } from '../../sdk/provider.ts';
import type { Reads } from '../../sdk/requests.ts';
import { about, problem, type Finding } from '../../sdk/tooling/findings.ts';
import { controllersOf, OUR_FINALIZER } from './metacontroller.ts';

type Parent = { labelSelector?: LabelSelector };
type ControllerSpec = { parentResource?: Parent; resources?: Parent[]; hooks?: { finalize?: object } };

/** A younger object may only be waiting for its turn. */
const OLD_ENOUGH = 60_000;

const NOT_SERVED = problem(
  'NotServed',
  "Hawser's controllers are installed, but no Metacontroller has taken up these objects, so they are not checked or guarded, even if they say Ready",
  'If you have only just installed Hawser, run this again in a moment. Otherwise install Metacontroller or set ' +
    "the chart's metacontroller.bundled. If one runs, see why with: kubectl describe decoratorcontrollers,compositecontrollers",
);

/** Metacontroller may run anywhere, and writes nothing on a controller, so only the objects show its work. */
export function* examineServing(kinds: readonly ServedKind[], now: number): Reads<Finding[]> {
  const [selected, unfinalized]: [KubeObject[], KubeObject[]] = [[], []];
  for (const { kind, controller } of yield* controllersOf(kinds.filter(({ crd }) => crd !== 'foreign'))) {
    const { parentResource, resources = [], hooks } = controller.spec as ControllerSpec;
    const labelSelector = selectorText((parentResource ?? resources[0])?.labelSelector ?? {});
    for (const object of yield* list(kind.resource, { labelSelector })) {
      const { creationTimestamp = '', deletionTimestamp, finalizers = [] } = object.metadata;
      if (deletionTimestamp || now - Date.parse(creationTimestamp) < OLD_ENOUGH) continue;
      selected.push(object);
      if (hooks?.finalize && !finalizers.some((name) => OUR_FINALIZER.test(name))) unfinalized.push(object);
    }
  }
  // A finalizer can come from admission. One missing status proves nothing: its namespace may be out of scope.
  const unserved = selected.some(({ status }) => status) ? unfinalized : selected;
  return about(unserved.map(nameOf), NOT_SERVED);
}
