import Type from 'typebox';
import { isObject, sameJson, stringifyJson, textIn, type JsonObject } from '../../../../data/json.ts';
import { mapValues } from '../../../../data/lists.ts';
import { valueAt } from '../../../../data/paths.ts';
import { defineResource, type Handlers } from '../../../../resource/define.ts';
import type { AnyKind } from '../../../../sdk/kind.ts';
import { remember } from '../../../../sdk/requests.ts';
import { optionalText } from '../../../../sdk/schema.ts';
import { objectName } from '../../../../sdk/tooling/importer.ts';
import { ready, stall } from '../../../../sdk/verdict.ts';
import { unconfirmed, unreadable } from '../../api.ts';
import { givenId, isOfDataCentre } from '../../schema.ts';
import type { Options } from '../../settings.ts';
import { APPLICATIONS } from '../applications/all.ts';
import { listInClusters, type Inventory, type ListedCluster } from '../inventory.ts';
import { neverCompared, noteOnEdit } from '../read-once.ts';
import { clusterResourceKind } from '../resources/kind.ts';
import type { ParentCluster } from '../resources/parent-cluster.ts';
import { ACCOUNT, idOf, type ClusterResource } from '../resources/scope.ts';
import { keyFieldsOf, keyOf, type Collection, type Context, type Remote, type Spec } from './collection.ts';
import { decideById, finalizeById, idIn } from './life.ts';
import { locate, pathOf, search } from './remote.ts';

/** A cluster or the account, as `import` and `audit` go through them. */
type Source = ParentCluster & Partial<Pick<ListedCluster, 'name' | 'remote'>>;

/** A second one is rare, so the lists that would show it are read seldom, and shared. */
const LISTING_INTERVALS = 10;
const IMPORT_MAX_AGE = 60_000;

export function keyedKind(collection: Collection, options: Options): AnyKind {
  const { noun, parent, idField = 'id', columns, access = [], retain, events } = collection;
  const within = parent ? (isOfDataCentre(parent) ? 'dataCentre' : undefined) : 'account';
  const handlers = handlersOf(collection);
  const status = {
    [idField]: optionalText(`Instaclustr's id of the ${noun}.`),
    ...(parent && {
      [parentInStatus(collection)]: optionalText(`The id of its ${within ? 'data centre' : 'cluster'}.`),
    }),
    ...collection.status,
  };
  const scoped: ClusterResource<Spec> = {
    resource: collection.resource,
    controllerSuffix: collection.controllerSuffix,
    spec: collection.spec,
    crd: {
      status: Type.Object(status),
      columns: Object.entries({ ID: idField, ...columns }).map(([name, field]) => ({
        name,
        type: 'string',
        jsonPath: `.status.${field}`,
      })),
    },
    apps: parent ? (collection.apps ?? APPLICATIONS) : [],
    within,
    handlers,
    keyFields: keyFieldsOf(collection).flatMap((path) =>
      path in collection.spec.properties ? `spec.${path}` : [],
    ),
    keyOf: (spec) => wordsOf(collection, spec),
    asksForSame: collection.asksForSame ?? ((a, b) => sameJson(keyOf(collection, a), keyOf(collection, b))),
    describe: (key) => `${noun} ${key}`.trim(),
    formerId(object) {
      const key = idIn(collection, object);
      const clusterId = parent
        ? textIn(valueAt(object.status, parentInStatus(collection))) || givenId(object.spec)
        : ACCOUNT;
      return key && clusterId ? idOf({ clusterId, key }) : undefined;
    },
    whileMissing: mapValues({ [idField]: true, ...collection.status }, () => undefined),
  };
  const kind = clusterResourceKind(scoped, (...all) => decideById(collection, ...all))(options);
  return {
    ...kind,
    specMayHoldSecrets: collection.fields.some(({ secret }) => secret),
    access: [...kind.access, ...access],
    related: (object) => [
      ...(kind.related?.(object) ?? []),
      ...(collection.related?.(object as never) ?? []),
    ],
    list: (inventory: Inventory) =>
      parent
        ? listInClusters(scoped.apps, inventory, handlers.list)
        : handlers.list({ id: ACCOUNT, api: inventory.api }),
    finalize: (snapshot) => finalizeById(collection, scoped, options, snapshot as never),
    retain,
    events,
  } as AnyKind;
}

