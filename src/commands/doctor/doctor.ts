import { sameJson } from '../../data/json.ts';
import { controllerName, controllerType, finalizerOf } from '../../engine/controller.ts';
import type { Io } from '../../engine/io.ts';
import { runScript } from '../../engine/run-script.ts';
import { crds } from '../../manifests/crds.ts';
import { isOurs } from '../../manifests/labels.ts';
import { get, list, listAcross } from '../../sdk/kube/client.ts';
import {
  clusterScoped,
  crdName,
  CRDS,
  nameOf,
  type AnyObject,
  type KubeObject,
} from '../../sdk/kube/objects.ts';
import { isRetained } from '../../sdk/object-options.ts';
import { kindsOf, type Provider, type ServedKind, type Settings } from '../../sdk/provider.ts';
import type { Reads } from '../../sdk/requests.ts';
import { defaultDeletionPolicy } from '../../sdk/settings.ts';
import { about, note, problem, type Finding } from '../../sdk/tooling/findings.ts';
import type { Predecessor } from '../../sdk/tooling/predecessor.ts';
import { Problem } from '../../sdk/verdict.ts';
import { controllersOf, examineMetacontroller, OUR_FINALIZER } from './metacontroller.ts';
import { namesakesOf } from './namesakes.ts';
import { examineServing } from './unserved.ts';
import { covers, examineViewers, type PolicyRule } from './viewers.ts';
import { examineDeployments, runningImage } from './workloads.ts';

type Crd = KubeObject<{ versions: { schema?: unknown }[] }>;
type WebhookConfiguration = KubeObject & { webhooks?: { rules?: PolicyRule[] }[] };

const WEBHOOKS = ['Validating', 'Mutating'].map((type) =>
  clusterScoped('admissionregistration.k8s.io/v1', `${type}WebhookConfiguration`),
);

const CRD_FAULTS = {
  ForeignCrd: "These CRDs are not Hawser's, so they would drop its status and every check would write",
  OutdatedCrd: 'These CRDs differ from those of this version of Hawser',
  MissingCrd: 'These CRDs are not installed',
};

/** Everything in the cluster that would hurt. A check that cannot be made is a finding, never a pass. */
export async function examine(
  providers: readonly Provider[],
  settings: Settings,
  io: Io,
): Promise<Finding[]> {
  const findings: Finding[] = [];
  async function check(what: string, script: Reads<Finding[]>): Promise<void> {
    try {
      findings.push(...(await runScript(script, io)));
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      const message = `Could not check ${what}. ${error.message}`;
      findings.push(problem('NotChecked', message, 'Run again with the right to read it.'));
    }
  }

  await check('Metacontroller', examineMetacontroller());
  await check("Hawser's Deployments", examineDeployments());
  for (const provider of providers) {
    const { name, predecessor } = provider;
    const kinds = kindsOf([provider], settings);
    // An unreachable cluster ends the command here, instead of being said once for every check.
    const installed = await runScript(installedCrds(kinds), io);
    if (installed.size === 0) {
      const message = `The cluster has no CRD of the provider ${name}, so it was not checked`;
      findings.push(note('ProviderAbsent', message, 'Nothing, unless you mean to use it.'));
      continue;
    }
    const namesakes = await runScript(namesakesOf(kinds), io);
    findings.push(...namesakes);
    // Whatever else could be said of this provider would be advice that cannot work.
    if (namesakes.length > 0) continue;
    // Findings are mended from the top, and the operator must stop before the chart is installed.
    if (predecessor?.image)
      await check(`for the ${predecessor.name}`, oldOperator(predecessor, predecessor.image, kinds));
    findings.push(...crdFindings(name, kinds, installed));
    await check(`the controllers of ${name}`, missingControllers(name, kinds, installed));
    await check(`whether ${name} is served`, examineServing([...installed.keys()], io.now()));
    await check(`the objects of ${name}`, examineObjects([...installed.keys()], settings));
    await check(`who may view the objects of ${name}`, examineViewers(kinds));
    if (provider.examine) await check(`the settings of ${name}`, provider.examine(settings));
    if (predecessor?.examine) await check(`the provider ${name}`, predecessor.examine(settings));
  }
  return findings;
}

function* installedCrds(kinds: readonly ServedKind[]): Reads<Map<ServedKind, Crd>> {
  const installed = new Map<ServedKind, Crd>();
  for (const kind of kinds) {
    const crd = yield* get<Crd>(CRDS, undefined, crdName(kind.resource));
    if (crd) installed.set(kind, crd);
  }
  return installed;
}

