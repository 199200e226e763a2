import { stringifyJson, type Json } from '../../../data/json.ts';
import { byText } from '../../../data/lists.ts';
import {
  findObject,
  isA,
  nameOf,
  SECRETS,
  secretValue,
  type KubeObject,
  type Resource,
} from '../../../sdk/kube/objects.ts';
import { matching, type Reads } from '../../../sdk/requests.ts';
import { idOf, type Link, type LinkKey, type Thing } from '../../../sdk/tooling/review.ts';
import { coversExchanges, coversQueue } from '../broker/policies.ts';
import { vhostIn } from '../kinds/links/settings.ts';
import type { ShovelSpec } from '../kinds/links/shovel-schema.ts';
import {
  BINDINGS,
  EXCHANGES,
  FEDERATIONS,
  POLICIES,
  QUEUES,
  SHOVELS,
  UPSTREAM_SETS,
  VHOSTS,
} from '../resources.ts';
import type { Named } from '../schema.ts';
import { keysOverlap } from './patterns.ts';
import { queueTypeOf, type BindingSpec, type PolicySpec, type QueueSpec } from './specs.ts';
import { beside, unfold, vhostOf } from './things.ts';

type Policy = KubeObject<PolicySpec>;
type UpstreamSetSpec = Named & { upstreams: { upstream: string }[] };

/** A declared queue or exchange. */
interface Stop {
  thing: Thing;
  object: KubeObject<QueueSpec>;
  /** A queue's, or an exchange's. */
  type: string;
  /** The one that applies to it. */
  policy?: Policy;
}

/** Every way that a message can take between the objects' things. */
export function* links(given: readonly KubeObject[], note: (doubt: string) => void): Reads<Link[]> {
  const objects = given.flatMap(unfold);
  const all = <Spec>(resource: Resource): KubeObject<Spec>[] =>
    objects.filter((object): object is KubeObject<Spec> => isA(object, resource));
  const defaults = new Map(
    all<Named & { defaultQueueType?: string }>(VHOSTS).map((one) => [
      idOf(vhostOf(one, one.spec.name)),
      one.spec.defaultQueueType,
    ]),
  );
  const stops: Stop[] = [
    ...all<QueueSpec>(QUEUES).map((object) => ({
      object,
      thing: beside(object, 'queue', object.spec.name),
      type: queueTypeOf(object.spec) ?? defaults.get(idOf(vhostOf(object, object.spec.vhost))) ?? 'classic',
    })),
    ...all<QueueSpec>(EXCHANGES).map((object) => ({
      object,
      thing: beside(object, 'exchange', object.spec.name),
      type: object.spec.type || 'direct',
    })),
  ];
  yield* applyPolicies(all(POLICIES), stops, note);
  const types = new Map(stops.map(({ thing, type }) => [idOf(thing), type]));
  const [upstreams, secrets] = [all<Named>(FEDERATIONS), all(SECRETS)];
  const ofStops: Link[] = [];
  for (const stop of stops) ofStops.push(...fallbackLink(stop), ...(yield* federationLinks(stop, upstreams)));
  return [
    ...all<BindingSpec>(BINDINGS).flatMap((binding) => bindingLink(binding, types)),
    ...ofStops,
    ...all<UpstreamSetSpec>(UPSTREAM_SETS).flatMap(memberLinks),
    ...all<ShovelSpec>(SHOVELS).flatMap((shovel) => shovelLinks(shovel, stops, secrets)),
  ];
}

/** Of the policies that match, only the one of the highest priority applies. */
function* applyPolicies(policies: Policy[], stops: Stop[], note: (doubt: string) => void): Reads<void> {
  const ranked = policies
    .toSorted(byText(({ spec }) => spec.name))
    .sort((a, b) => Number(b.spec.priority) - Number(a.spec.priority));
  for (const policy of ranked) {
    const { pattern, applyTo } = policy.spec;
    const { scope } = beside(policy, 'queue', '');
    const open = stops.filter(
      ({ thing, type, policy: earlier }) =>
        !earlier &&
        thing.scope === scope &&
        (thing.type === 'queue' ? coversQueue(applyTo, type) : coversExchanges(applyTo)),
    );
    const matched = yield* matching(pattern, open, ({ thing }) => thing.name);
    if (!matched) note(`${nameOf(policy)} is left out: only the broker can match its pattern`);
    for (const stop of matched ?? []) stop.policy = policy;
  }
}

function bindingLink(object: KubeObject<BindingSpec>, types: Map<string, string>): Link[] {
  const {
    source,
    destination,
    destinationType = 'exchange',
    routingKey = '',
    arguments: table = {},
  } = object.spec;
  if (!source || !destination) return [];
  const from = beside(object, 'exchange', source);
  const type = types.get(idOf(from)) ?? /^amq\.(.*)/.exec(source)?.[1];
  const headers = Object.entries(table)
    .filter(([name]) => name !== 'x-stream-partition-order')
    .map(([name, value]) => `${name}=${typeof value === 'string' ? value : stringifyJson(value)}`);
  return [
    {
      from,
      to: beside(object, destinationType, destination),
      object,
      label: [routingKey, ...headers].filter(Boolean).join(', '),
      key: type === 'direct' || type === 'topic' ? keyOf(routingKey) : undefined,
    },
  ];
}

