import { nameOf, type KubeObject, type Resource } from '../../../../sdk/kube/objects.ts';
import { matching, orProblem, type Reads } from '../../../../sdk/requests.ts';
import { Problem, stalled, type Verdict } from '../../../../sdk/verdict.ts';
import type { Broker } from '../../api.ts';
import { locateBroker } from '../../broker/locate.ts';
import { label } from '../../label.ts';
import { neighbours } from '../../neighbours.ts';
import type { Context } from '../../parent.ts';
import { BINDINGS, EXCHANGES, QUEUES } from '../../resources.ts';
import type { InVhost } from '../../schema.ts';

// What keeps a User or a permission from taking away the access with which the broker is managed.

/** Patterns by right: `configure`, `write` and `read`. */
export type Patterns = Partial<Record<string, string>>;

type Declared = KubeObject<InVhost & { [Key in 'name' | 'source' | 'destination' | 'routingKey']?: string }>;

/** The name that one of the login's patterns must match for the objects of a kind to be declared. */
export interface Use {
  resource: Resource;
  right: string;
  /** Undefined where the object does not need the right. */
  nameIn(spec: Declared['spec']): string | undefined;
}

/** These are declared over a channel, and so take a permission even of an administrator. */
export const CHANNEL_USES: Use[] = [
  { resource: QUEUES, right: 'configure', nameIn: ({ name }) => name },
  { resource: EXCHANGES, right: 'configure', nameIn: ({ name }) => name },
  { resource: BINDINGS, right: 'read', nameIn: ({ source }) => source },
  { resource: BINDINGS, right: 'write', nameIn: ({ destination }) => destination },
];

export const topicUses = (exchange: string): Use[] => [
  {
    resource: BINDINGS,
    right: 'read',
    nameIn: ({ source, routingKey = '' }) => (source === exchange ? routingKey : undefined),
  },
];

export const OWN_PASSWORD_ADVICE =
  'To rotate it, run rabbitmqctl change_password on the broker, and then put the new password into the Secret';

/** @param loss what the write would do to the login, and what to do instead. */
export function wouldLockOut({ username, source }: Broker, loss: string): Verdict {
  const login = `Hawser logs in as ${label('user', username)}, by ${source}`;
  return stalled('WouldLockOut', `${login}, so it will not ${loss}`);
}

/** By path, the patterns of the login's own permission that would no longer allow what an object needs. */
export function* rightsInUse(
  context: Context<InVhost>,
  uses: Use[],
  { before, after }: Record<'before' | 'after', Patterns>,
): Reads<Record<string, Verdict>> {
  const { broker, spec, options } = context;
  const forbidden: Record<string, Verdict> = {};
  for (const use of uses.filter(({ right }) => before[right] !== after[right])) {
    const objects = yield* neighbours<Declared>(context, use.resource, { 'spec.vhost': spec.vhost });
    const names = objects.flatMap((object) => use.nameIn(object.spec) ?? []);
    const [wereDenied, denied] = [
      yield* deniedBy(before[use.right], names),
      yield* deniedBy(after[use.right], names),
    ];
    for (const object of objects) {
      const name = use.nameIn(object.spec);
      if (name === undefined || !denied.has(name) || wereDenied.has(name)) continue;
      const theirs = yield* orProblem(locateBroker(object, options));
      if (theirs instanceof Problem || theirs.username !== broker.username) continue;
      const loss = `take away the right ${use.right} on ${JSON.stringify(name)}, which ${nameOf(object)} needs`;
      forbidden[`spec.permissions.${use.right}`] ??= wouldLockOut(broker, loss);
      break;
    }
  }
  return forbidden;
}

/**
 * None if the pattern has a variable such as `{username}`, or cannot be judged. The write then goes ahead,
 * which is safe enough: an administrator can always set its own permission again.
 */
function* deniedBy(pattern = '', names: string[]): Reads<Set<string>> {
  if (/\{[a-z_]+\}/.test(pattern)) return new Set();
  const allowed = new Set((yield* matching(pattern || '^$', names, String)) ?? names);
  return new Set(names.filter((name) => !allowed.has(name)));
}
