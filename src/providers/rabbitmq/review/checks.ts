import { nearest } from '../../../data/spelling.ts';
import type { KubeObject } from '../../../sdk/kube/objects.ts';
import { refusal, shown, stallsOf, warning, type Objection } from '../../../sdk/tooling/review.ts';
import { requireRoutable } from '../kinds/binding.ts';
import { requireOneValue, type GlobalParameterSpec } from '../kinds/global-parameter.ts';
import type { ShovelSpec } from '../kinds/links/shovel-schema.ts';
import { requireValid } from '../kinds/super-stream/kind.ts';
import type { SuperStreamSpec } from '../kinds/super-stream/parts.ts';
import { isBuiltInExchange, isReserved, requireAddressable, requireName } from '../names.ts';
import { patternFault } from './patterns.ts';
import { among, checkArguments, checkDefinition, entriesOf, QUEUE_TYPES } from './settings.ts';
import {
  queueTypeOf,
  type BindingSpec,
  type ByKind,
  type ExchangeSpec,
  type PermissionSpec,
  type PolicySpec,
  type QueueSpec,
} from './specs.ts';

/** An objection, or the falsy condition for one. */
type Entry = Objection | false | '' | undefined;

const EXCHANGE_TYPES = ['direct', 'fanout', 'topic', 'headers'];
const USER_TAGS = ['management', 'policymaker', 'monitoring', 'administrator', 'impersonator'];
const MAX_NAME_BYTES = 255;

const CHECKS: ByKind<Objection[]> = {
  Queue: checkQueue,
  Exchange: checkExchange,
  Binding: checkBinding,
  Policy: checkPolicy,
  OperatorPolicy: checkPolicy,
  Permission: checkPermission,
  TopicPermission: checkPermission,
  User: checkUser,
  Shovel: checkShovel,
  GlobalParameter: ({ spec }: KubeObject<GlobalParameterSpec>) => stallsOf(() => requireOneValue(spec)),
  SuperStream: ({ spec }: KubeObject<SuperStreamSpec>) => stallsOf(() => requireValid(spec)),
};

export function check(object: KubeObject): Objection[] {
  return [
    ...stallsOf(() => requireAddressable(object.spec as object)),
    ...(CHECKS[object.kind]?.(object as KubeObject<never>) ?? []),
  ];
}

function checkQueue({ spec }: KubeObject<QueueSpec>): Objection[] {
  const given = queueTypeOf(spec);
  const type = QUEUE_TYPES.find((one) => one === given);
  const isReplicated = type === 'quorum' || type === 'stream';
  const [argument, argumentKeys] = [spec.arguments?.['x-queue-type'], ['spec', 'arguments', 'x-queue-type']];
  const isPlugins = given !== undefined && !type && !nearest(given, QUEUE_TYPES);
  return [
    ...checkType(spec.type ? ['spec', 'type'] : argumentKeys, given, QUEUE_TYPES),
    typeof argument === 'string' &&
      argument !== given &&
      warning(argumentKeys, `is ${shown(argument)} and has no effect, since spec.type is set`),
    ...(isPlugins ? [] : checkArguments(Object.fromEntries(entriesOf(spec.arguments)), type)),
    // The CRD has this rule for `type: quorum`.
    isReplicated &&
      spec.durable === false &&
      spec.type !== 'quorum' &&
      refusal(['spec', 'durable'], `is false; a ${type} queue must be durable`),
    isReplicated && spec.autoDelete && refusal(['spec', 'autoDelete'], `is true; a ${type} queue cannot be`),
    // The broker itself gives names that begin with `amq.gen-`, and such a queue can be taken over.
    /^amq\.(?!gen-)/.test(spec.name) && reserved(spec.name),
    Buffer.byteLength(spec.name) > MAX_NAME_BYTES &&
      refusal(['spec', 'name'], `is longer than ${MAX_NAME_BYTES} bytes`),
  ].filter(isObjection);
}

function checkExchange({ spec }: KubeObject<ExchangeSpec>): Objection[] {
  return [
    ...checkType(['spec', 'type'], spec.type, EXCHANGE_TYPES),
    isReserved(spec.name) && !isBuiltInExchange(spec.name) && reserved(spec.name),
    ...entriesOf(spec.arguments).map(([key, value]) => {
      const keys = ['spec', 'arguments', key];
      if (key === 'alternate-exchange')
        return typeof value !== 'string' && refusal(keys, `is ${shown(value)}; it must be text`);
      return (
        nearest(key, ['alternate-exchange']) !== undefined &&
        warning(keys, 'is not an argument that RabbitMQ knows; did you mean "alternate-exchange"?')
      );
    }),
  ].filter(isObjection);
}

