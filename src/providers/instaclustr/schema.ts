import Type from 'typebox';
import type { Static, TArray, TBoolean, TInteger, TOptional, TSchema, TString } from 'typebox';

export const text = (description: string): TString => Type.String({ description });
export const integer = (description: string): TInteger => Type.Integer({ description });
export const flag = (description: string): TBoolean => Type.Boolean({ description });

export const optionalText = (description: string): TOptional<TString> => Type.Optional(text(description));
export const optionalInteger = (description: string): TOptional<TInteger> =>
  Type.Optional(integer(description));
export const optionalFlag = (description: string): TOptional<TBoolean> => Type.Optional(flag(description));

export const optionalList = <T extends TSchema>(description: string, item: T): TOptional<TArray<T>> =>
  Type.Optional(Type.Array(item, { description }));

export const objectReference = { name: text('Its name.'), namespace: text('Its namespace.') };
export interface ObjectReference {
  name: string;
  namespace: string;
}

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
