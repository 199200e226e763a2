import { objectIn } from '../../../data/json.ts';
import { valueAt } from '../../../data/paths.ts';
import { get, list, listAcross } from '../../../sdk/kube/client.ts';
import { findCondition } from '../../../sdk/kube/conditions.ts';
import { nameOf, type KubeObject } from '../../../sdk/kube/objects.ts';
import { annotation } from '../../../sdk/object-options.ts';
import type { Reads } from '../../../sdk/requests.ts';
import { about, note, problem, type Finding } from '../../../sdk/tooling/findings.ts';
import { APPLICATIONS } from '../kinds/applications/all.ts';
import type { Application } from '../kinds/applications/application.ts';
import type { ClusterObject } from '../kinds/clusters/context.ts';
import { unusable } from '../kinds/clusters/fields.ts';
import { cadenceNameOf, PACKAGE } from '../kinds/extensions/cadence-package.ts';
import { OPERATIONS } from '../kinds/operations/all.ts';
import { namedId } from '../ownership.ts';
import { CADENCES, OLD_FINALIZER } from '../resources.ts';
import type { ObjectReference } from '../schema.ts';
import type { Options } from '../settings.ts';
import { consentFinding } from './access-findings.ts';

/** What Hawser will do with the operator's clusters and operations that the operator did not. */
export function* examineClusters(options: Options): Reads<Finding[]> {
  const findings: Finding[] = [];
  const clusters: ClusterObject[] = [];
  for (const app of APPLICATIONS) {
    for (const cluster of yield* list<ClusterObject>(app.resource)) {
      clusters.push(cluster);
      findings.push(...(yield* examineCluster(options, app, cluster)));
    }
  }
  const gone = note(
    'ExternalDeleted',
    'These clusters were deleted at Instaclustr, so their objects stall and nothing is created again',
    'Delete each object, and apply it again for a new, empty cluster.',
  );
  return [
    ...findings,
    ...about(clusters.filter(({ status }) => status?.state === 'DELETED').map(nameOf), gone),
    ...(yield* examineUndone(clusters)),
    ...(yield* examinePackages()),
  ];
}

function* examineCluster(options: Options, app: Application, cluster: ClusterObject): Reads<Finding[]> {
  const findings: Finding[] = [];
  const fault = cluster.spec && unusable(app, cluster.spec);
  if (fault)
    findings.push(problem('InvalidSpec', `${nameOf(cluster)} will stall: ${fault}`, 'Correct its manifest.'));
  if (valueAt(cluster, 'spec.onPremisesSpec.enableAutomation') && !options.kubevirt) {
    const remedy = 'Give --kubevirt to serve, to manifests and to this command.';
    findings.push(problem('KubeVirtDisabled', `${nameOf(cluster)} runs on KubeVirt machines`, remedy));
  }
  for (const { name, namespace } of (valueAt(cluster, 'spec.userRefs') ?? []) as ObjectReference[]) {
    const user =
      namespace === cluster.metadata.namespace || !app.users
        ? undefined
        : yield* get(app.users, namespace, name);
    if (user) findings.push(...consentFinding(options, cluster, user));
  }
  return findings;
}

/** The operator may have failed at these so long ago that nobody expects them any more. */
function* examineUndone(clusters: ClusterObject[]): Reads<Finding[]> {
  const undone: KubeObject[] = clusters.filter((one) => !namedId(one) && !annotation(one, 'adopt'));
  for (const { resource, pending } of OPERATIONS)
    undone.push(...(yield* list(resource)).filter((one) => pending(one).length > 0));
  const isWaiting = (object: KubeObject): boolean =>
    !object.metadata.deletionTimestamp &&
    annotation(object, 'paused') !== 'true' &&
    !findCondition(objectIn(object.status), 'Ready');
  const finding = note(
    'LeftUndone',
    'Hawser will carry on with these, and so may create a billed cluster, reload nodes or move maintenance',
    'Delete those that are no longer wanted, or annotate them hawser.dev/paused=true.',
  );
  return about(undone.filter(isWaiting).map(nameOf), finding, Infinity);
}

function* examinePackages(): Reads<Finding[]> {
  const bound: string[] = [];
  const orphaned: string[] = [];
  for (const member of yield* listAcross(PACKAGE.map(({ resource }) => resource))) {
    const name = cadenceNameOf(member);
    if (!name || member.metadata.deletionTimestamp || annotation(member, 'deletion-policy') === 'retain')
      continue;
    const cadence = yield* get(CADENCES, member.metadata.namespace, name);
    if (!cadence) orphaned.push(nameOf(member));
    else if (cadence.metadata.finalizers?.includes(OLD_FINALIZER)) bound.push(nameOf(member));
  }
  const goes = note(
    'GoesWithCadence',
    "Deleting a packaged Cadence will delete these too, which the operator's main branch left running",
    'Annotate any that should outlive its Cadence with hawser.dev/deletion-policy=retain.',
  );
  const stays = note(
    'OrphanedPackage',
    'These were made for a Cadence that is not in their namespace, and are still billed',
    'Delete each that no Cadence runs on. The operator may have given it to a Cadence of that name in another namespace.',
  );
  return [...about(bound, goes, Infinity), ...about(orphaned, stays, Infinity)];
}
