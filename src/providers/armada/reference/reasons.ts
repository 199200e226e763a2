import type { Explained, Explanation } from '../../../sdk/reference.ts';
import type { reasons as declared } from '../reasons.ts';

const FIX = 'Fix what the message names.';
const WAIT = 'Wait.';
const ADOPT = '[Adopt it](/armada/releases.md#adopt-a-release)';

export const reasons: Explained<typeof declared> = {
  AmbiguousName: ['A name matches objects in several namespaces.', 'Rename one of them.'],
  ConfigMapNotFound: ['A ConfigMap of `values_from` is missing.', 'Create it.'],
  Deployed: ['The release, or every member, is ready.'],
  FetchingSource: ['Hawser is fetching the source.', WAIT],
  HandedOver: ['Another chart has adopted the release. This one counts as deployed, and runs Helm no more.'],
  HelmError: ['Helm failed. The status shows the reason of the step instead, such as `InstallError`.'],
  HookFailed: [
    'The release is uninstalled, but a `post-delete` hook failed. Helm never runs it again, so the object goes, with a Warning event.',
    "Do the hook's work by hand.",
  ],
  InstallError: ['An install, or a step before it, failed.', FIX],
  Installing: ['Helm is installing the release.', WAIT],
  InvalidValues: [
    'A key of `values_from` is missing, or is not YAML.',
    'Fix the key that the message names.',
  ],
  Library: ['The chart is a parked library, which counts as ready.'],
  MemberBroken: ['A member has failed, and the rollout has halted.', 'Fix that member.'],
  MemberMissing: ['No object has a name that is listed.', 'Create it, or correct the name.'],
  MemberSkipped: [
    'A chart with `protected.continue_processing` has failed, and the rollout went on.',
    'Fix that chart.',
  ],
  Parked: [
    'The object is not enabled.',
    'List it in a group or a manifest, or set `target_state: deployed`.',
  ],
  Queued: [
    "All Helm runs are taken, or another chart's run holds the release or is uninstalling it.",
    'If it lasts, raise `--armada-max-runs`.',
  ],
  ReleaseBusy: [
    "Someone's Helm command is working on the release.",
    'If that command has died, roll back or uninstall by hand.',
  ],
  ReleaseMoved: [
    '`spec.release` or the target namespace no longer matches the installed release.',
    'Change it back, or uninstall the old release.',
  ],
  ReleaseNotOwned: ["The release is a person's or another chart's.", `${ADOPT}, or choose another name.`],
  RepairFailed: [
    'Hawser could not correct the objects that the message names.',
    'Undo the change by hand, or delete the object so that it is created again.',
  ],
  Repairing: [
    'Hawser is correcting drift, which leaves the status as it is, or putting back what an interrupted upgrade overwrote.',
  ],
  RollbackFailed: [
    "Helm could not roll back, or the earlier revision's record is gone.",
    'Fix what the message names, or change the spec.',
  ],
  RolledBack: [
    'The upgrade failed, and the previous revision is back.',
    'Fix what the message names, or set a new `hawser.dev/reconcile-requested-at`.',
  ],
  RollingBack: ['Helm is rolling the release back.', WAIT],
  Settling: [
    'Hawser is waiting `--armada-settle` for objects that were applied or deleted together with this one.',
    WAIT,
  ],
  SourceChanged: [
    'The source or the values changed, and earlier charts may have to go first.',
    'Look at the object that the message names.',
  ],
  SourceRefused: [
    'The source is unsafe, malformed or [past a limit](/reference/armada/armadachart.md#limits).',
    'Fix the source.',
  ],
  SourceUnauthorized: [
    'The source answers 401 or 403, or refuses the ssh key. Some registries say that of a chart that they lack.',
    'Fix `source.secret_ref` or its Secret.',
  ],
  SourceUnavailable: [
    'The source or a dependency cannot be reached, or answers with an error.',
    'Hawser tries again. If it lasts, check the address.',
  ],
  TestFailed: ["The chart's tests failed.", FIX],
  Testing: ["The chart's tests are running.", WAIT],
  TimedOut: [
    'A workload was not ready in time. Hawser keeps watching, and recovers if the workload does.',
    'Fix it, or raise `wait.timeout`.',
  ],
  UninstallError: [
    'A hook failed, or an object will not go.',
    'Fix it, run `helm uninstall --no-hooks`, or set the deletion policy to `retain`.',
  ],
  Uninstalled: ['The deletion is complete.'],
  Uninstalling: ['Helm is uninstalling the release, or its objects are still to go.', WAIT],
  UnreadableRelease: [
    "Helm's record is damaged, or is larger than 32 MiB unpacked.",
    'Restore or delete the Secret that the message names.',
  ],
  UpdateError: ['An upgrade, or a step before it, failed.', FIX],
  Upgrading: ['Helm is upgrading the release.', WAIT],
  VersionNotFound: ['The source has no such chart, version, tag or branch.', 'Publish it, or fix the spec.'],
  WaitingForMember: ['A member is not ready.', 'Look at the member that the message names.'],
  WaitingForTurn: ['Another object goes first.', 'Look at the object that the message names.'],
  WaitingForWorkloads: ['A workload is not ready.', 'Look at the workload that the message names.'],
  WorkloadFailed: [
    'A Job, Pod or Workflow failed, a Deployment passed its deadline, a claim lost its volume, or a custom resource is stalled.',
    'Read its logs and events.',
  ],
};

export const events: Record<string, Explanation> = {
  SpecWarning: [
    '`status.warnings` has a new entry, such as a field that is not acted on.',
    'Correct or remove what it names.',
  ],
};

export const findings: Record<string, Explanation> = {
  InvalidChart: ['A [`v1` ArmadaChart](/armada/v1.md) would stall.', "Fix it in the site's documents."],
  MissingServiceAccount: [
    'A namespace has charts and no deployer.',
    '[Create one](/armada/README.md#give-helm-its-rights).',
  ],
  NotActedOn: ['A `v1` ArmadaChart has a field that Hawser does not act on.', 'Remove it, or do without it.'],
  NotAdopted: ['The old operator deployed a chart, and left no Helm record.', `${ADOPT}.`],
};
