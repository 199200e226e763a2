import { isInteger, type Json, type JsonObject } from '../../../data/json.ts';
import { nearest, suggestion } from '../../../data/spelling.ts';
import { refusal, shown, warning, type Objection } from '../../../sdk/tooling/review.ts';

// What RabbitMQ takes as a queue's argument and in a policy. Only what every supported version refuses is refused.

/** Says what a value must be, if it is not that. */
type Demand = (value: Json | undefined) => string | undefined;

export const QUEUE_TYPES = ['classic', 'quorum', 'stream'];
const TEN_YEARS = 315_360_000_000;

const text: Demand = (value) => (typeof value === 'string' ? undefined : 'it must be text');
const flag: Demand = (value) => (typeof value === 'boolean' ? undefined : 'it must be true or false');
const anything: Demand = () => undefined;

function whole(least = -Infinity, most = Infinity): Demand {
  const range = most < Infinity ? ` from ${least} to ${most}` : least > -Infinity ? `, ${least} or more` : '';
  return (value) => {
    if (isInteger(value) && Number(value) >= least && Number(value) <= most) return undefined;
    const isQuoted = typeof value === 'string' && /^-?\d+$/.test(value);
    return `it must be a whole number${range}${isQuoted ? ', without quotes' : ''}`;
  };
}

export function among(...choices: string[]): Demand {
  return (value) =>
    choices.includes(value as string)
      ? undefined
      : `the choices are ${choices.join(', ')}${suggestion(value, choices)}`;
}

const age: Demand = (value) =>
  typeof value === 'string' && /^0*[1-9]\d*[YMDhms]$/.test(value)
    ? undefined
    : 'it must be a count and one of Y, M, D, h, m and s, such as 7D';

/** Alike in a policy and, after `x-`, as an argument. */
const SHARED: Record<string, Demand> = {
  'dead-letter-exchange': text,
  'dead-letter-routing-key': text,
  'dead-letter-strategy': among('at-most-once', 'at-least-once'),
  'max-length': whole(0),
  'max-length-bytes': whole(0),
  'max-in-memory-length': whole(0),
  'max-in-memory-bytes': whole(0),
  overflow: among('drop-head', 'reject-publish', 'reject-publish-dlx'),
  'queue-mode': among('default', 'lazy'),
  'queue-version': whole(1, 2),
  'max-age': age,
  'stream-max-segment-size-bytes': whole(0),
};

const ARGUMENTS = new Map(
  Object.entries({
    ...SHARED,
    expires: whole(1, TEN_YEARS),
    'message-ttl': whole(0, TEN_YEARS),
    'max-priority': whole(0, 255),
    'single-active-consumer': flag,
    'quorum-initial-group-size': whole(1),
    'initial-cluster-size': whole(1),
    'queue-leader-locator': among('client-local', 'balanced', 'random', 'least-leaders', 'min-masters'),
    'queue-type': anything,
    'queue-master-locator': anything,
    'quorum-target-group-size': anything,
    'stream-filter-size-bytes': anything,
    'delivery-limit': anything,
    'consumer-timeout': anything,
  }).map(([key, demand]) => [`x-${key}`, demand]),
);

/** The broker declares the queue whatever these hold. */
const UNCHECKED_COUNTS = ['x-delivery-limit', 'x-consumer-timeout', 'x-quorum-target-group-size'];

/** The types of queue that take an argument, where another is refused. */
const TAKEN_BY = new Map(
  Object.entries({
    classic: 'queue-mode queue-version queue-master-locator',
    quorum:
      'dead-letter-strategy max-in-memory-length max-in-memory-bytes quorum-initial-group-size delivery-limit',
    stream: 'max-age stream-max-segment-size-bytes initial-cluster-size',
    'classic quorum':
      'expires message-ttl dead-letter-exchange dead-letter-routing-key max-length max-priority overflow single-active-consumer',
  }).flatMap(([types, keys]) => keys.split(' ').map((key) => [`x-${key}`, types.split(' ')])),
);

const POLICY_KEYS = new Map(
  Object.entries({
    ...SHARED,
    expires: whole(1),
    'message-ttl': whole(0),
    'alternate-exchange': text,
    'federation-upstream': text,
    'federation-upstream-set': text,
    'federation-upstream-pattern': anything,
    'consumer-timeout': whole(0),
    'delivery-limit': whole(),
    'initial-cluster-size': whole(0),
    'target-group-size': whole(1),
    'queue-leader-locator': among('client-local', 'balanced', 'random', 'least-leaders'),
    'queue-master-locator': anything,
    'stream-filter-size-bytes': anything,
  }),
);

const NOT_FOR_OPERATORS = /^(alternate-exchange$|dead-letter-|federation-upstream)/;

/** @param type undefined where the vhost or a plugin decides. */
export function checkArguments(table: JsonObject, type: string | undefined): Objection[] {
  const objections = entriesOf(table).flatMap(([key, value]) => {
    const keys = ['spec', 'arguments', key];
    const demand = ARGUMENTS.get(key);
    if (!demand) {
      const meant = ARGUMENTS.has(`x-${key}`) ? `x-${key}` : nearest(key, ARGUMENTS.keys());
      return meant ? warning(keys, `is not an argument that RabbitMQ knows; did you mean "${meant}"?`) : [];
    }
    const takers = TAKEN_BY.get(key);
    if (type && takers && !takers.includes(type))
      return refusal(keys, `is not for a ${type} queue, only for ${takers.join(' or ')}`);
    // Later versions may give quorum queues priorities that can be set.
    if (type === 'quorum' && key === 'x-max-priority')
      return warning(keys, 'is refused for a quorum queue, at least up to RabbitMQ 4.2');
    const unmet = (UNCHECKED_COUNTS.includes(key) ? whole() : demand)(value);
    const object = UNCHECKED_COUNTS.includes(key) ? warning : refusal;
    return unmet ? object(keys, `is ${shown(value)}; ${unmet}`) : [];
  });
  if (typeof table['x-dead-letter-routing-key'] === 'string' && table['x-dead-letter-exchange'] === undefined)
    objections.push(
      refusal(['spec', 'arguments', 'x-dead-letter-routing-key'], 'needs x-dead-letter-exchange'),
    );
  return objections;
}

export function checkDefinition(definition: JsonObject, isOperators: boolean): Objection[] {
  const at = (...keys: string[]): string[] => ['spec', 'definition', ...keys];
  if (Object.keys(definition).length === 0) return [refusal(at(), 'needs at least one key')];
  const entries = entriesOf(definition);
  const objections = entries.flatMap(([key, value]) => {
    const demand = POLICY_KEYS.get(key);
    if (!demand) {
      // A plugin may add any key.
      const bare = key.replace(/^x-/, '');
      const meant = POLICY_KEYS.has(bare) ? bare : nearest(key, POLICY_KEYS.keys());
      return meant ? warning(at(key), `is not a key that RabbitMQ knows; did you mean "${meant}"?`) : [];
    }
    if (isOperators && NOT_FOR_OPERATORS.test(key)) return refusal(at(key), 'is only for a Policy');
    const unmet = demand(value);
    return unmet ? refusal(at(key), `is ${shown(value)}; ${unmet}`) : [];
  });
  const [first, second] = entries
    .map(([key]) => key)
    .filter((key) => /^federation-upstream(-set|-pattern)?$/.test(key));
  return second ? [...objections, refusal(at(second), `excludes ${first}`)] : objections;
}

/** `kubectl apply` drops a key without a value. */
export function entriesOf(table: JsonObject = {}): [string, Json | undefined][] {
  return Object.entries(table).filter(([, value]) => value !== null);
}
