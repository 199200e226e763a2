import type { KindReference } from '../../../sdk/reference.ts';
import { INPUT_FIELDS, INPUT_NOTES } from './inputs.ts';

export const CHART: KindReference = {
  fields: {
    ...INPUT_FIELDS,
    target_state: 'A chart with `-htk` in its name is a library, and is parked by default.',
    'wait.native.enabled':
      'Otherwise post-install and post-upgrade hooks start before the workloads are ready.',
    'wait.resources[].min_ready':
      "It also counts for the release's own workloads that match, in place of all their replicas.",
    protected:
      'Nor is an interrupted install or upgrade. To ask, edit the spec or set a new `hawser.dev/reconcile-requested-at`.',
    'protected.continue_processing': 'Its group and manifest then end in `error`, naming it.',
    'remediation.max_tries':
      'A run that Hawser interrupts by stopping does not count. One that fails with `KubernetesError` is always followed by another.',
  },
  notes: {
    ...INPUT_NOTES,
    Readiness: [
      'Hawser waits until Deployments, StatefulSets and DaemonSets are rolled out, Jobs and Argo Workflows are complete, Pods are ready, CRDs are established and volume claims are bound.',
      'It judges a custom resource as kstatus does: it waits while `observedGeneration` is behind, `Reconciling` is true or `Ready` is not, and fails if `Stalled` is true.',
      "There are two exceptions, which Helm's own wait does not make. A custom resource without a status counts as ready, since it may never get one. A claim of a `WaitForFirstConsumer` class is not waited for until a Pod has been scheduled for it.",
    ],
    Failures: [
      'Until a revision has been deployed, each try is an install, with the install hooks, and keeps the objects created so far. A run that succeeds deletes the objects that only failed runs created, unless they have a `helm.sh/resource-policy`.',
      'If a Job fails and is then cleaned up, the chart stays failed until an edit, a new `hawser.dev/reconcile-requested-at`, or a Job of that name that succeeds. Only a new revision runs the Job again. If one of the Jobs of the release goes between two checks, its events tell whether it failed.',
      'If another release has taken one of its objects, Hawser warns, and neither corrects nor deletes it. It removes the object from the stored manifest before Helm next runs, so an upgrade that still renders it fails.',
    ],
    Rollbacks: [
      'Under `remediation.rollback`, Hawser runs `helm rollback` when an upgrade or its tests have used their tries, when its workloads fail, or when they are not ready within `wait.timeout`. It rolls nothing back after a failed install, after the upgrade that adopts a release, or once the revision has been ready and passed its tests.',
      'It returns to the revision that was deployed before the upgrade, skipping upgrades that never became ready, and keeps that revision whatever `revisionHistoryLimit` says. A failed rollback is retried until it succeeds or the spec changes. Afterwards the objects are still checked for drift.',
      'A custom resource is kept if it has a status or a finalizer. Any other is taken for a setting, and so are those of the groups under `k8s.io`, except volume snapshots. An upgrade keeps a Secret only if others have filled it in.',
      'To keep an object that leaves the release, Hawser annotates it `helm.sh/resource-policy: keep`, and the annotation stays. A claim keeps the size that it has grown to. A StatefulSet whose `persistentVolumeClaimRetentionPolicy` is `Delete` still takes its claims along, and a CRD among the templates goes back to its old schema.',
      'The failed spec is not tried again until the spec, the source, the values or `hawser.dev/reconcile-requested-at` change, so applying the same files changes nothing. Going back to the old spec makes the chart ready without running Helm.',
    ],
    CRDs: [
      'A CRD whose schema lacks a field drops that field from stored objects, and the CRD may serve other releases too. So **`crd_policy: update` can lose data**. Give it to one chart for each CRD.',
      'The policy covers the `crds/` of the chart and of its enabled subcharts, before Helm runs. `update` leaves a CRD that another release has among its templates, and `skip` does not look at CRDs. No CRD is ever deleted or rolled back. Setting or removing `create` or `update` upgrades the release once.',
      "Except under `skip`, `status.warnings` names each CRD that is missing, or whose versions, scope or names differ from the chart's. The deployer needs `get` on CRDs, `create` for missing ones, and `patch` for `update`.",
    ],
    Drift: [
      "Added fields, an autoscaler's replica count, Jobs and other objects that run once are not drift. `status.drift` shows numbers and booleans, and for text only the path.",
      '`false`, `0` and `[]` are values like any other. An empty string or a null is left for others to fill in, as are the `rules` of an aggregated ClusterRole and the empty lists of a ServiceAccount or Endpoints. What others put there is not drift, and no correction removes it.',
      'Under `correct`, an object that cannot be corrected does not stop the others. Under `report`, an edit still upgrades the release, which overwrites the drift. Under `block`, upgrades wait until the drift is undone.',
      '`hawser.dev/ignore-drift` on the ArmadaChart takes paths such as `Deployment/web.spec.replicas` or `ConfigMap/*`. A chart can also render that annotation on one of its objects, with paths inside it such as `spec.replicas`, or `*`. On the live object alone it has no effect.',
      'An upgrade overwrites ignored and filled-in fields. As soon as Helm has ended, Hawser puts back the ignored values that had drifted, and the keys of Secrets and ConfigMaps. It saves them first, so a restart loses none, even in an adoption. Other fields are left for their controllers to fill in again.',
    ],
    Plans: [
      'A plan marks the removal of a claim, a volume, a namespace or a CRD as destructive, and so the removal or scaling down of a StatefulSet that then deletes its claims. Under `remediation.rollback` it names the objects that are left behind instead. Under `crd_policy` `create` or `update` it names each CRD that changes, and marks a field that a schema loses as destructive.',
      'It does not show hooks, `upgrade.pre.delete`, or the `crds/` of an install. If the chart cannot be rendered yet, as before an earlier chart has brought its CRDs, it says that the changes are not known.',
      "It never shows a Secret's values, nor a field that was derived from `values_from`, from a `lookup` or from a value that looks like a password. To find those, Hawser renders the chart again with other values and no lookups, and hides what differs. If the chart refuses that, every new value is hidden.",
      'The deployed revision cannot be rendered again. So if it had secret values, a `lookup` or a subchart, an old value is hidden if its field goes, if it quotes one of them, or if it has a word that neither the new objects nor the old plain values have. An image is exempt from the last rule.',
      'Other text is shown, such as the rest of `values` and the keys of a `values_from` document.',
    ],
    Deleting: [
      "Deleting the object uninstalls its release, and waits until the release's objects are gone, including those of failed revisions. Pods may take longer. An object stays if the chart gives it a `helm.sh/resource-policy` of any value, or if it is annotated `keep` in the cluster. A new chart for the same release waits until the old objects are gone.",
      'Under every deletion policy, Hawser leaves a release that this chart neither installed nor adopted. It also leaves one that another chart names, even a parked one, unless that chart is being deleted too or has no access to the release.',
    ],
  },
  stored: {
    'hawser.dev/owner': "A label of each Helm revision: the chart's uid.",
    'former-owner.hawser.dev/<uid>': 'A label for each chart that the release was adopted from.',
    'hawser.dev/digest': 'A label: a digest of the files and the values.',
    'hawser.dev/commit': 'A label: the commit of a `git` source.',
    'hawser.dev/chart-version': "A label: the chart's version, with `_` for `+`.",
    'hawser.dev/chart-digest': "A label: `sha256.` and the source's digest in base64url.",
    'hawser.dev/referenced-paths': 'A label: a digest of the paths that `values_from` set.',
    'hawser.dev/revision': "A label: the revision's own number, unless a person made it.",
    'hawser.saved.v1.<release>':
      'A Secret beside the revisions, while Helm runs: the values to put back, as gzipped JSON.',
    'facts.release': 'Where the chart last ran Helm.',
    'facts.failed': 'The Jobs that were seen to fail.',
    'facts.failedIn': 'The last revision in which one did.',
    'facts.adopting': 'An adoption that is still to be announced.',
    'facts.fallback': 'The revision to roll back to.',
    'facts.rollback': 'The last rollback, and the spec that caused it.',
    'state.hawser.dev/source-seen':
      'An annotation that a later chart changes, to make this one check its source.',
    'state.hawser.dev/attempt':
      "An annotation on the release's Lease. It is JSON with `version` 1, and tells of the run under way or its last failure. A run that succeeds deletes the Lease.",
  },
};
