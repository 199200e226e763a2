import { randomUUID } from 'node:crypto';
import Type from 'typebox';
import { sameJson, textIn, type JsonObject } from '../../data/json.ts';
import { found, Refusal, type Call, type Member, type Routes } from './call.ts';
import type { SimulatedCluster } from './cluster.ts';
import { COLLECTIONS, type Collection } from './collections.ts';

export const collectionRoutes: Routes = Object.assign(
  {},
  ...Object.entries(COLLECTIONS).map(([schema, collection]) => routesOf(schema, collection)),
);

function routesOf(schema: string, collection: Collection): Routes {
  const { path, list, listedAs, notListed = [], parent, application, unique } = collection;
  const parentOf = (body: JsonObject): string => (parent ? textIn(body[parent]) : '');
  const clusterOf = (call: Call, id: string): SimulatedCluster | undefined =>
    call.account.clusters.find((cluster) =>
      (/clusterId$/i.test(parent ?? '') ? [cluster.id] : cluster.dataCentreIds).includes(id),
    );
  const requireParent = (call: Call, id: string): unknown =>
    parent && call.runningCluster(found(clusterOf(call, id), 'Parent').id, application);
  /** What is in a cluster goes with it. */
  const all = (call: Call): Member[] =>
    call.account.members.filter(
      (one) => one.schema === schema && clusterOf(call, parentOf(one.body))?.state !== 'DELETED',
    );
  const live = (call: Call): Member[] => all(call).filter(({ deletedAt }) => deletedAt === undefined);
  const byId = (members: Member[], id: string): Member =>
    found(
      members.findLast((one) => one.id === id),
      schema,
    );
  const describe = (member: Member, call: Call): JsonObject => ({
    ...collection.filled?.(member, call),
    ...member.body,
    ...collection.shown?.(member.body, call),
    id: member.id,
  });
  const add = (call: Call, body: JsonObject, id = collection.idOf?.(body) ?? randomUUID()): JsonObject => {
    const member = { schema, id, body, createdAt: call.io.now() };
    call.account.members.push(member);
    return describe(member, call);
  };

  const routes: Routes = {
    [`POST /resources/${path}`](call) {
      const body = call.body(collection.body) as JsonObject;
      requireParent(call, parentOf(body));
      collection.beforeCreate?.(body, call);
      const isSame = (one: Member): boolean =>
        [parent ?? '', ...unique].every((name) => sameJson(one.body[name], body[name]));
      if (live(call).some(isSame) && (collection.idOf || call.io.behaviour.secondCreate === 'refused'))
        throw call.badInput('It exists already');
      return [202, add(call, body)];
    },

    [`GET /resources/${path}/*`](call, id) {
      const shown = all(call).filter((one) => one.deletedAt === undefined || collection.lingers?.(one, call));
      return [200, describe(byId(shown, id), call)];
    },

    [`PUT /resources/${path}/*`](call, id) {
      const names = found(collection.updatable?.(call), 'Endpoint');
      const member = byId(live(call), id);
      Object.assign(
        member.body,
        call.body(Type.Pick(collection.body, names, { additionalProperties: false })),
      );
      return [202, describe(member, call)];
    },

    [`DELETE /resources/${path}/*`](call, id) {
      const member = byId(live(call), id);
      collection.beforeDelete?.(member, call);
      member.deletedAt = call.io.now();
      return [204];
    },

    [`GET /data-sources/${list}`](call, under?: string) {
      if (under) requireParent(call, under.split('_')[0] ?? '');
      const entries = live(call)
        .filter(({ body }) => !under || (collection.listedUnder ?? parentOf)(body) === under)
        .filter(({ createdAt }) => call.io.now() >= createdAt + call.io.behaviour.listingDelay)
        .map((member) =>
          Object.fromEntries(
            Object.entries(describe(member, call)).filter(([name]) => !notListed.includes(name)),
          ),
        );
      return [200, listedAs && entries.length > 0 ? [{ [listedAs]: entries }] : entries];
    },

    ...(schema === 'KafkaUserCertificateV2' && {
      'POST /operations/applications/kafka/user-certificates/renew/v2'(call: Call) {
        const old = byId(live(call), call.body(Type.Object({ certificateId: Type.String() })).certificateId);
        old.deletedAt = call.io.now();
        return [202, add(call, old.body, call.io.behaviour.renewalKeepsId ? old.id : undefined)];
      },
    }),
  };
  for (const [route, answer] of Object.entries(routes))
    if (collection.bareNotFound?.some((method) => route.startsWith(method)))
      routes[route] = withBareNotFound(answer);
  return routes;
}

function withBareNotFound(answer: Routes[string]): Routes[string] {
  return (...request) => {
    try {
      return answer(...request);
    } catch (error) {
      if (error instanceof Refusal && error.status === 404)
        return [404, { name: 'Not Found', message: error.message }];
      throw error;
    }
  };
}
