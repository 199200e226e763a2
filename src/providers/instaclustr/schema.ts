import Type from 'typebox';
import type { Static, TProperties } from 'typebox';
import { textIn } from '../../data/json.ts';
import { valueAt } from '../../data/paths.ts';
import { optionalText, text } from '../../sdk/schema.ts';

export const objectReference = { name: text('Its name.'), namespace: text('Its namespace.') };
export type ObjectReference = Record<keyof typeof objectReference, string>;

export const credentialsSecretRef = Type.Optional(
  Type.Object(
    { name: text('A Secret in this namespace, with the keys `username` and `apiKey`.') },
    { description: 'The Instaclustr account to use instead of the default one.' },
  ),
);

/** How an object that lives inside a cluster names it. */
export const ClusterChoice = Type.Object({
  clusterId: optionalText("Instaclustr's id of the cluster."),
  clusterRef: Type.Optional(
    Type.Object(
      {
        name: optionalText('The name of the cluster object.'),
        namespace: optionalText(
          'Its namespace, by default this one. Another needs `hawser.dev/allowed-namespaces` on the cluster object.',
        ),
        clusterKind: optionalText('Its kind, such as `Kafka`. Needed where more than one kind would do.'),
        cdcName: optionalText(
          "The name of one of its data centres, by default the manifest's first. For what belongs to the whole cluster, it is only checked.",
        ),
      },
      {
        description:
          'The cluster object, whose id and account are then used. With a name, it wins over an id and `credentialsSecretRef`.',
      },
    ),
  ),
  credentialsSecretRef,
});
export type ClusterChoice = Static<typeof ClusterChoice>;

/** What the operator's kinds call the id of their cluster or data centre. */
export const PARENT_FIELDS = ['clusterId', 'kafkaConnectClusterId', 'cdcId', 'clusterDataCenterId'] as const;
export type ParentField = (typeof PARENT_FIELDS)[number];

/** `ClusterChoice`, with the id under this name. */
export function choiceBy(field: ParentField): TProperties {
  const { clusterId, ...byReference } = ClusterChoice.properties;
  const id = isOfDataCentre(field) ? optionalText("Instaclustr's id of the data centre.") : clusterId;
  return { [field]: id, ...byReference };
}

export const isOfDataCentre = (field: ParentField): boolean => !/clusterId$/i.test(field);

/** The id by which a spec names its cluster or data centre, unless a reference wins. */
export function givenId(spec: ClusterChoice | undefined): string | undefined {
  if (spec?.clusterRef?.name) return undefined;
  return PARENT_FIELDS.map((field) => textIn(valueAt(spec, field))).find(Boolean);
}

export const ID_COLUMN = { name: 'ID', type: 'string', jsonPath: '.status.id' };
