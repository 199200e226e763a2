/** It has no page of its own, since it is served only under `--armada-v1` and its schema is the operator's. */
export const V1 = [
  'This kind is served [under `--armada-v1`](/armada/v1.md). Without the chart, give that flag to both `hawser serve` and `hawser manifests`. The release is named `metadata.name`, in `metadata.namespace`.',
  [
    '| Under `data` | Meaning |',
    '|---|---|',
    '| `source.location` | The URL of a packaged chart. As with the operator, `source.type`, `source.subpath`, `chart_name` and `release` are not read |',
    '| `values`, `test.enabled` | As for `v1alpha1` |',
    '| `wait.timeout` | Seconds for Helm and the wait together, 900 when absent. It limits the tests too |',
    '| `wait.resources` | By default all Jobs and Pods that match `wait.labels`, and none for `[]`. An entry that matches nothing passes, and `wait.labels` win over its own |',
    '| `wait.resources[].type` | `job`, `pod`, `deployment`, `daemonset`, `statefulset`, `armadachart`, `installation` or `tigerastatus` |',
    '| `wait.resources[].min_ready` | 0 when absent |',
    '| `wait.resources[].namespace` | Where to look, by default `data.namespace` |',
    '| `wait.resources[].delay` | Seconds that must pass. Delays add up, and count from the start of the revision |',
    "| `wait.native.enabled` | True makes Helm wait, and false skips the wait for the release's own objects. When absent, Hawser waits for those unless `wait.resources` is given |",
    "| `upgrade.pre.delete` | Deletes a `job` (the default), `cronjob`, `pod` or `deployment` by its labels, in the release's namespace. An entry without labels stalls the chart |",
    '| `upgrade.pre.update_crd` | As [`crd_policy: update`](armadachart.md#crds) |',
    '| `upgrade.pre.cleanup`, `wait.resources[].condition` | Not acted on, as the message of `Ready` says |',
  ].join('\n'),
  "The status has the conditions, `observedGeneration`, `helmStatus`, `waitCompleted`, `tested`, `lastAttemptedChartSource`, and Hawser's digest in `lastAttemptedValuesChecksum`. The CRD has no room for more. So warnings are in the message of `Ready`, drift is in that of `Drifted` and in events, and `hawser_drift_total` counts only corrected drift.",
  "Hawser keeps the deletion policy in the label `hawser.dev/deletion-policy` of the release's latest revision, and each Job that it saw fail in the label `failed.hawser.dev/<name>`, with that revision's number in `hawser.dev/failed-in`.",
];
