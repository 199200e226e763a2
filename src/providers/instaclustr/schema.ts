import Type from 'typebox';
import type { Static } from 'typebox';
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
        clusterKind: optionalText('`Kafka` or `OpenSearch`.'),
        cdcName: optionalText(
          "The name of the cluster's data centre. A cluster has one, so this is only checked.",
        ),
      },
      {
        description:
          'The cluster object, whose id and account are then used. With a name, it wins over `clusterId` and `credentialsSecretRef`.',
      },
    ),
  ),
  credentialsSecretRef,
});
export type ClusterChoice = Static<typeof ClusterChoice>;

export const ID_COLUMN = { name: 'ID', type: 'string', jsonPath: '.status.id' };