function crdFindings(
  provider: string,
  kinds: readonly ServedKind[],
  installed: Map<ServedKind, Crd>,
): Finding[] {
  const shipped = kinds.filter(({ crd }) => crd !== 'foreign' && !crd.isPredecessors);
  const isCurrent = (kind: ServedKind): boolean => {
    const [wanted] = crds([kind]) as unknown as Crd[];
    return sameJson(wanted?.spec.versions[0]?.schema, installed.get(kind)?.spec.versions[0]?.schema);
  };
  const remedy =
    `Install or upgrade the chart (with --take-ownership --force-conflicts the first time), or run: hawser manifests crds ` +
    `--providers ${provider} | kubectl apply --server-side --force-conflicts -f -. Never delete a CRD: its objects go with it.`;
  const stateOf = (kind: ServedKind): string | false =>
    !installed.has(kind)
      ? 'MissingCrd'
      : !isOurs(installed.get(kind))
        ? 'ForeignCrd'
        : !isCurrent(kind) && 'OutdatedCrd';
  return Object.entries(CRD_FAULTS).flatMap(([code, what]) => {
    const names = shipped.filter((kind) => stateOf(kind) === code).map(({ resource }) => crdName(resource));
    return about(names, problem(code, what, remedy));
  });
}

function* oldOperator({ name }: Predecessor, image: RegExp, kinds: readonly ServedKind[]): Reads<Finding[]> {
  const findings: Finding[] = (yield* runningImage(image)).map(({ workload }) =>
    problem(
      'OldOperatorRunning',
      `The ${name} is running as ${nameOf(workload)}, and would fight Hawser over every object`,
      `Run: kubectl scale ${workload.kind.toLowerCase()} ${workload.metadata.name} -n ${workload.metadata.namespace} ` +
        '--replicas=0. Do not uninstall it yet: that can delete its CRDs.',
    ),
  );
  const guardsOurs = (rule: PolicyRule): boolean => kinds.some(({ resource }) => covers(rule, resource));
  for (const resource of WEBHOOKS) {
    for (const { metadata, webhooks = [] } of yield* list<WebhookConfiguration>(resource)) {
      if (!webhooks.some(({ rules = [] }) => rules.some(guardsOurs))) continue;
      findings.push(
        problem(
          'OldWebhooks',
          `${resource.kind} ${metadata.name} guards these kinds. If it is the ${name}'s, it blocks every edit once that stops`,
          `If so, run: kubectl delete ${resource.kind.toLowerCase()} ${metadata.name}`,
        ),
      );
    }
  }
  return findings;
}

function* missingControllers(
  provider: string,
  kinds: readonly ServedKind[],
  installed: Map<ServedKind, Crd>,
): Reads<Finding[]> {
  // Another operator's CRD does not show that Hawser is meant to be installed, but one of its own does.
  const isInstalled = [...installed.values()].some(isOurs);
  const expected = [...installed]
    .filter(([{ crd }, found]) => (crd === 'foreign' ? isInstalled : crd.isPredecessors || isOurs(found)))
    .map(([kind]) => kind);
  const served = new Set((yield* controllersOf(expected)).map(({ kind }) => kind));
  return about(
    expected.filter((kind) => !served.has(kind)).map(controllerName),
    problem(
      'MissingController',
      'Nothing calls Hawser for some kinds, since these controllers are missing',
      `Enable providers.${provider} in the chart, or apply the output of hawser manifests controllers.`,
    ),
  );
}

function* examineObjects(kinds: readonly ServedKind[], settings: Settings): Reads<Finding[]> {
  const deleting = kinds.filter(({ finalize }) => finalize);
  const objects = yield* listAcross<AnyObject>(deleting.map(({ resource }) => resource));
  const deletionPolicy = defaultDeletionPolicy(settings);
  const served = (yield* controllersOf(kinds)).map(({ kind, controller }) =>
    finalizerOf(controllerType(kind), controller.metadata.name),
  );
  const isOrphaned = (finalizer: string): boolean =>
    OUR_FINALIZER.test(finalizer) && !served.includes(finalizer);
  return [
    ...about(
      objects
        .filter((one) => one.metadata.deletionTimestamp && !isRetained(one, { deletionPolicy }))
        .map(nameOf),
      problem(
        'Terminating',
        'These objects are being deleted, and Hawser will delete what they name',
        'To keep what one names, annotate it hawser.dev/deletion-policy=retain first. hawser plan shows each deletion.',
      ),
    ),
    ...about(
      objects.filter(({ metadata }) => metadata.finalizers?.some(isOrphaned)).map(nameOf),
      problem(
        'OrphanedFinalizer',
        'These objects have the finalizer of a Hawser controller that is gone, so their deletion would never end',
        'Bring that controller back, or take the finalizer off. hawser hand-back does so for a whole provider.',
      ),
    ),
  ];
}
