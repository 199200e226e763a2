import satisfies from 'semver/functions/satisfies.js';
import { stringifyJson } from '../../data/json.ts';
import { controllerName, controllerResource, controllerType } from '../../engine/controller.ts';
import { get, list } from '../../sdk/kube/client.ts';
import {
  clusterScoped,
  crdName,
  CRDS,
  nameOf,
  type KubeObject,
  type Resource,
} from '../../sdk/kube/objects.ts';
import type { ServedKind } from '../../sdk/provider.ts';
import type { Reads } from '../../sdk/requests.ts';
import { note, problem, type Finding } from '../../sdk/tooling/findings.ts';
import { runningImage, type Container } from './workloads.ts';

export const OUR_FINALIZER = /^metacontroller\.io\/(composite|decorator)controller-hawser-/;

const ADMISSION_KINDS = {
  MutatingAdmissionPolicyBinding: 'mutatingadmissionpolicybindings',
  MutatingAdmissionPolicy: 'mutatingadmissionpolicies',
};
/** Before it, a controller that ignores status changes loses its periodic call too. */
const OLDEST = '4.17.2';
const DEFAULT_RATE = 5;
const BUNDLED = 'hawser-metacontroller';
const INSTALL = `Install Metacontroller ${OLDEST} or later, with the values in charts/metacontroller-values.yaml, or set the chart's metacontroller.bundled.`;

/** The controller objects that serve these kinds, those of shards included. */
export function* controllersOf(
  kinds: readonly ServedKind[],
): Reads<{ kind: ServedKind; controller: KubeObject }[]> {
  const found = [];
  for (const type of new Set(kinds.map(controllerType))) {
    for (const controller of yield* list(controllerResource(type))) {
      const kind = kinds.find((one) => `${controller.metadata.name}-`.startsWith(`${controllerName(one)}-`));
      if (kind) found.push({ kind, controller });
    }
  }
  return found;
}

/** The chart's admission policy that puts this controller's finalizer on new objects, after its binding. */
export function* admissionOf(controller: string): Reads<{ resource: Resource; object: KubeObject }[]> {
  for (const version of ['v1', 'v1beta1']) {
    const found = [];
    for (const [kind, plural] of Object.entries(ADMISSION_KINDS)) {
      const resource = clusterScoped(`admissionregistration.k8s.io/${version}`, kind, plural);
      const object = yield* get(resource, undefined, controller);
      if (object) found.push({ resource, object });
    }
    if (found.length > 0) return found;
  }
  return [];
}

export function* examineMetacontroller(): Reads<Finding[]> {
  const crd = yield* get(CRDS, undefined, crdName(controllerResource('DecoratorController')));
  if (!crd) return [problem('MetacontrollerMissing', 'Metacontroller is not installed', INSTALL)];
  const findings: Finding[] = [];
  if (!stringifyJson(crd.spec).includes('"endpointConfigs"')) {
    const remedy = `${INSTALL} Helm does not upgrade its CRDs: apply them with kubectl.`;
    findings.push(
      problem('MetacontrollerTooOld', "Metacontroller's CRDs have no place for a hook's token", remedy),
    );
  }
  const running = yield* runningImage(/(^|\/)metacontroller(:|@|$)/);
  if (running.length === 0) {
    const message =
      "Metacontroller's CRDs are there, but nothing in the cluster runs its image, so its version and rate are unchecked";
    const remedy = `Nothing, if it runs elsewhere or under another name. Otherwise: ${INSTALL}`;
    findings.push(note('MetacontrollerNotFound', message, remedy));
  }
  const [bundled] = running.filter(({ workload }) => workload.metadata.name.startsWith(BUNDLED));
  const [unselective] = running.filter(({ container }) => !flagOf(container, 'target-label-selector'));
  if (bundled && unselective) {
    const message = `${nameOf(unselective.workload)} runs Hawser's controllers, and so does ${nameOf(bundled.workload)}`;
    findings.push(
      problem('MetacontrollerTwice', message, 'Turn metacontroller.bundled off, and name the other one.'),
    );
  }
  return [
    ...findings,
    ...running.flatMap(({ workload, container }) => examineContainer(nameOf(workload), container)),
  ];
}

function flagOf({ command = [], args = [] }: Container, key: string): string | undefined {
  const line = [...command, ...args].join(' ');
  return [...line.matchAll(new RegExp(`-${key}[= ](\\S+)`, 'g'))].at(-1)?.[1];
}

function examineContainer(name: string, container: Container): Finding[] {
  const { image = '' } = container;
  const version = /:v?(\d+\.\d+\.\d+)[^/]*$/.exec(image)?.[1];
  const findings: Finding[] = [];
  if (version && satisfies(version, `<${OLDEST}`)) {
    findings.push(problem('MetacontrollerTooOld', `${name} runs Metacontroller ${version}`, INSTALL));
  }
  if (Number(flagOf(container, 'client-go-qps') ?? DEFAULT_RATE) <= DEFAULT_RATE) {
    const message = `${name} makes at most ${DEFAULT_RATE} API requests a second, which is about one new object a second`;
    findings.push(
      problem(
        'MetacontrollerSlow',
        message,
        'Give it --client-go-qps=2000 --client-go-burst=4000 --workers=20.',
      ),
    );
  }
  if (flagOf(container, 'apply-strategy') === 'server-side-apply') {
    const message = `${name} applies children server-side, and so keeps no record from which Hawser could keep them as they are`;
    findings.push(problem('MetacontrollerApplyStrategy', message, 'Remove its --apply-strategy flag.'));
  }
  return findings;
}
