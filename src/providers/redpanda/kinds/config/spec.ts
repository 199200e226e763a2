import Type, { type Static } from 'typebox';
import { BASE_URL } from '../../../../data/urls.ts';
import {
  freeForm,
  optionalList,
  optionalObject,
  optionalText,
  text,
  type Rule,
} from '../../../../sdk/schema.ts';

const secretName = Type.String({
  description: 'The name of a Secret in the same namespace.',
  minLength: 1,
  maxLength: 253,
});

const secretRef = (description: string) => optionalObject(description, { name: secretName });

export const ConfigSpec = Type.Object(
  {
    adminUrls: Type.Array(Type.String({ pattern: BASE_URL.source, maxLength: 512 }), {
      description:
        'The Admin API of each broker, such as `http://redpanda-0.redpanda.streaming:9644`. They are tried in order. List brokers rather than a load balancer, which hides whether the one that answers is behind.',
      minItems: 1,
      maxItems: 100,
    }),
    properties: Type.Optional(
      freeForm({
        description:
          'Cluster properties by name. Quote an integer of 2^63 or more. A name taken out of here is reset to its default, unless it is about retention, cleanup or protected topics; a property never listed is left alone.',
      }),
    ),
    secretProperties: Type.Optional(
      Type.Record(
        Type.String(),
        Type.Object({
          name: secretName,
          key: Type.String({
            description: 'The key that holds the value, which is used as it is.',
            minLength: 1,
          }),
        }),
        {
          description:
            'Cluster properties whose values are in Secrets, by name. They are never shown, and are sent again when their Secret changes.',
        },
      ),
    ),
    chartConfigMapRef: optionalObject(
      'For a Redpanda that its Helm chart configures, in place of `properties` and `secretProperties`. The object then only reports, and its drift policy is `report`.',
      {
        name: Type.String({
          description: "The chart's ConfigMap, in the same namespace.",
          minLength: 1,
          maxLength: 253,
        }),
      },
    ),
    credentialsSecretRef: optionalObject('A Secret with the `username` and `password` of a superuser.', {
      name: secretName,
      username: Type.Optional(
        Type.String({
          description: "Stands in for the Secret's `username`, which the chart's Secret lacks.",
          minLength: 1,
        }),
      ),
    }),
    tls: optionalObject('How to connect to `https` URLs. Certificates are always verified.', {
      caSecretRef: secretRef("A Secret whose `ca.crt` is trusted beside the system's roots."),
      clientCertSecretRef: secretRef('A Secret whose `tls.crt` and `tls.key` are presented to the brokers.'),
      serverName: Type.Optional(
        Type.String({ description: "The name to verify, if not each URL's host.", minLength: 1 }),
      ),
    }),
  },
  { description: 'The cluster configuration of a Redpanda that no operator runs.' },
);

export type ConfigSpec = Static<typeof ConfigSpec>;

export const CONFIG_RULES: Rule<ConfigSpec>[] = [
  {
    cel: "!has(self.tls) || self.adminUrls.all(url, url.startsWith('https://'))",
    message: 'tls is set, so every URL must be https',
    field: 'adminUrls',
    holds: ({ tls, adminUrls }) => !tls || adminUrls.every((url) => url.startsWith('https://')),
  },
  {
    cel: '!has(self.chartConfigMapRef) || !(has(self.properties) || has(self.secretProperties))',
    message: 'chartConfigMapRef excludes properties and secretProperties',
    field: 'chartConfigMapRef',
    holds: (spec) => !spec.chartConfigMapRef || !(spec.properties ?? spec.secretProperties),
  },
];

export const ConfigStatus = Type.Object({
  accessedCluster: optionalText(
    'A digest of the cluster that it last read. With it, objects of other namespaces respect its properties.',
  ),
  rejected: optionalList(
    'Why Redpanda refused the last change: at most 20 reasons.',
    Type.Object({
      property: text('It may be one that the change depends on, and does not name.'),
      reason: text("In Redpanda's words."),
    }),
  ),
  nodesAwaitingRestart: optionalList(
    'The ids of the nodes on which a change awaits a restart.',
    Type.Integer(),
  ),
  unknownProperties: optionalList(
    'Names that this Redpanda does not have, or has deprecated.',
    Type.String(),
  ),
  unverifiableProperties: optionalList(
    "Secrets that are set, since Redpanda does not say to what, and what the chart's ConfigMap does not give whole.",
    Type.String(),
  ),
  undeclaredProperties: optionalList(
    "With `chartConfigMapRef`, the properties that differ from their defaults and are not in the chart's ConfigMap.",
    Type.String(),
  ),
});

export type ConfigStatus = Static<typeof ConfigStatus>;