/** Where a queue's dead letters go, or what an exchange cannot route. An argument wins over a policy. */
function fallbackLink({ thing: from, object, type, policy }: Stop): Link[] {
  const isQueue = from.type === 'queue';
  const argument = (key: string): Json | undefined => object.spec.arguments?.[isQueue ? `x-${key}` : key];
  const setting = (key: string): Json | undefined => argument(key) ?? policy?.spec.definition[key];
  const field = isQueue ? 'dead-letter-exchange' : 'alternate-exchange';
  const [exchange, key] = [setting(field), isQueue && setting('dead-letter-routing-key')];
  if (typeof exchange !== 'string' || type === 'stream') return [];

  const byPolicy = typeof argument(field) === 'string' ? undefined : policy;
  const hasKey = typeof key === 'string';
  const label = [
    isQueue ? 'dead letters' : 'unroutable',
    hasKey && `as ${key}`,
    byPolicy && `(policy ${byPolicy.spec.name})`,
  ];
  // The default exchange has a binding for each queue, by its name.
  const to = exchange === '' && hasKey ? beside(object, 'queue', key) : beside(object, 'exchange', exchange);
  return [
    {
      from,
      to,
      object: byPolicy ?? object,
      label: label.filter(Boolean).join(' '),
      isAside: true,
      key: hasKey ? keyOf(key, true) : undefined,
    },
  ];
}

function* federationLinks({ thing: to, policy, type }: Stop, upstreams: KubeObject<Named>[]): Reads<Link[]> {
  if (!policy || type === 'stream') return [];
  const { definition, name: policyName } = policy.spec;
  const {
    'federation-upstream': one,
    'federation-upstream-set': set,
    'federation-upstream-pattern': pattern,
  } = definition;
  const declared = upstreams
    .map((object) => beside(object, 'federation upstream', object.spec.name))
    .filter(({ scope }) => scope === to.scope);
  const matched = typeof pattern === 'string' && (yield* matching(pattern, declared, ({ name }) => name));
  const sources = set === 'all' ? declared : matched || [];
  if (typeof one === 'string') sources.push(beside(policy, 'federation upstream', one));
  if (typeof set === 'string' && set !== 'all') sources.push(beside(policy, 'federation upstream set', set));
  return sources.map((from) => ({ from, to, object: policy, label: `federates (policy ${policyName})` }));
}

function memberLinks(object: KubeObject<UpstreamSetSpec>): Link[] {
  const to = beside(object, 'federation upstream set', object.spec.name);
  return object.spec.upstreams.map(({ upstream }) => ({
    from: beside(object, 'federation upstream', upstream),
    to,
    object,
  }));
}

/** The URIs say where the ends are. Without their Secret, an end is the nearest declared thing of its name. */
function shovelLinks(object: KubeObject<ShovelSpec>, stops: Stop[], secrets: KubeObject[]): Link[] {
  const { spec, metadata } = object;
  const shovel = beside(object, 'shovel', spec.name);
  const secret = findObject(secrets, SECRETS, metadata.namespace, spec.uriSecret.name);

  const locate = (end: 'src' | 'dest', taken?: Thing): Thing => {
    const [queue, exchange, address] = [spec[`${end}Queue`], spec[`${end}Exchange`], spec[`${end}Address`]];
    const uri = secret && secretValue(secret, `${end}Uri`);
    const vhost = uri ? vhostIn(uri.split(',')[0]?.trim()) : undefined;
    const own = beside(object, queue ? 'queue' : 'exchange', queue || exchange || '');
    const namesakes = stops
      .map(({ thing }) => thing)
      .filter((thing) => thing.type === own.type && thing.name === own.name)
      .filter((thing) => thing.scope !== taken?.scope || idOf(thing) !== idOf(taken))
      .filter(({ within }) => vhost === undefined || within?.name === vhost);
    const onBroker = namesakes.filter(({ within }) => within?.scope === own.within?.scope);
    const found =
      namesakes.find(({ scope }) => scope === own.scope) ??
      [onBroker, namesakes].find((some) => some.length === 1)?.[0];
    const elsewhere = { scope: `${idOf(shovel)} ${end}`, within: undefined, isBuiltIn: false };
    if (address) return { ...elsewhere, type: 'AMQP 1.0 address', name: address };
    return found ?? { ...own, ...elsewhere, ...(!own.name && { caption: "each message's own exchange" }) };
  };
  const to = locate('dest');
  const newKey = spec.destQueue || spec.destExchangeKey;
  return [
    { from: locate('src', to), to: shovel, object, label: spec.srcExchangeKey },
    { from: shovel, to, object, label: spec.destExchangeKey, key: newKey ? keyOf(newKey, true) : undefined },
  ];
}

function keyOf(pattern: string, isGiven = false): LinkKey | undefined {
  return pattern === '#' && !isGiven ? undefined : { pattern, isGiven, overlaps: keysOverlap };
}
