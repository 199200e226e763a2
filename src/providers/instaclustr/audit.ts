import { canonicalJson, stringifyJson, stringsIn } from '../../data/json.ts';
import { groupBy } from '../../data/lists.ts';
import { valueAt } from '../../data/paths.ts';
import { listAll, type Listed } from '../../resource/import.ts';
import type { AnyKind } from '../../sdk/kind.ts';
import { findObject, isA, nameOf, type KubeObject } from '../../sdk/kube/objects.ts';
import { annotation } from '../../sdk/object-options.ts';
import { orProblem, type Reads } from '../../sdk/requests.ts';
import {
  auditOrError,
  failedAudit,
  type Audit,
  type Audited,
  type AuditSource,
  type ResourceName,
} from '../../sdk/tooling/audit.ts';
import { Problem } from '../../sdk/verdict.ts';
import { connect, type Api } from './api.ts';
import { kindsFor } from './kinds/all.ts';
import { APPLICATIONS } from './kinds/applications/all.ts';
import type { ClusterObject } from './kinds/clusters/context.ts';
import { markerOf } from './kinds/clusters/fields.ts';
import { wantedName } from './kinds/clusters/locate.ts';
import { searchClusters, summaries } from './kinds/clusters/remote.ts';
import { mayRefer } from './kinds/consent.ts';
import { membersOf } from './kinds/extensions/cadence-package.ts';
import { describeCluster, readInventory, type ListedCluster } from './kinds/inventory.ts';
import { COLLECTIONS } from './kinds/keyed/all.ts';
import { keyFieldsOf } from './kinds/keyed/collection.ts';
import { idIn } from './kinds/keyed/life.ts';
import { credentialsIn, secretOf } from './kinds/users/secret.ts';
import type { UserSpec } from './kinds/users/user-api.ts';
import { ownedId } from './ownership.ts';
import { CADENCES } from './resources.ts';
import type { ClusterChoice } from './schema.ts';
import { readOptions, type Options } from './settings.ts';

type Typed = Pick<KubeObject, 'apiVersion' | 'kind'>;
type Referrer = KubeObject<ClusterChoice>;

/** Credentials that work, and the objects that use them. */
interface Login {
  api: Api;
  first: Referrer;
  objects: Referrer[];
  /** Of the account's clusters, by id. */
  applications: Map<string, string>;
}

interface Site {
  objects: readonly KubeObject[];
  logins: Login[];
  kinds: AnyKind[];
  options: Options;
}

const isCluster = (one: Typed): boolean => APPLICATIONS.some(({ resource }) => isA(one, resource));
/** Every other kind that can list says in its spec where it is, but for users, whom their clusters name. */
const isContent = (one: Typed, kinds: readonly AnyKind[]): boolean =>
  kinds.some(({ resource, list }) => list && isA(one, resource)) &&
  !isCluster(one) &&
  !APPLICATIONS.some(({ users }) => users?.kind === one.kind);

/** The clusters of each account that an object uses, and what is in those that objects own. */
export function* auditAccounts(
  given: readonly KubeObject[],
  { settings, isFromFiles }: AuditSource,
): Reads<Audit[]> {
  const objects = isFromFiles ? [...given, ...given.flatMap(packageOf)] : given;
  const options = readOptions(settings);
  const kinds = kindsFor(options);
  const holders = (objects as Referrer[]).filter(
    (one) => one.spec && (isCluster(one) || (isContent(one, kinds) && !one.spec.clusterRef?.name)),
  );
  const [audits, logins] = [[] as Audit[], [] as Login[]];
  for (const group of groupBy(
    holders,
    (one) => `${one.metadata.namespace}/${one.spec.credentialsSecretRef?.name ?? ''}`,
  ).values()) {
    const [first] = group as [Referrer];
    const login = yield* orProblem(logIn(first, group, options));
    if (login instanceof Problem) audits.push(failedAudit(first, login));
    else logins.push(login);
  }

  const site = { objects, logins, kinds, options };
  const seen = new Set<string>();
  // Two keys may be to one account.
  for (const login of logins) {
    const ids = [...login.applications.keys()].filter((id) => !seen.has(id) && seen.add(id));
    if (ids.length > 0 || login === logins[0])
      audits.push(yield* auditOrError(login.first, auditAccount(login, ids, site)));
  }
  return audits;
}

/** A Cadence makes these objects, so they are in no file. */
function packageOf(object: KubeObject): KubeObject[] {
  if (!isA(object, CADENCES)) return [];
  const { credentialsSecretRef } = (object as Referrer).spec;
  return membersOf(object).map(({ app: { resource }, ...place }) => ({
    apiVersion: resource.apiVersion,
    kind: resource.kind,
    metadata: { ...place, uid: '', resourceVersion: '' },
    spec: { credentialsSecretRef },
  }));
}

function* logIn(first: Referrer, objects: Referrer[], options: Options): Reads<Login> {
  const api = yield* connect(options, first);
  const applications = new Map((yield* summaries(api, '')).map(({ id, application }) => [id, application]));
  return { api, first, objects, applications };
}

