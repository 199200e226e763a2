import type { KindReference, ProviderReference } from '../../../sdk/reference.ts';
import { CHART } from './chart.ts';
import { events, findings, reasons } from './reasons.ts';
import { V1 } from './v1.ts';

const LIST: KindReference = {
  notes: {
    Members: [
      '[Order a rollout](/armada/rollouts.md) says how members are parked and enabled. A member counts as ready only by a status about its present spec, and Hawser checks the earlier members against the API server before it enables the next.',
      'While a member is missing, nothing is enabled or adopted. A member that is taken out of the list stays, without this owner.',
      'If two groups or manifests name one member, the first to reach it enables it. Both own it, the first as its controller.',
    ],
    Deleting: [
      'Deleting the object deletes the members that it adopted and that no other names, last first. In a manifest or a sequenced group, each is gone before the next is deleted. Forcing off the finalizer, or deleting the CRD, uninstalls nothing.',
      'Members without a deletion policy of their own take that of this object. So while it has `retain`, deleting one of its charts leaves the release, also in a prune that deletes them together.',
    ],
  },
  reasons: ['WaitingForMember', 'MemberBroken', 'MemberSkipped', 'MemberMissing', 'AmbiguousName'],
  stored: {
    'facts.tidied': 'The generation for which removed members were released.',
    'state.hawser.dev/inherited':
      "An annotation on each member. It is JSON with `test`, `prefix` and `deletionPolicy`, by this object's `namespace/name`.",
  },
};

export const reference: ProviderReference = {
  title: 'Armada',
  kinds: { ArmadaChart: CHART, ArmadaChartGroup: LIST, ArmadaManifest: LIST },
  notes: {
    States: [
      "`status.actual_state` follows from the reason of `Ready`. The old operator's condition for each state carries the same message, under the operator's reasons.",
      [
        '| State | Condition | Reasons of `Ready` |',
        '|---|---|---|',
        '| `uninitialized` | None | `Library`, and `Parked` unless the object was deployed |',
        '| `running` | `Running` | `Installing`, `Upgrading`, `RollingBack`, `Testing`, `Uninstalling`, `WaitingForWorkloads`, `WaitingForMember` |',
        '| `pending` | `Pending` | Any other wait |',
        '| `deployed` | `Deployed` | `Deployed`, `HandedOver` |',
        '| `failed` | `Failed` | `InstallError`, `UpdateError`, `TestFailed`, `TimedOut`, `RolledBack`, `RollbackFailed`, `UninstallError` |',
        '| `error` | `Error` | `WorkloadFailed`, `MemberBroken`, `MemberSkipped` |',
        '| `error` | `Irreconcilable` | Any other failure. For `KubernetesError`, the deployer usually lacks a right |',
        '| `uninstalled` | `Deployed` is False | `Uninstalled`, `HookFailed` |',
      ].join('\n'),
      'Entering a condition other than `Pending` is also an event.',
    ],
    'Helm runs': [
      "A replica runs at most `--armada-max-runs` Helm processes, and a hook or a test holds one for as long as it takes. Each release has a Lease in Hawser's namespace while Helm runs, so the replicas' clocks must be within a few seconds of each other.",
      'If Hawser stops or is killed, Helm ends with it. The Lease is free within 30 seconds, and any replica then marks the pending revision failed and runs Helm again.',
      'A new release uses server-side apply. An existing one keeps its method, so one from Helm 3 stays client-side, as does one that was upgraded with `upgrade.options.force`.',
    ],
    Commands: [
      "`hawser plan` lists a deleted chart's objects, and by name the volume claims that go with them. For a group or a manifest, it lists the members in the order in which they go. Without a cluster, a deletion is `unknown`.",
      '`hawser validate` refuses a source, release name, selector or `target_path` that cannot be used. It warns of a member that the files do not declare, a malformed version, and a field that is not acted on. A dependency is often declared elsewhere, so it gets a warning only if its name is nearly a declared one. Give it `--armada-v1`, `--armada-cross-namespace` and `--armada-target-namespaces` if the service has them.',
      '`hawser audit` lists releases whose ArmadaChart is gone, and other releases in the namespaces where charts install, as `ArmadaChart` and the name of the release. With `-f` it covers only those namespaces. It needs the right to list Secrets in all namespaces.',
      '`hawser graph` draws an arrow from each manifest, group and chart to what starts next. Dependencies, and the Secrets and ConfigMaps that a chart reads, are dotted.',
    ],
    'The v1 ArmadaChart': V1,
    'Settings that widen what tenants can do': [
      [
        '| Setting | Effect |',
        '|---|---|',
        '| `--armada-chart-root` | Every tenant can install what is in the folder |',
        '| `--armada-ssh-key` | Every tenant can read what the key can |',
        "| `--armada-cross-namespace` | Members and dependencies are found in any namespace, if the name is unique. Any tenant can then enable another's charts and read their sources. A member in another namespace is not owned, so it is not deleted with its group or manifest |",
        "| `--armada-target-namespaces` | A chart installs into `spec.namespace`, which must exist, as the deployer of the object's own namespace |",
        '| An empty `--armada-service-account` | Helm acts as Hawser itself, which you must then give the rights |',
      ].join('\n'),
    ],
  },
  reasons,
  events,
  findings,
};
