import Type, { type Static } from 'typebox';
import type { Condition } from '../../../../sdk/kube/conditions.ts';
import type { KubeObject } from '../../../../sdk/kube/objects.ts';
import {
  objectOf,
  optionalFlag,
  optionalInteger,
  optionalList,
  optionalObject,
  optionalText,
} from '../../../../sdk/schema.ts';

const Listener = Type.Object({
  port: optionalInteger('The port to ask on; 9644 when 0 or absent.'),
  external: optionalObject('How the listener is exposed.', {
    enabled: optionalFlag('An external listener is never used.'),
  }),
  tls: optionalObject("The listener's TLS settings.", {
    enabled: optionalFlag('Whether the listener speaks HTTPS.'),
    requireClientAuth: optionalFlag('Hawser presents the key pair in Secret `<name>-admin-api-client`.'),
    nodeSecretRef: optionalObject(
      'The Secret whose `ca.crt` is trusted, instead of `<name>-admin-api-node`.',
      { name: optionalText("Looked up in the Cluster's own namespace.") },
    ),
  }),
});

export const ClusterSpec = objectOf(
  'A Redpanda cluster that the Redpanda operator runs. The operator owns this CRD; these are the fields that Hawser reads.',
  {
    version: optionalText('Releases before 22.1 are not checked. Any other tag is.'),
    replicas: optionalInteger("Gives the brokers' names when no Pod is found."),
    dnsTrailingDotDisabled: optionalFlag("Leaves the final dot off the brokers' names."),
    enableSasl: optionalFlag('If the Admin API requires a login, Hawser uses Secret `<name>-rpk-sasl`.'),
    kafkaEnableAuthorization: optionalFlag('The same as `enableSasl`.'),
    configuration: optionalObject("The brokers' listeners.", {
      adminApi: optionalList('The first internal listener is used.', Listener),
    }),
  },
);

export type Listener = Static<typeof Listener>;

export interface ClusterStatus {
  currentReplicas?: number;
  conditions?: Condition[];
}

export type Cluster = KubeObject<Static<typeof ClusterSpec>, ClusterStatus>;

/** The operator cuts the Cluster's name, not the suffix, to keep a name within its limit. */
export function nameFor({ metadata }: Cluster, suffix: string, limit = 253): string {
  return metadata.name.slice(0, limit - suffix.length) + suffix;
}
