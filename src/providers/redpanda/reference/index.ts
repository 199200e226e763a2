import type { ProviderReference } from '../../../sdk/reference.ts';
import { CONFIG } from './config.ts';
import { CLUSTER, REDPANDA } from './operated.ts';
import { events, findings, reasons } from './reasons.ts';

export const reference: ProviderReference = {
  title: 'Redpanda',
  kinds: { RedpandaConfig: CONFIG, Redpanda: REDPANDA, Cluster: CLUSTER },
  notes: {
    'Equal values': [
      "Redpanda respells what it is given. So Hawser compares values by their type in the cluster's own schema, and aliases by their primary name.",
      [
        '| Type | These are equal |',
        '|---|---|',
        '| Integer | `1003`, `"1003"` and `1.003e3`, exactly to 64 bits. A duration of `-1`, and the `18446744073709551615` that Redpanda prints for it |',
        '| Number | Any two within 0.000001 |',
        '| Boolean | `true`, `"True"`, `"yes"`, `"on"` and `"y"` |',
        '| String | `7` and `"7"`, but not `"007"`. Cleanup policies in any order. `uncompressed` and `none`. Racks with or without spaces |',
        '| List | `[a, b]` and `"[b, a]"`. Order counts only in principal mapping rules, `iceberg_default_catalog_namespace` and lists of objects other than quotas |',
        '| Null | `null` and `"null"`, where the property takes it, but never `""`, `0` or `[]`. For `log_retention_ms`, also `-1` |',
        '| Secret | Any two that are set, since Redpanda shows no more. An unset one is drift |',
      ].join('\n'),
    ],
    'Reads and writes': [
      'Hawser reads from the leader, or else from a broker that has applied the newest version. A read gets 2 seconds before the next broker is tried, and a reply may have 1 MiB and 20,000 values. A write follows at most three redirects, and only to brokers of the same cluster.',
      'At `--log-level debug`, each check logs the object, the reason that it ended with, and how many properties have drifted.',
    ],
    Commands: [
      '`hawser validate` refuses a bad admin URL, an integer that Kubernetes would round, and a wrong type in a field that Hawser reads. It cannot know which properties a cluster has.',
      "`hawser audit` lists the properties that differ from their defaults, and are in no RedpandaConfig and no Cluster's baseline, as `RedpandaConfig` and the name of the property. For a Redpanda or a chart install it lists what `Undeclared` does, and `-o yaml` prints no manifest.",
      "`hawser plan` skips the deletion of an operator's object, since it cannot tell what the operator would do.",
    ],
    Conditions: [
      'Beside `Ready` and `Drifted`, these are present while they are true. None of them is drift or makes `Ready` false, and all but `Unverifiable` are also Warning events.',
      [
        '| Condition | Reason | Its message lists |',
        '|---|---|---|',
        '| `RestartRequired` | `ChangeAwaitsRestart` | The nodes on which a change awaits a restart |',
        '| `UnknownProperties` | `SetAside` | The names that Redpanda does not know or has deprecated, and the removed properties whose reset waits for them |',
        '| `Unverifiable` | `NotComparable` | The properties that cannot be compared, such as secrets |',
        '| `Undeclared` | `SetOutsideManifest` | For a Redpanda or a chart install, the properties that differ from their defaults and are in no manifest. A plan shows it as a remark |',
        '| `NotRendered` | `DroppedByChart` | For a Redpanda, the properties whose values the chart dropped. A plan shows it as a remark |',
        '| `ConfiguredTwice` | `AnotherWriter` | For a RedpandaConfig that writes to a Service of its namespace, the ConfigMap from which the chart or an operator configures that cluster too. A plan shows it as a remark |',
      ].join('\n'),
      'A value that was left behind may have come from a Secret, so these messages hold only names. A long list ends with a count of the rest.',
    ],
  },
  annotations: {
    'redpanda.hawser.dev/credentials-secret': [
      'Redpanda, Cluster',
      "Names a Secret in the object's namespace with the `username` and `password` of a superuser.",
    ],
  },
  reasons,
  events,
  findings,
};