const parentInStatus = ({ parent }: Collection): string =>
  parent && isOfDataCentre(parent) ? 'cdcId' : 'clusterId';

/** The key, for a message or a name. */
export const wordsOf = (collection: Collection, thing: JsonObject): string =>
  Object.values(keyOf(collection, thing))
    .map((value) => textIn(value) || stringifyJson(value))
    .join(' ');

function handlersOf(collection: Collection): Handlers<Context, Source> {
  const { noun, fields, parent: field, idField = 'id', isOffered = () => true } = collection;
  const describe = (spec: JsonObject): string => `${noun} ${wordsOf(collection, spec)}`;
  return defineResource<Context, Remote, Source>({
    fields,
    describe,
    *get(context) {
      const remote = yield* locate(collection, context);
      if (!remote?.isManagedByInstaclustr) return remote;
      if (!context.sought) return undefined;
      throw stall(
        'Conflict',
        `Instaclustr manages ${noun} ${remote.id} itself, so it is neither taken over nor made again`,
      );
    },
    *create({ parent, spec }, body) {
      const purpose = `create ${describe(spec)}`;
      const reply = yield* parent.api.send(purpose, 'POST', `/resources/${collection.path}`, {
        ...(field && { [field]: parent.id }),
        ...body,
      });
      const key = isObject(reply) && textIn(reply.id);
      if (!key) throw unreadable(purpose);
      yield* remember({ id: idOf({ clusterId: parent.id, key }) });
      return { verdict: unconfirmed(purpose) };
    },
    update: {
      *update({ parent, spec }, body, { id }) {
        const changeable = fields.filter(({ update }) => update).map((map) => [map.spec, body[map.spec]]);
        yield* parent.api.send(
          `update ${describe(spec)}`,
          'PUT',
          pathOf(collection, id),
          Object.fromEntries(changeable),
        );
      },
    },
    conflict: () =>
      `the API cannot change that, and Hawser deletes no ${noun} to make it fit. Make the spec match, or replace the object`,
    *report(context, remote) {
      const { object, parent, objectOptions } = context;
      const own = collection.report ? yield* collection.report(context, remote) : {};
      const maxAge = LISTING_INTERVALS * objectOptions.interval;
      const twins = yield* search(
        collection,
        parent,
        { sought: [keyOf(collection, remote)], maxAge },
        remote.id,
      );
      const note =
        twins.length > 0
          ? `Instaclustr has the same again, which this object does not manage: ${twins.map(({ id }) => id).join(', ')}`
          : noteOnEdit(object, neverCompared(fields));
      const status = {
        ...Object.fromEntries(
          Object.keys(collection.status ?? {}).map((name) => [name, remote[name] ?? undefined]),
        ),
        [idField]: remote.id,
        ...(field && { [parentInStatus(collection)]: parent.id }),
        ...own.status,
      };
      return { ...own, verdict: own.verdict ?? ready('InSync', note), status };
    },
    *guardDeletion(_, remote) {
      return collection.hold?.(remote);
    },
    delete: ({ parent }, { id }) => parent.api.delete(`delete ${noun} ${id}`, pathOf(collection, id)),
    *list({ id, api, remote }) {
      const centres = remote?.dataCentres.filter(isOffered);
      const parents =
        field && isOfDataCentre(field) ? (centres ?? []) : centres?.length === 0 ? [] : [{ id }];
      const found: Remote[] = [];
      for (const one of parents)
        found.push(...(yield* search(collection, { id: one.id, api }, { maxAge: IMPORT_MAX_AGE })));
      return found;
    },
    identify(remote, { name = noun, id }) {
      const parentId = field && textIn(remote[field]);
      const place = parentId && parentId !== id ? [parentId] : [];
      return {
        what: [describe(remote), ...place].join(' in data centre '),
        name: objectName(name, wordsOf(collection, remote), ...place),
        externalId: remote.id,
        spec: field ? { [field]: parentId } : {},
        unmanaged: remote.isManagedByInstaclustr ? 'Instaclustr manages it' : undefined,
        ...collection.identify?.(remote),
      };
    },
  });
}
