import { textIn, type JsonObject } from '../../../../data/json.ts';
import { byText } from '../../../../data/lists.ts';
import { ANNOTATE_DELETE, held } from '../../../../sdk/guards.ts';
import { list } from '../../../../sdk/kube/client.ts';
import { nameOf, type KubeObject } from '../../../../sdk/kube/objects.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import { path, readList, unlessRefused, unlessTooLarge, type Broker } from '../../api.ts';
import { onSameBroker, referenceKey } from '../../broker/identity.ts';
import type { Removal } from '../../deletion.ts';
import { label } from '../../label.ts';
import type { Context } from '../../parent.ts';
import { SHOVELS } from '../../resources.ts';
import type { Referring } from '../../schema.ts';
import { clientOf, deliversHere, listConnections } from './shovel-ends.ts';
import type { ShovelSpec } from './shovel-schema.ts';

// A shovel that runs on another broker shows here only as a connection, which has its name. What it does is in its
// Shovel. Only those of the same namespace count, since anyone can give a Shovel any name.

/** One list serves all that is deleted together. */
const MAX_AGE = 1000;

/** Where a shovel logs in. What is absent may be anything. */
export interface Login {
  user?: string;
  vhost?: string;
}

export interface Visitor {
  object: KubeObject<ShovelSpec>;
  /** Otherwise it only takes from here. */
  delivers: boolean;
}

export function* visitorsOf(context: Context<Referring>, login: Login): Reads<Visitor[]> {
  const { broker, object: asker, options } = context;
  const { namespace } = asker.metadata;
  const objects = (yield* list<Visitor['object']>(SHOVELS, { namespace, maxAge: MAX_AGE })).filter(
    (one) => one.spec?.rabbitmqClusterReference && referenceKey(one) !== referenceKey(asker),
  );
  const visitors: Visitor[] = [];
  for (const [vhost, clients] of objects.length > 0 ? yield* clientsOf(broker, login) : []) {
    for (const object of objects.filter(({ spec }) => clients.includes(clientOf(spec.name)))) {
      if (yield* onSameBroker(asker, object, options)) continue;
      visitors.push({ object, delivers: yield* deliversHere(broker, object.spec.name, [], vhost) });
    }
  }
  return visitors.sort(byText(({ object }) => nameOf(object)));
}

/** Runs a guard that needs the visitors. To retain a Shovel that it waited for must not end the wait. */
export function* mindingVisitors(
  context: Context<Referring>,
  login: Login,
  guard: (visitors: Visitor[]) => Reads<Removal | undefined>,
): Reads<Removal | undefined> {
  const visitors = yield* visitorsOf(context, login);
  const hold = yield* guard(visitors);
  const going = visitors.filter(({ object }) => object.metadata.deletionTimestamp);
  if (hold && going.length > 0) {
    const facts = { ...hold.remember?.facts, visitors: going.map(({ object }) => object.spec.name) };
    return { ...hold, remember: { facts } };
  }
  const gone = (context.memory.facts.visitors ?? []).filter(
    (name) => !visitors.some(({ object }) => object.spec.name === name),
  );
  if (hold || gone.length === 0) return hold;
  const clients = [...(yield* clientsOf(context.broker, login)).values()].flat();
  const left = gone.find((name) => clients.includes(clientOf(name)));
  if (left === undefined) return undefined;
  return held(
    `The ${label('shovel', left)} of another broker has lost its object, and is still connected`,
    ANNOTATE_DELETE,
  );
}

/** By vhost, what the clients with this login call themselves. */
function* clientsOf(broker: Broker, { user, vhost }: Login): Reads<Map<string, string[]>> {
  const grants =
    vhost === undefined && user !== undefined
      ? yield* unlessRefused(readList<JsonObject>(broker, path`users/${user}/permissions`))
      : [{ vhost }];
  const clients = new Map<string, string[]>();
  for (const name of grants?.map((one) => textIn(one.vhost)) ?? []) {
    const connections = (yield* unlessTooLarge(listConnections(broker, name))) ?? [];
    clients.set(
      name,
      connections.filter((one) => one.user === (user ?? one.user)).map(({ client }) => client),
    );
  }
  return clients;
}
