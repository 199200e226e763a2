import { canonicalJson, textIn, type JsonObject } from '../../../../data/json.ts';
import { unlessEmpty } from '../../../../data/lists.ts';
import { objectName } from '../../../../sdk/importer.ts';
import { label } from '../../broker/prerequisites.ts';
import { BINDINGS, EXCHANGES, QUEUES } from '../../resources.ts';
import { table, type Definitions } from '../definitions.ts';
import { inVhost, lacking, leftOut, type Draft, type Drafted } from './draft.ts';

const TYPE_ARGUMENT = 'x-queue-type';

/** @param policies the drafts of both kinds of policy. */
export function draftRouting({ queues, exchanges, bindings }: Definitions, policies: Draft[]): Drafted {
  const expiring = policies.filter(
    ({ spec }) => 'expires' in table(spec.definition) && spec.applyTo !== 'exchanges',
  );
  return {
    drafts: [
      ...queues.map((one) => queue(one, expiring)),
      // Every vhost has these, as every queue has its binding to the default exchange.
      ...exchanges.filter(({ name }) => name !== '' && !isReserved(textIn(name))).map(exchange),
      ...bindings.filter(({ source }) => source !== '').map(binding),
    ],
    notes: queues
      .filter((one) => /quorum|stream/.test(textIn(one.type)) && !(TYPE_ARGUMENT in table(one.arguments)))
      .map(({ name, vhost }) =>
        leftOut(
          `type of ${label('queue', textIn(name), textIn(vhost))}`,
          `the broker reads it only from the argument ${TYPE_ARGUMENT}`,
        ),
      ),
  };
}

const isReserved = (name: string): boolean => name.startsWith('amq.');

/** The broker loads a queue or exchange as durable unless the entry says otherwise. */
function declared(entry: JsonObject): JsonObject {
  return { durable: entry.durable ?? true, autoDelete: entry.auto_delete || undefined };
}

function queue(entry: JsonObject, expiring: Draft[]): Draft {
  const { [TYPE_ARGUMENT]: type, ...rest } = table(entry.arguments);
  const name = textIn(entry.name);
  const spec = {
    type: type === 'undefined' ? undefined : type,
    ...declared(entry),
    arguments: unlessEmpty(rest),
  };
  const draft = { ...inVhost(QUEUES, 'queue', entry, spec), isDeclaredOnce: true };
  if ('x-internal-purpose' in rest) return { ...draft, objection: 'it belongs to a plugin' };
  if (isReserved(name) || entry.auto_delete === true) {
    return { ...draft, objection: "it is a client's temporary queue" };
  }
  if ('x-expires' in rest) return { ...draft, onlyReported: 'it expires when it is not used' };
  const policy = expiring.find((one) => one.spec.vhost === entry.vhost && mayMatch(one.spec.pattern, name));
  return { ...draft, onlyReported: policy && `the ${policy.what} may expire it` };
}

/** The broker's regular expressions can say more than JavaScript's. */
function mayMatch(pattern: unknown, name: string): boolean {
  try {
    return new RegExp(textIn(pattern)).test(name);
  } catch {
    return true;
  }
}

function exchange(entry: JsonObject): Draft {
  const spec = { type: entry.type, ...declared(entry), arguments: unlessEmpty(table(entry.arguments)) };
  return {
    ...inVhost(EXCHANGES, 'exchange', entry, spec),
    isDeclaredOnce: true,
    objection: entry.internal === true ? 'an Exchange cannot be internal' : lacking(entry, 'type'),
    onlyReported: entry.auto_delete === true ? 'it goes with its last binding' : undefined,
  };
}

function binding(entry: JsonObject): Draft {
  const [vhost, source, destination] = [textIn(entry.vhost), textIn(entry.source), textIn(entry.destination)];
  const [destinationType, routingKey] = [textIn(entry.destination_type), textIn(entry.routing_key)];
  const args = unlessEmpty(table(entry.arguments));
  const target = label(destinationType, destination, vhost);
  const key = `${label('binding', routingKey)}${args ? ` with ${canonicalJson(args)}` : ''}`;
  const isTemporary = destinationType === 'queue' && isReserved(destination);
  return {
    resource: BINDINGS,
    name: objectName(source, destination, routingKey, vhost, destinationType, canonicalJson(args ?? {})),
    what: `${key} from ${label('exchange', source)} to ${target.trim()}`,
    spec: {
      vhost,
      source,
      destination,
      destinationType,
      routingKey: entry.routing_key === '' ? undefined : entry.routing_key,
      arguments: args,
    },
    ends: [label('exchange', source, vhost), target],
    objection: isTemporary ? "it leads to a client's temporary queue" : lacking(entry, 'destination_type'),
  };
}
