import { isA, type KubeObject } from '../../../sdk/kube/objects.ts';
import { objectThing, type Outline, type Reference, type Thing } from '../../../sdk/tooling/review.ts';
import { partsOf, type SuperStreamSpec } from '../kinds/super-stream/parts.ts';
import { isBuiltInExchange } from '../names.ts';
import { SUPER_STREAMS, USERS } from '../resources.ts';
import type { InVhost, Named, Referring } from '../schema.ts';
import {
  queueTypeOf,
  type BindingSpec,
  type ByKind,
  type ExchangeSpec,
  type PermissionSpec,
  type PolicySpec,
  type QueueSpec,
} from './specs.ts';

const SHAPES = {
  queue: 'store',
  exchange: 'router',
  shovel: 'mover',
  'federation upstream': 'mover',
  'federation upstream set': 'mover',
} as const;

/** Nothing is asked, so two references are one broker only if they are alike. */
export function vhostOf({ metadata, spec }: KubeObject<Referring>, name: string): Thing {
  const { name: cluster, connectionSecret, namespace } = spec.rabbitmqClusterReference;
  const where = `${namespace || metadata.namespace}/${cluster || connectionSecret?.name}`;
  const scope = cluster ? where : `Secret ${where}`;
  return { type: 'vhost', scope, name, caption: `vhost on ${scope}`, shape: 'box', isBuiltIn: name === '/' };
}

/** A thing in the object's own vhost. */
export function beside(object: KubeObject<InVhost>, type: keyof typeof SHAPES, name: string): Thing {
  const within = vhostOf(object, object.spec.vhost);
  const isBuiltIn =
    type === 'exchange' ? isBuiltInExchange(name) : type === 'federation upstream set' && name === 'all';
  const caption = isBuiltIn && name === '' ? 'default exchange' : undefined;
  return {
    type,
    scope: `${within.scope} ${within.name}`,
    name,
    caption,
    shape: SHAPES[type],
    within,
    isBuiltIn,
  };
}

/** A SuperStream as the Exchange, Queues and Bindings that it makes; any other object as itself. */
export function unfold(object: KubeObject): KubeObject[] {
  if (!isA(object, SUPER_STREAMS)) return [object];
  return partsOf(object as KubeObject<SuperStreamSpec>).map(
    ({ manifest }) => manifest as unknown as KubeObject,
  );
}

const OUTLINES: ByKind<Partial<Outline>> = {
  Vhost: (object: KubeObject<Named>) => ({ declares: [vhostOf(object, object.spec.name)] }),
  Queue(object: KubeObject<QueueSpec>) {
    const type = queueTypeOf(object.spec);
    const caption = type === 'stream' ? type : type && `${type} queue`;
    return {
      declares: [{ ...beside(object, 'queue', object.spec.name), caption }],
      refers: named(object, 'exchange', 'arguments', 'x-dead-letter-exchange'),
    };
  },
  Exchange: (object: KubeObject<ExchangeSpec>) => ({
    declares: [
      {
        ...beside(object, 'exchange', object.spec.name),
        caption: `${object.spec.type || 'direct'} exchange`,
      },
    ],
    refers: named(object, 'exchange', 'arguments', 'alternate-exchange'),
  }),
  Binding: (object: KubeObject<BindingSpec>) => ({
    refers: [
      ...named(object, 'exchange', 'source'),
      ...named(object, object.spec.destinationType ?? 'exchange', 'destination'),
    ],
  }),
  Policy: (object: KubeObject<PolicySpec>) => ({
    declares: [unseen(object)],
    refers: [
      ...named(object, 'exchange', 'definition', 'dead-letter-exchange'),
      ...named(object, 'exchange', 'definition', 'alternate-exchange'),
      ...named(object, 'federation upstream', 'definition', 'federation-upstream'),
      ...named(object, 'federation upstream set', 'definition', 'federation-upstream-set'),
    ],
  }),
  OperatorPolicy: (object: KubeObject<Named>) => ({ declares: [unseen(object)] }),
  Shovel: (object: KubeObject<Named>) => ({ declares: [beside(object, 'shovel', object.spec.name)] }),
  Federation: (object: KubeObject<Named>) => ({
    declares: [beside(object, 'federation upstream', object.spec.name)],
  }),
  FederationUpstreamSet: (object: KubeObject<Named & { upstreams: object[] }>) => ({
    declares: [beside(object, 'federation upstream set', object.spec.name)],
    refers: object.spec.upstreams.flatMap((_, at) =>
      named(object, 'federation upstream', 'upstreams', `${at}`, 'upstream'),
    ),
  }),
  GlobalParameter(object: KubeObject<Referring & { name: string }>) {
    const { scope, name } = vhostOf(object, object.spec.name);
    return { declares: [{ type: 'global parameter', scope, name, shape: 'box', isHidden: true }] };
  },
  User: ({ metadata }: KubeObject) => ({ declares: [{ ...objectThing(USERS, metadata), isHidden: true }] }),
  Permission: grantee,
  TopicPermission: grantee,
  SuperStream: (object) => ({ declares: unfold(object).flatMap((part) => outline(part).declares) }),
};

export function outline(object: KubeObject): Outline {
  const { declares = [], refers = [] } = OUTLINES[object.kind]?.(object as KubeObject<never>) ?? {};
  const { vhost } = object.spec as Partial<InVhost>;
  if (vhost === undefined) return { declares, refers };
  const thing = vhostOf(object as KubeObject<InVhost>, vhost);
  return { declares, refers: [...refers, { thing, keys: ['spec', 'vhost'], isOftenElsewhere: true }] };
}

function named(object: KubeObject<InVhost>, type: keyof typeof SHAPES, ...keys: string[]): Reference[] {
  const name = keys.reduce<unknown>(
    (at, key) => (at as Record<string, unknown> | undefined)?.[key],
    object.spec,
  );
  return typeof name === 'string' ? [{ thing: beside(object, type, name), keys: ['spec', ...keys] }] : [];
}

function unseen(object: KubeObject<Named>): Thing {
  return { ...beside(object, 'queue', object.spec.name), type: object.kind, isHidden: true };
}

function grantee({ metadata: { namespace }, spec }: KubeObject<PermissionSpec>): Partial<Outline> {
  if (!spec.userReference) return {};
  const thing = { ...objectThing(USERS, { namespace, name: spec.userReference.name }), isHidden: true };
  return { refers: [{ thing, keys: ['spec', 'userReference', 'name'] }] };
}
