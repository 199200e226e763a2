import Type, { type Static } from 'typebox';
import type { Condition } from '../../../engine/conditions.ts';
import type { KubeObject, Resource } from '../../../engine/objects.ts';

const { Array: List, Boolean: Flag, Integer, Object: Fields, Optional, String: Text } = Type;

export const CLUSTERS: Resource = {
  apiVersion: 'redpanda.vectorized.io/v1alpha1',
  kind: 'Cluster',
  plural: 'clusters',
  optional: true,
};

const flag = (description: string) => Optional(Flag({ description }));

const Listener = Fields({
  port: Optional(Integer({ description: 'The port to ask on; 9644 when 0 or absent.' })),
  external: Optional(
    Fields(
      { enabled: flag('An external listener is never used.') },
      { description: 'How the listener is exposed.' },
    ),
  ),
  tls: Optional(
    Fields(
      {
        enabled: flag('Whether the listener speaks HTTPS.'),
        requireClientAuth: flag('Hawser presents the key pair in Secret `<name>-admin-api-client`.'),
        nodeSecretRef: Optional(
          Fields(
            { name: Optional(Text({ description: "Looked up in the Cluster's own namespace." })) },
            { description: 'The Secret whose `ca.crt` is trusted, instead of `<name>-admin-api-node`.' },
          ),
        ),
      },
      { description: "The listener's TLS settings." },
    ),
  ),
});

export const ClusterSpec = Fields(
  {
    version: Optional(Text({ description: 'Releases before 22.1 are not checked. Any other tag is.' })),
    replicas: Optional(Integer({ description: "Gives the brokers' names when no Pod is found." })),
    dnsTrailingDotDisabled: flag("Leaves the final dot off the brokers' names."),
    enableSasl: flag('Hawser signs in with Secret `<name>-rpk-sasl`, if it exists.'),
    kafkaEnableAuthorization: flag('The same as `enableSasl`.'),
    configuration: Optional(
      Fields(
        { adminApi: Optional(List(Listener, { description: 'The first internal listener is used.' })) },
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
