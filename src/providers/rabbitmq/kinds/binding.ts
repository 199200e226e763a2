import Type, { type Static } from 'typebox';
import { sameJson, type JsonObject } from '../../../data/json.ts';
import type { KubeObject } from '../../../sdk/kube/objects.ts';
import type { Reads, Script } from '../../../sdk/requests.ts';
import { freeForm, immutable, oneOf, optionalText } from '../../../sdk/schema.ts';
import type { Report } from '../../../sdk/status.ts';
import { invalidSpec } from '../../../sdk/verdict.ts';
import { nameFault, path, post, readList, type Broker } from '../api.ts';
import { inVhost, label, type Need } from '../broker/prerequisites.ts';
import { converge } from '../converge.ts';
import { erasing, GONE, leaving } from '../deletion.ts';
import { BINDINGS } from '../resources.ts';
import { rabbitmqClusterReference, vhost } from '../schema.ts';
import { defineTopology } from '../topology.ts';

const BindingSpec = Type.Object(
  {
    vhost,
    source: optionalText('The exchange that messages come from. A binding without one stalls.'),
    destination: optionalText('The queue or exchange that they go to. A binding without one stalls.'),
    destinationType: Type.Optional(
      oneOf(['exchange', 'queue'], { description: 'What the destination is; an exchange if absent.' }),
    ),
    routingKey: optionalText("The key or pattern to match, as the source's type reads it."),
    arguments: Type.Optional(
      freeForm({ description: 'Such as the headers that a headers exchange matches.' }),
    ),
    rabbitmqClusterReference,
  },
  { description: 'A route from an exchange to a queue or to another exchange. No field can be changed.' },
);
type Spec = Static<typeof BindingSpec>;
export type BindingObject = KubeObject<Spec, Report>;

interface BrokerBinding {
  routing_key: string;
  arguments: JsonObject;
  properties_key: string;
}

export const binding = defineTopology({
  resource: BINDINGS,
  spec: BindingSpec,
  rules: [
    immutable('vhost'),
    immutable('source', ''),
    immutable('destination', ''),
    immutable('destinationType', 'exchange'),
    immutable('routingKey', ''),
    immutable('arguments'),
  ],
  identity: ['vhost', 'source', 'destination', 'routingKey'],
  *sameTarget({ object }, other) {
    return sameJson(filled(object.spec), filled(other.spec));
  },
  describe: ({ spec }) => what(spec),
  parents: ends,
  needs: (spec) => [inVhost(spec.vhost), ...ends(spec)],

  observe: ({ broker, spec }) => readKeys(broker, spec),
  decide({ broker, spec }, keys) {
    const { routingKey, arguments: table } = filled(spec);
    return converge({
      what: what(spec),
      desired: {},
      observed: keys.length > 0 ? {} : undefined,
      *put(): Script<void> {
        yield* post(broker, at(spec), { routing_key: routingKey, arguments: table });
      },
    });
  },

  *remove({ broker, spec }) {
    const keys = yield* readKeys(broker, spec);
    if (keys.length === 0) return GONE;
    if (keys.some(nameFault)) return leaving(`the management API cannot address the ${what(spec)}`);
    return erasing(broker, what(spec), ...keys.map((key) => at(spec) + path`/${key}`));
  },
});

function filled(spec: Spec): Required<Omit<Spec, 'rabbitmqClusterReference'>> {
  const { vhost, source = '', destination = '', destinationType = 'exchange', routingKey = '' } = spec;
  return { vhost, source, destination, destinationType, routingKey, arguments: spec.arguments ?? {} };
}

function ends(spec: Spec): Need[] {
  const { vhost, source, destination, destinationType } = filled(spec);
  return [
    { type: 'exchange', name: source, vhost },
    { type: destinationType, name: destination, vhost },
  ];
}

function at(spec: Spec): string {
  const { vhost, source, destination, destinationType } = filled(spec);
  return path`bindings/${vhost}/e/${source}/${destinationType.charAt(0)}/${destination}`;
}

function what(spec: Spec): string {
  const { vhost, source, destination, destinationType, routingKey } = filled(spec);
  const route = `from ${label('exchange', source)} to ${label(destinationType, destination, vhost)}`;
  return `${routingKey ? label('binding', routingKey) : 'binding'} ${route}`;
}

/** The broker's names for it. One made over AMQP can look the same and yet be a second binding. */
export function* readKeys(broker: Broker, spec: Spec): Reads<string[]> {
  const { source, destination, routingKey, arguments: table } = filled(spec);
  if (!source || !destination) throw invalidSpec(`spec.${source ? 'destination' : 'source'} is required`);
  if (routingKey.includes('~') && Object.keys(table).length > 0) {
    throw invalidSpec(
      'spec.routingKey must not hold "~" when there are arguments: the broker would no longer be able to ' +
        "list this vhost's bindings",
    );
  }
  const bindings = (yield* readList<BrokerBinding>(broker, at(spec))) ?? [];
  return bindings
    .filter((one) => one.routing_key === routingKey && sameJson(one.arguments, table))
    .map((one) => one.properties_key);
}
