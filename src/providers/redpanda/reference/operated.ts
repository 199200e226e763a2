import type { KindReference } from '../../../sdk/reference.ts';

const FIXUPS =
  'A property that `bootstrap.yaml.fixups` completes from a Secret or a ConfigMap is unverifiable, and is never written. So is `superusers` under SASL, since users are added to it from a Secret.';
const credentials = (usual: string): string =>
  `| Credentials | The Secret that the annotation \`redpanda.hawser.dev/credentials-secret\` names. Otherwise, under SASL, ${usual}, but only after a 401 or 403, or when the baseline turns \`admin_api_require_auth\` on |`;

export const REDPANDA: KindReference = {
  notes: {
    Reporting: [
      "Hawser writes nothing to the brokers, the ConfigMap or the object's spec and status, whatever `--default-drift-policy` says. The annotation `state.hawser.dev/drift` is absent while there are no findings. Writing it wakes the operator, which tends to hasten a repair.",
      'A property is `Undeclared` if it differs from its default and is not in the ConfigMap, `config.cluster` or `config.tunable`.',
      'A property of `config.cluster` or `config.tunable` is `NotRendered` if its value is neither the ConfigMap\'s nor the cluster\'s. The chart drops zero, `""`, `[]` and null under both keys, and `false` under `tunable`; `hawser validate` warns of those. It also overrides a `config.cluster` value for `storage_min_free_bytes`, or for a name among its own `tunable` defaults.',
    ],
    Baseline: [
      'The baseline is the template `.bootstrap.json.in` in the ConfigMap `<fullname>`, a name that is cut to 63 characters. Charts before 5.9.23, and 5.10.1 and 5.10.2, have another format, which Hawser does not read.',
      FIXUPS,
      'A check is skipped, before any broker is asked, for the first of `Unmanaged`, `AwaitingOperator` and `NoBaseline` that applies.',
    ],
    'Reaching the brokers': [
      "Fields are under `spec.clusterSpec`, and Secrets are in the object's namespace.",
      [
        '| What | From |',
        '|---|---|',
        "| Addresses, and whether to use TLS | `rpk.admin_api` in the ConfigMap's `redpanda.yaml`, which the Pods use too |",
        "| CA | `ca.crt`, or else `tls.crt`, of the Secret `tls.certs.<cert>.secretRef` or `<fullname>-<cert>-cert`, beside the system's roots. A listener's `trustStore` is not read, so give Hawser `--ca-file` for it |",
        '| Client certificate, if `rpk` has one | The Secret `tls.certs.<cert>.clientSecretRef` or `<fullname>-<cert>-client-cert` |',
        credentials('those of `auth.sasl.bootstrapUser`'),
      ].join('\n'),
      "A tenant can edit that ConfigMap, so each of its hosts [must be allowed](/redpanda/properties.md#allow-a-host). Over TLS, `<pod>.<service>.<own namespace>.svc` is allowed under any domain, since the broker's certificate must prove that name. Without TLS, a domain other than `cluster.local` needs `--cluster-domain`.",
    ],
  },
  reasons: ['Unmanaged', 'AwaitingOperator', 'NoBaseline', 'InvalidBaseline', 'HostNotAllowed'],
};

export const CLUSTER: KindReference = {
  notes: {
    Baseline: [
      "Hawser checks a Cluster under the operator's CRD of 2022 or today's. Only the properties in its baseline can drift.",
      'The baseline is in the ConfigMap `<name>-base`. Operators up to v2.3.8, and v2.4.1, keep it in the annotation `redpanda.vectorized.io/last-applied-configuration`. Later ones keep it in the template `.bootstrap.json.in`, beside `bootstrap.yaml.fixups`.',
      FIXUPS,
      'The operator reads the text `[a b c]` as a list of three items, so Hawser shows and writes three. A cluster that holds it as one item has not drifted either.',
      'A check is skipped, with one event, for the first of `VersionTooOld`, `Unmanaged`, `AwaitingOperator`, `Settling`, `PodsNotReady` and `NoBaseline` that applies.',
    ],
    'Reaching the brokers': [
      [
        '| What | From |',
        '|---|---|',
        '| Address | `<pod>.<name>.<namespace>.svc.<--cluster-domain>`, on the port of the first `adminApi` listener that is not external |',
        "| CA, if that listener has TLS | `ca.crt` of the Secret `<name>-admin-api-node` or the listener's `nodeSecretRef`, beside the system's roots |",
        '| Client certificate | The Secret `<name>-admin-api-client`, if any admin listener requires one |',
        credentials('the Secret `<name>-rpk-sasl` if it exists'),
      ].join('\n'),
      "A tenant can point that name elsewhere, so Hawser connects only to the addresses of the Cluster's Pods, and never through a proxy. That does not apply to a host that `--connect-to` reroutes or `--redpanda-hosts` lists.",
    ],
  },
  reasons: [
    'DriftSignalled',
    'VersionTooOld',
    'Unmanaged',
    'AwaitingOperator',
    'Settling',
    'PodsNotReady',
    'NoBaseline',
    'NoAdminListener',
    'NoBrokers',
  ],
};
