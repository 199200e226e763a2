import type { Static } from 'typebox';
import { canonicalJson, sameJson, stringsIn, textIn, type JsonObject } from '../../../data/json.ts';
import type { KubeObject } from '../../../sdk/kube/objects.ts';
import type { Reads } from '../../../sdk/requests.ts';
import { immutable, objectOf, optionalOneOf, optionalTable, optionalText } from '../../../sdk/schema.ts';
import type { Report } from '../../../sdk/status.ts';
import { objectName } from '../../../sdk/tooling/importer.ts';
import { invalidSpec } from '../../../sdk/verdict.ts';
import { nameFault, path, post, readList, type Broker } from '../api.ts';
import { lacking, table } from '../broker/definitions.ts';
import type { Need } from '../broker/prerequisites.ts';
import { eraseSeen, leaving } from '../deletion.ts';
import { label } from '../label.ts';
import { isReserved } from '../names.ts';
import { brokerResource } from '../parent.ts';
import { BINDINGS } from '../resources.ts';
import { rabbitmqClusterReference, vhost } from '../schema.ts';
import { declaredBy } from './links/destination-guards.ts';
import { deadLettersAtRisk } from './dead-letters.ts';
import { spareRoute } from './route-guards.ts';
import type { IsOn } from './routes.ts';

const BindingSpec = objectOf(
  'A route from an exchange to a queue or to another exchange. No field can be changed.',
  {
    vhost,
    source: optionalText('The exchange that messages come from. A binding without one stalls.'),
    destination: optionalText('The queue or exchange that they go to. A binding without one stalls.'),
    destinationType: optionalOneOf('What the destination is; an exchange if absent.', ['exchange', 'queue']),
    routingKey: optionalText("The key or pattern to match, as the source's type reads it."),
    arguments: optionalTable('Such as the headers that a headers exchange matches.'),
    rabbitmqClusterReference,
  },
);
type Spec = Static<typeof BindingSpec>;
export type BindingObject = KubeObject<Spec, Report>;

interface BrokerBinding {
  routing_key: string;
  arguments: JsonObject;
  properties_key: string;
}

export const binding = brokerResource({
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
  key: ['vhost', 'source', 'destination', 'routingKey'],
  *sameTarget({ object }, other) {
    return sameJson(filled(object.spec), filled(other.spec));
  },
  describe: what,
  parents: ends,
  fields: [
    { spec: 'vhost', compare: 'key' },
    { spec: 'source', compare: 'key' },
    { spec: 'destination', compare: 'key' },
    { spec: 'destinationType', api: 'destination_type', compare: 'key' },
    { spec: 'routingKey', api: 'routing_key', compare: 'key', default: '' },
    { spec: 'arguments', compare: 'key', default: {}, fromApi: table },
  ],

  *get({ broker, spec }): Reads<JsonObject | undefined> {
    const keys = yield* readKeys(broker, spec);
    return keys.length > 0 ? { keys } : undefined;
  },
  *create({ broker, spec }, { routing_key, arguments: given }) {
    yield* post(broker, at(spec), { routing_key, arguments: given });
  },
  *guardDeletion(context, { keys }) {
    const { spec } = context;
    if (stringsIn(keys).some(nameFault))
      return leaving(`the management API cannot address the ${what(spec)}`);
    const isOn: IsOn = ({ exchanges }) => exchanges.has(spec.source);
    return yield* spareRoute(context, `the ${what(spec)}`, isOn, declaredBy(spec));
  },
  risks: (context) => deadLettersAtRisk(context, ({ exchanges }) => exchanges.has(context.spec.source)),
  *delete({ broker, spec }, { keys }) {
    for (const key of stringsIn(keys)) yield* eraseSeen(broker, at(spec) + path`/${key}`);
  },

  *list({ bindings }) {
    // Every queue is bound to the default exchange.
    return bindings.filter(({ source }) => source !== '');
  },
  identify(entry) {
    const [vhost, source] = [textIn(entry.vhost), textIn(entry.source)];
    const destination = textIn(entry.destination);
    const [type, routingKey] = [textIn(entry.destination_type), textIn(entry.routing_key)];
    const given = canonicalJson(table(entry.arguments));
    const target = label(type, destination, vhost);
    return {
      name: objectName(source, destination, routingKey, vhost, type, given),
      what: `${label('binding', routingKey)}${given === '{}' ? '' : ` with ${given}`} from ${label('exchange', source)} to ${target.trim()}`,
      spec: { vhost, source, destination },
      needs: [label('exchange', source, vhost), target],
      unmanaged:
        type === 'queue' && isReserved(destination) ? "it leads to a client's temporary queue" : undefined,
      unfit: lacking(entry, 'destination_type'),
    };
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

export function requireRoutable(spec: Spec): void {
  const { source, destination, routingKey, arguments: given } = filled(spec);
  if (!source || !destination) throw invalidSpec(`spec.${source ? 'destination' : 'source'} is required`);
  if (routingKey.includes('~') && Object.keys(given).length > 0) {
    throw invalidSpec(
      'spec.routingKey must not hold "~" when there are arguments: the broker would no longer be able to ' +
        "list this vhost's bindings",
    );
  }
}

/** The broker's names for it. One made over AMQP can look the same and yet be a second binding. */
export function* readKeys(broker: Broker, spec: Spec): Reads<string[]> {
  requireRoutable(spec);
  const { routingKey, arguments: given } = filled(spec);
  const bindings = (yield* readList<BrokerBinding>(broker, at(spec))) ?? [];
  return bindings
    .filter((one) => one.routing_key === routingKey && sameJson(one.arguments, given))
    .map((one) => one.properties_key);
}
