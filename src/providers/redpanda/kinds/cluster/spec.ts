import Type, { type Static } from 'typebox';
import type { Condition } from '../../../../sdk/kube/conditions.ts';
import type { KubeObject } from '../../../../sdk/kube/objects.ts';
import { optionalFlag, optionalInteger, optionalList, optionalText } from '../../../../sdk/schema.ts';

const Listener = Type.Object({
  port: optionalInteger('The port to ask on; 9644 when 0 or absent.'),
  external: Type.Optional(
    Type.Object(
      { enabled: optionalFlag('An external listener is never used.') },
      { description: 'How the listener is exposed.' },
    ),
  ),
  tls: Type.Optional(
    Type.Object(
      {
        enabled: optionalFlag('Whether the listener speaks HTTPS.'),
        requireClientAuth: optionalFlag('Hawser presents the key pair in Secret `<name>-admin-api-client`.'),
        nodeSecretRef: Type.Optional(
          Type.Object(
            { name: optionalText("Looked up in the Cluster's own namespace.") },
            { description: 'The Secret whose `ca.crt` is trusted, instead of `<name>-admin-api-node`.' },
          ),
        ),
      },
      { description: "The listener's TLS settings." },
    ),
  ),
});

export const ClusterSpec = Type.Object(
  {
    version: optionalText('Releases before 22.1 are not checked. Any other tag is.'),
    replicas: optionalInteger("Gives the brokers' names when no Pod is found."),
    dnsTrailingDotDisabled: optionalFlag("Leaves the final dot off the brokers' names."),
    enableSasl: optionalFlag('If the Admin API requires a login, Hawser uses Secret `<name>-rpk-sasl`.'),
    kafkaEnableAuthorization: optionalFlag('The same as `enableSasl`.'),
    configuration: Type.Optional(
      Type.Object(
        { adminApi: optionalList('The first internal listener is used.', Listener) },
        { description: "The brokers' listeners." },
      ),
    ),
  },
  {
    description:
      'A Redpanda cluster that the Redpanda operator runs. The operator owns this CRD; these are the fields that Hawser reads.',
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
