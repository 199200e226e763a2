import { textIn, type JsonObject } from '../../../../data/json.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import { nameFault, path, read, readList } from '../../api.ts';
import { readPolicies } from '../../broker/policies.ts';
import { settingIn, type Settings } from '../../broker/queue-limits.ts';
import { label } from '../../label.ts';
import { shovelsAt } from '../links/shovel-ends.ts';
import { isMigrationPart } from './parts.ts';
import type { Binding, BrokerQueue, Place } from './survey.ts';

/** These give a message to one of their queues, chosen by the bindings that they have. */
const SHARING_EXCHANGES = ['x-consistent-hash', 'x-modulus-hash', 'x-random', 'x-local-random'];

/** What uses the queue by its name, and so would miss it while it is replaced. */
export function* usersByName(place: Place): Reads<string[]> {
  return [...(yield* shovelsAtIt(place)), ...(yield* deadLetterers(place))].sort();
}

function* shovelsAtIt({ broker, spec }: Place): Reads<string[]> {
  const listed = (yield* readList<JsonObject>(broker, 'parameters/shovel')) ?? [];
  const others = listed.filter(({ name }) => !isMigrationPart(textIn(name)));
  return [
    ...(yield* shovelsAt(broker, spec, 'src', others)).map((shovel) => `${shovel} consumes from it`),
    ...(yield* shovelsAt(broker, spec, 'dest', others)).map((shovel) => `${shovel} delivers to it by name`),
  ];
}

function* deadLetterers(place: Place): Reads<string[]> {
  const { broker, spec } = place;
  const leadsHere = (settings: Settings): boolean =>
    settingIn(settings, 'dead-letter-exchange') === '' &&
    settingIn(settings, 'dead-letter-routing-key') === spec.name;
  // Before 4.2 the last of these is one of the statistics.
  const columns = 'columns=name,arguments,effective_policy_definition';
  const queues = (yield* readList<BrokerQueue>(broker, `${path`queues/${spec.vhost}`}?${columns}`)) ?? [];
  const policies = (yield* readPolicies(broker, spec.vhost))
    .filter(({ definition }) => leadsHere({ effective_policy_definition: definition }))
    .map(({ name }) => label('policy', name));
  const others = queues
    .filter((queue) => queue.name !== spec.name && !isMigrationPart(queue.name) && leadsHere(queue))
    .map(({ name }) => label('queue', name));
  return [...policies, ...others].map((one) => `the ${one} dead-letters to it by name`);
}

/** Why one of these bindings cannot be moved to another queue and back, if one cannot. */
export function* bindingFault({ broker, spec }: Place, bindings: Binding[]): Reads<string | undefined> {
  for (const { source, properties_key: key, arguments: table } of bindings) {
    const binding = `its binding from ${label('exchange', source)}`;
    if (nameFault(source) ?? nameFault(key)) return `the management API cannot address ${binding}`;
    // That is how the API shows an argument without a value, and one of raw bytes.
    if (Object.values(table).some((value) => /^undefined$|^Not UTF-8, base64 is: /.test(textIn(value))))
      return `${binding} has an argument that the management API cannot write`;
  }
  for (const source of new Set(bindings.map((one) => one.source))) {
    const at = `${path`exchanges/${spec.vhost}/${source}`}?disable_stats=true&columns=type`;
    const type = (yield* read<{ type: string }>(broker, at))?.type ?? '';
    if (SHARING_EXCHANGES.includes(type))
      return `the ${label('exchange', source)} is of type ${type}, and would send its messages to other queues`;
  }
  return undefined;
}
