import type { Explained, Explanation } from '../../../sdk/reference.ts';
import type { reasons as declared } from '../reasons.ts';

const ALLOW = '[Allow the host](/redpanda/properties.md#allow-a-host).';

export const reasons: Explained<typeof declared> = {
  AwaitingOperator: [
    "The operator has not applied the configuration yet: a Cluster's `ClusterConfigured`, or a Redpanda's `ConfigurationApplied` for its current generation, is not True.",
    'Wait. Operators before v25.1.1 never set `ConfigurationApplied`, so upgrade those.',
  ],
  BrokersBehind: [
    'No broker that answers has the newest configuration.',
    'List every broker in `adminUrls`.',
  ],
  DriftSignalled: [
    'Hawser has set `ClusterConfigured` to False, and left the rest of the status alone.',
    'Make sure that the operator is running.',
  ],
  HostNotAllowed: ['The object may not use a host.', ALLOW],
  InvalidBaseline: [
    "The ConfigMap's annotation, template, fixups or broker addresses are malformed.",
    'Have the operator or Helm write the ConfigMap again.',
  ],
  NoAdminListener: ['The Cluster has no internal `adminApi` listener.', 'Give it one.'],
  NoBaseline: [
    'The ConfigMap is missing, or has no baseline in a form that Hawser reads.',
    "Check the ConfigMap's name, and the version of the chart or the operator.",
  ],
  NoBrokers: ['The Cluster has no replicas.', 'Scale it up.'],
  PodsNotReady: ["One of the Cluster's Pods is not ready.", 'Wait.'],
  Rejected: [
    'Redpanda refused the write, so none of it was applied. Hawser tries again at each interval.',
    'Correct the values that the message names. A RedpandaConfig has them in `status.rejected` too.',
  ],
  SetByOperator: [
    "The operator keeps a property at another value, or completes it from a Secret, and would undo a write within minutes. Hawser writes the object's other properties. It sees this only for a Service of the object's namespace.",
    'Set the property in the Redpanda or the Cluster, and take it out of the RedpandaConfig.',
  ],
  Settling: [
    "`ClusterConfigured` changed less than `--redpanda-settle` ago. Today's operator stamps the time on it every minute; after a stamp the wait is at most 20 seconds, and has no event.",
    'Wait.',
  ],
  TryLater: [
    'Redpanda has no leader, timed out, throttled the request or redirected it elsewhere.',
    "If it lasts, check the cluster's health.",
  ],
  Unauthorized: [
    "The credentials are wrong, missing or not a superuser's, or `http_authentication` lacks `BASIC`.",
    "Name a Secret with a superuser's login. Without `BASIC`, name none: Hawser can then use only an Admin API that requires no login.",
  ],
  UnexpectedReply: [
    'No broker answered as an Admin API does.',
    'Check the address, the port and the certificates.',
  ],
  Unmanaged: [
    'The annotation `cluster.redpanda.com/managed`, or on a Cluster also `redpanda.vectorized.io/managed`, is exactly `false`.',
    'Remove it to have the cluster checked.',
  ],
  ValueTooLong: [
    "A value in the operator's template, or a list that is written as text, is longer than 64 KiB.",
    'In a RedpandaConfig, write it as a list.',
  ],
  VersionTooOld: [
    "The Cluster's `spec.version` is before 22.1. A nightly, a digest and a tag such as `latest` count as new.",
    'Upgrade Redpanda.',
  ],
  WouldLockOut: [
    'The write would lock Hawser out of the Admin API, so nothing was written.',
    "Keep Hawser's user in `superusers` while `admin_api_require_auth` is on, and `BASIC` in `http_authentication` while Hawser logs in.",
  ],
};

export const events: Record<string, Explanation> = {
  ConfigurationWritten: [
    'A write shows in the read that followed. The message has `+name` for what was set, and `-name` for what was reset.',
  ],
  ConfigurationSent: [
    'A write was accepted, and does not show yet. A secret is sent again unless the cluster has reached the version that it gave the write.',
    'If the object stays `Confirming`, write the value as Redpanda prints it.',
  ],
  LeftInPlace: [
    'A property left the manifest and was not reset, since that could delete messages.',
    'If you want the default, write its value in the manifest.',
  ],
};

export const findings: Record<string, Explanation> = {
  ConfiguredTwice: [
    "A RedpandaConfig writes properties to a Service of its namespace that Redpanda's chart or operator configures too.",
    "Move the properties to the chart's values, and [use `chartConfigMapRef`](/redpanda/operator.md#the-helm-chart-alone).",
  ],
  HostMustRequireLogin: [
    'A RedpandaConfig may use its host only while that requires a login.',
    'Keep the login, or add the flag that the finding prints.',
  ],
  HostNotAllowed: ['A RedpandaConfig may not use its host.', ALLOW],
  NotWatched: ['A Redpanda cannot be checked.', 'See the reason that the finding gives.'],
};
