import Type from 'typebox';
import type { Static, TObject, TString, TUnsafe } from 'typebox';
import type { KubeObject } from '../../sdk/kube/objects.ts';
import {
  immutable,
  objectOf,
  oneOf,
  optionalOneOf,
  optionalText,
  text,
  type Rule,
} from '../../sdk/schema.ts';

export function localReference(description: string): TObject<{ name: TString }> {
  return Type.Object(
    { name: Type.String({ description: 'Its name.', default: '' }) },
    { description, 'x-kubernetes-map-type': 'atomic' },
  );
}

export const nameOnBroker = (thing: string): TString =>
  text(`The ${thing}'s name on the broker. Cannot be changed.`);

export const vhost = Type.String({
  description: 'The vhost that it lives in. Cannot be changed.',
  default: '/',
});

export const deletionPolicy = oneOf(['delete', 'retain'], {
  description: 'With `retain`, deleting this object leaves the broker alone.',
  default: 'delete',
});

/** @param others what it can apply to beside queues. The first of all is the default. */
export function appliesTo(...others: string[]): TUnsafe<string> {
  const targets = [...others, 'queues', 'classic_queues', 'quorum_queues', 'streams'];
  return oneOf(targets, { description: 'What it can apply to.', default: targets[0] });
}

export const ackMode = optionalOneOf(
  'When a message is acknowledged at its source. Only `on-confirm` never loses one.',
  ['on-confirm', 'on-publish', 'no-ack'],
);

export const rabbitmqClusterReference = objectOf(
  'The broker: give either `name` or `connectionSecret`. Cannot be changed.',
  {
    name: optionalText('The name of a RabbitmqCluster.'),
    namespace: optionalText(
      "Where the RabbitmqCluster or the Secret is, if not in this object's namespace. It must then list this " +
        'namespace in its annotation `rabbitmq.com/topology-allowed-namespaces`.',
    ),
    connectionSecret: Type.Optional(
      localReference(
        'A Secret with the `uri` of the management API, a `username`, a `password` and, optionally, `ca.crt`.',
      ),
    ),
  },
);

export type ClusterReference = Static<typeof rabbitmqClusterReference>;

export interface Referring {
  rabbitmqClusterReference: ClusterReference;
}

export type Referrer = KubeObject<Referring>;

export interface InVhost extends Referring {
  vhost: string;
}

export interface Named extends InVhost {
  name: string;
}

export const REFERENCE_RULES: Rule<Referring>[] = [
  {
    celOnField: "(self.?name.orValue('') != '') != has(self.connectionSecret)",
    message: 'exactly one of name and connectionSecret must be set',
    field: 'rabbitmqClusterReference',
    holds: ({ rabbitmqClusterReference: { name, connectionSecret } }) =>
      Boolean(name) !== Boolean(connectionSecret),
  },
  immutable('rabbitmqClusterReference'),
];

export const NAME_RULES = [immutable('name'), immutable('vhost')];