function checkBinding({ spec }: KubeObject<BindingSpec>): Objection[] {
  const match = spec.arguments?.['x-match'] ?? 'all';
  const unmet = among('all', 'any', 'all-with-x', 'any-with-x')(match);
  return [
    ...stallsOf(() => requireRoutable(spec)),
    // Only a headers exchange reads it, and the source's type is not known here.
    ...(unmet ? [warning(['spec', 'arguments', 'x-match'], `is ${shown(match)}; ${unmet}`)] : []),
  ];
}

function checkPolicy({ kind, spec }: KubeObject<PolicySpec>): Objection[] {
  return [
    ...checkPattern(['spec', 'pattern'], spec.pattern),
    ...checkDefinition(spec.definition, kind === 'OperatorPolicy'),
  ];
}

function checkPermission({ spec }: KubeObject<PermissionSpec>): Objection[] {
  const { exchange } = spec.permissions;
  return [
    ...stallsOf(() => exchange && requireName('spec.permissions.exchange', exchange)),
    ...['configure', 'write', 'read'].flatMap((key) =>
      checkPattern(['spec', 'permissions', key], spec.permissions[key] ?? ''),
    ),
  ];
}

function checkUser({ spec }: KubeObject<{ tags?: string[] }>): Objection[] {
  return (spec.tags ?? []).flatMap((tag, index) => {
    const meant = nearest(tag, USER_TAGS);
    const text = `is ${shown(tag)}, which gives no rights; did you mean "${meant}"?`;
    return meant ? warning(['spec', 'tags', `${index}`], text) : [];
  });
}

function checkShovel({ spec }: KubeObject<ShovelSpec>): Objection[] {
  const ends = (['src', 'dest'] as const).flatMap((end): Entry | Entry[] => {
    const [queue, exchange, address] = [`${end}Queue`, `${end}Exchange`, `${end}Address`] as const;
    if (spec[`${end}Protocol`] === 'amqp10')
      return [queue, exchange].map(
        (key) => spec[key] && refusal(['spec', key], `is not for ${end}Protocol amqp10`),
      );
    if (spec[address]) return refusal(['spec', address], `needs ${end}Protocol amqp10`);
    if (spec[queue] && spec[exchange]) return refusal(['spec', exchange], `excludes ${queue}`);
    return (
      end === 'src' && !spec[queue] && !spec[exchange] && refusal(['spec'], `needs ${queue} or ${exchange}`)
    );
  });
  const field = spec.srcDeleteAfter ? 'srcDeleteAfter' : 'deleteAfter';
  const [after, words] = [spec[field] || 'never', ['never', 'queue-length']];
  const isCount = /^(\+?\d+|-0+)$/.test(after);
  const meant = nearest(after, words);
  return [
    ...ends,
    !isCount &&
      !words.includes(after) &&
      refusal(
        ['spec', field],
        `is ${shown(after)}; it must be never, queue-length or a count${meant ? `; did you mean "${meant}"?` : ''}`,
      ),
    isCount &&
      spec.ackMode === 'no-ack' &&
      spec.srcProtocol !== 'amqp10' &&
      refusal(['spec', field], 'is a count, which excludes ackMode no-ack'),
  ].filter(isObjection);
}

/** A plugin may add any type, so only a slip for one of the broker's own is refused. */
function checkType(keys: string[], given: string | undefined, known: string[]): Objection[] {
  if (!given || known.includes(given) || given.startsWith('x-')) return [];
  const meant = nearest(given, known);
  const text = `is ${shown(given)}, which is none of ${known.join(', ')}`;
  return [
    meant
      ? refusal(keys, `${text}; did you mean "${meant}"?`)
      : warning(keys, `${text}, so it needs a plugin`),
  ];
}

function checkPattern(keys: string[], pattern: string): Objection[] {
  const fault = patternFault(pattern);
  return fault ? [refusal(keys, `is ${shown(pattern)}, which is no regular expression: ${fault}`)] : [];
}

function reserved(name: string): Objection {
  return refusal(['spec', 'name'], `is ${shown(name)}; names that begin with amq. are the broker's own`);
}

function isObjection(entry: Entry): entry is Objection {
  return Boolean(entry);
}
