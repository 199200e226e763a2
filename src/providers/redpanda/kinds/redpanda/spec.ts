import Type, { type Static } from 'typebox';
import type { Condition } from '../../../../sdk/kube/conditions.ts';
import type { KubeObject } from '../../../../sdk/kube/objects.ts';
import { freeForm, optionalFlag, optionalObject, optionalText } from '../../../../sdk/schema.ts';

const secretRef = (description: string) => optionalObject(description, { name: optionalText('Its name.') });
const properties = (description: string) => Type.Optional(freeForm({ description }));

const Certificate = Type.Object({
  secretRef: secretRef(
    'The Secret whose `ca.crt`, or else `tls.crt`, is trusted, instead of `<fullname>-<cert>-cert`.',
  ),
  clientSecretRef: secretRef(
    'The Secret with the key pair to present, instead of `<fullname>-<cert>-client-cert`.',
  ),
});

export const RedpandaSpec = Type.Object(
  {
    clusterSpec: optionalObject("The values for Redpanda's Helm chart.", {
      fullnameOverride: optionalText(
        "`<fullname>`, which names the ConfigMap. By default, the object's name.",
      ),
      fullNameOverride: optionalText('The older spelling of `fullnameOverride`.'),
      config: optionalObject('The configuration.', {
        cluster: properties('Cluster properties. One that the chart drops is listed in `NotRendered`.'),
        tunable: properties('The same as `cluster`.'),
        extraClusterConfiguration: properties('Properties that win over those two on purpose.'),
      }),
      listeners: optionalObject("The brokers' listeners.", {
        admin: optionalObject("The Admin API's.", {
          tls: optionalObject('Its TLS settings.', {
            cert: optionalText('`<cert>`, a key of `tls.certs`. By default, `default`.'),
          }),
        }),
      }),
      tls: optionalObject('The certificates.', {
        certs: Type.Optional(Type.Record(Type.String(), Certificate, { description: 'By name.' })),
      }),
      auth: optionalObject('Authentication.', {
        sasl: optionalObject('Its SASL settings.', {
          enabled: optionalFlag('If the Admin API requires a login, Hawser signs in as the bootstrap user.'),
          bootstrapUser: optionalObject('The superuser that the chart makes.', {
            name: optionalText('By default, `kubernetes-controller`.'),
            secretKeyRef: optionalObject(
              'Where its password is, instead of `password` in `<fullname>-bootstrap-user`.',
              {
                name: optionalText("The Secret's name."),
                key: optionalText('The key in it.'),
              },
            ),
          }),
        }),
      }),
    }),
  },
  {
    description:
      "A Redpanda cluster that today's Redpanda operator runs. The operator owns this CRD, and Hawser only reports on it.",
  },
);

export interface RedpandaStatus {
  conditions?: Condition[];
}

export type Redpanda = KubeObject<Static<typeof RedpandaSpec>, RedpandaStatus>;

/** As the chart makes it. It names the ConfigMap, and starts the names of the Secrets. */
export function fullname({ metadata, spec: { clusterSpec } }: Redpanda): string {
  const name = clusterSpec?.fullnameOverride || clusterSpec?.fullNameOverride || metadata.name;
  return name.slice(0, 63).replace(/-$/, '');
}
