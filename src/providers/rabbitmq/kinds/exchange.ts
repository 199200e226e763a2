import Type from 'typebox';
import { textIn, type Json } from '../../../data/json.ts';
import { diff, type FieldMap } from '../../../resource/field-map.ts';
import { differences } from '../../../sdk/fields.ts';
import type { Reads } from '../../../sdk/requests.ts';
import { freeForm, immutable, optionalFlag } from '../../../sdk/schema.ts';
import { touchingExchange } from '../broker/bindings.ts';
import { contentsOfExchange } from '../broker/contents.ts';
import { lacking, table } from '../broker/definitions.ts';
import { leaving, mayBeAnothers } from '../deletion.ts';
import { isReserved } from '../names.ts';
import { brokerResource, type Context } from '../parent.ts';
import { EXCHANGES } from '../resources.ts';
import { NAME_RULES, nameOnBroker, rabbitmqClusterReference, vhost, type Named } from '../schema.ts';
import { deadLettersAtRisk } from './dead-letters.ts';
import type { Buffer } from './links/buffers.ts';
import { federationBuffers } from './links/federation-buffers.ts';
import { bufferedMessages, spareBuffers } from './links/guards.ts';
import { identifyInVhost, namedInVhost } from './named.ts';
import { spareRoute } from './route-guards.ts';

const ExchangeSpec = Type.Object(
  {
    name: nameOnBroker('exchange'),
    vhost,
    type: Type.String({
      description: "`direct`, `fanout`, `topic`, `headers` or a plugin's type. Cannot be changed.",
      default: 'direct',
    }),
    durable: optionalFlag('Whether it survives a restart of the broker; false if absent. Cannot be changed.'),
    autoDelete: optionalFlag('Whether it goes with its last binding. Cannot be changed.'),
    internal: optionalFlag('Whether only other exchanges can send to it, and no client. Cannot be changed.'),
    arguments: Type.Optional(
      freeForm({
        description: 'Such as `alternate-exchange`. The broker applies them only when it is created.',
      }),
    ),
    rabbitmqClusterReference,
  },
  { description: 'An exchange. One that differs from this is reported, and never deleted to make it match.' },
);

const unlessFalse = (flag: Json): Json | undefined => flag || undefined;

const FIELDS: FieldMap[] = [
  { spec: 'type', default: 'direct' },
  { spec: 'durable', default: false },
  { spec: 'autoDelete', api: 'auto_delete', default: false },
  { spec: 'arguments', default: {}, fromApi: table },
  { spec: 'internal', toApi: unlessFalse, fromApi: unlessFalse },
];

const exchanges = namedInVhost('exchange', 'exchanges', '?disable_stats=true');

function buffersOf({ broker, spec }: Context<Named>): Reads<Buffer[]> {
  return federationBuffers(broker, spec.vhost, ({ exchange }) => exchange === spec.name);
}

export const exchange = brokerResource({
  ...exchanges,
  resource: EXCHANGES,
  spec: ExchangeSpec,
  rules: [
    ...NAME_RULES,
    immutable('type'),
    immutable('durable', false),
    immutable('autoDelete', false),
    immutable('internal', false),
  ],
  fields: FIELDS,
  provides: ({ name, vhost }) => ({ type: 'exchange', name, vhost }),
  *get(context) {
    const found = yield* exchanges.get(context);
    return found && isReserved(context.spec.name)
      ? { ...found, internal: context.spec.internal && found.internal }
      : found;
  },
  conflict: ({ internal }, { spec }) =>
    internal && !spec.internal
      ? 'the exchange on the broker is internal, so no client can publish to it. Use another name, or apply the object anew with spec.internal'
      : 'an exchange keeps what it was declared with. Use a Policy for what has to change, or delete the ' +
        'exchange on the broker to have it declared anew',

  *guardDeletion(context, found) {
    const { spec } = context;
    const what = exchanges.describe(spec);
    if (isReserved(spec.name)) return leaving(`${what} is built in`);
    const isHidden = found.internal && !spec.internal;
    if (differences(diff(FIELDS, spec, found)).length > 0 && (isHidden || mayBeAnothers(context))) {
      return leaving(`${what} is not the one that this object describes`);
    }
    return (
      (yield* spareBuffers(context, `${what}, and with it a federation link,`, buffersOf(context))) ??
      (yield* spareRoute(
        context,
        what,
        ({ exchanges }) => exchanges.has(spec.name),
        touchingExchange(spec.name),
      ))
    );
  },
  risks: (context) => deadLettersAtRisk(context, ({ exchanges }) => exchanges.has(context.spec.name)),
  *contents(context) {
    const { broker, spec } = context;
    return [...(yield* bufferedMessages(buffersOf(context))), ...(yield* contentsOfExchange(broker, spec))];
  },

  *list(source) {
    // Every vhost has those. The broker loads the others as durable, unless the entry says otherwise.
    return source.exchanges
      .filter(({ name }) => name !== '' && !isReserved(textIn(name)))
      .map((entry) => ({ ...entry, durable: entry.durable ?? true }));
  },
  identify: (entry) => ({
    ...identifyInVhost(entry),
    unmanaged: 'x-internal-purpose' in table(entry.arguments) ? 'it belongs to a plugin' : undefined,
    unfit: lacking(entry, 'type'),
    onlyReported: entry.auto_delete === true ? 'it goes with its last binding' : undefined,
  }),
});