function* auditAccount(login: Login, ids: string[], site: Site): Reads<Audit> {
  const { api, first, applications } = login;
  const { credentialsSecretRef } = first.spec;
  const [resources, notes] = [[] as Audited[], [] as string[]];
  const add = (found: Listed, shown: ResourceName, isDeclared: boolean): void => {
    if (found.isBuiltIn || found.unmanaged) return;
    resources.push({ ...found, spec: { ...found.spec, credentialsSecretRef }, shown, isDeclared });
  };
  // Only an object whose own credentials see a cluster has a say.
  const usersOf = (...seen: string[]): Referrer[] =>
    site.logins
      .filter((one) => one === login || seen.some((id) => one.applications.has(id)))
      .flatMap(({ objects }) => objects);

  const outsideClusters = yield* listAll(site.kinds, { api, clusters: [] });
  const named = new Set(usersOf(...ids).map((one) => keyOf(one, site.kinds)));
  for (const found of outsideClusters) {
    const shown = { kind: found.kind.resource.kind, name: nameOfFound(found) };
    add(found, shown, isAmong(named, found));
  }

  const { clusters } = yield* readInventory(api, APPLICATIONS);
  for (const cluster of clusters.filter(({ id }) => ids.includes(id))) {
    const { id, app, remote } = cluster;
    const users = usersOf(id);
    const owners = (users as ClusterObject[]).filter((one) => isA(one, app.resource) && owns(one, cluster));
    const kinds = site.kinds.filter(({ resource }) => owners.length > 0 || resource === app.resource);
    const declared = yield* declaredOn(cluster, owners, users, site);
    for (const found of yield* listAll(kinds, { api, clusters: [cluster] })) {
      const [{ kind }, name] = [found.kind.resource, nameOfFound(found)];
      if (kind === app.resource.kind) add(found, { kind, name: remote.name, cluster: id }, owners.length > 0);
      else if (!outsideClusters.some(({ what }) => what === found.what))
        add(found, { kind, name, cluster: remote.name }, isAmong(declared, found));
    }
    if (owners.length > 0 && remote.status !== 'RUNNING')
      notes.push(`The ${describeCluster(cluster)} is ${remote.status}, so what is in it was not audited`);
  }

  // One of an application that has no kind is billed all the same.
  const withAKind = new Set(clusters.map(({ id }) => id));
  for (const app of ids.every((id) => withAKind.has(id)) ? [] : APPLICATIONS)
    for (const { id } of yield* searchClusters(api, app, [''])) withAKind.add(id);
  for (const id of ids.filter((one) => !withAKind.has(one))) {
    const shown = { kind: applications.get(id) ?? '', name: id, cluster: id };
    resources.push({ what: `${shown.kind} cluster ${id}`, name: id, spec: {}, shown, isDeclared: false });
  }
  const holder = credentialsSecretRef && `Secret ${first.metadata.namespace}/${credentialsSecretRef.name}`;
  const system = holder ? `the Instaclustr account of ${holder}` : 'the default Instaclustr account';
  return { system, namespace: first.metadata.namespace, resources, notes };
}

function owns(object: ClusterObject, { id, remote }: ListedCluster): boolean {
  const named = ownedId(object) ?? annotation(object, 'adopt');
  if (named !== undefined) return named === id;
  // One that is only in a file has nothing but its name to go by.
  return object.metadata.creationTimestamp
    ? markerOf(remote) === object.metadata.uid
    : wantedName(object) === remote.name;
}

/** The kind and name of all that objects declare in the cluster, with its owners' consent. */
function* declaredOn(
  { id, app, remote }: ListedCluster,
  owners: ClusterObject[],
  users: Referrer[],
  site: Site,
): Reads<Set<string>> {
  const { objects, kinds, options } = site;
  const ids = [id, ...remote.dataCentres.map((centre) => centre.id)];
  const declared = new Set<string>();
  for (const object of objects.filter((one) => isContent(one, kinds) && one.spec) as Referrer[]) {
    const { namespace } = object.metadata;
    const { clusterRef } = object.spec;
    const isMeant = ({ kind, metadata }: ClusterObject): boolean =>
      clusterRef?.name
        ? nameOf({ kind, metadata }) ===
          nameOf({
            kind: clusterRef.clusterKind || kind,
            metadata: { name: clusterRef.name, namespace: clusterRef.namespace || namespace },
          })
        : stringsIn(Object.values(object.spec)).some((text) => ids.includes(text)) && users.includes(object);
    if (owners.some((owner) => isMeant(owner) && mayRefer(options, namespace, owner)))
      declared.add(keyOf(object, kinds));
  }
  const userKind = kinds.find(({ resource }) => resource === app.users)?.resource;
  if (!userKind) return declared;
  for (const { metadata, spec } of owners) {
    for (const { namespace, name } of spec.userRefs ?? []) {
      const user = findObject<KubeObject<UserSpec>>(objects, userKind, namespace, name);
      const secret = user && mayRefer(options, metadata.namespace, user) && (yield* secretOf(user));
      if (secret) declared.add(stringifyJson([userKind.kind, credentialsIn(secret).username]));
    }
  }
  return declared;
}

function isAmong(keys: Set<string>, found: Listed): boolean {
  const { kind } = found.kind.resource;
  return [nameOfFound(found), { id: found.externalId }].some((key) => keys.has(stringifyJson([kind, key])));
}

/** An object that has Instaclustr's id declares that resource, and no other of the same name. */
function keyOf(object: KubeObject, kinds: readonly AnyKind[]): string {
  const collection = COLLECTIONS.find(({ resource }) => isA(object, resource));
  const id = collection && idIn(collection, object);
  if (id) return stringifyJson([object.kind, { id }]);
  const kind = kinds.find(({ resource }) => isA(object, resource));
  return stringifyJson([object.kind, kind && nameIn(kind, object)]);
}

const nameOfFound = (found: Listed): string => found.externalName ?? nameIn(found.kind, found);

/** The fields that are equal in two objects that name one resource. */
function nameIn({ resource, identity }: AnyKind, holder: { spec: unknown }): string {
  const collection = COLLECTIONS.find((one) => isA(resource, one.resource));
  const paths = collection ? keyFieldsOf(collection).map((path) => `spec.${path}`) : identity?.fields;
  const values = (paths ?? []).map((path) => valueAt(holder, path) ?? '');
  return values.map((value) => (typeof value === 'string' ? value : canonicalJson(value))).join(' ');
}
