import { digest } from '../../../../data/digest.ts';
import { objectIn, textIn } from '../../../../data/json.ts';
import { valueAt } from '../../../../data/paths.ts';
import type { Action } from '../../../../sdk/kind.ts';
import { patchAction, takeOver } from '../../../../sdk/kube/actions.ts';
import { asLastApplied, CHILD_LABEL } from '../../../../sdk/kube/children.ts';
import { get, remove } from '../../../../sdk/kube/client.ts';
import { truncateName } from '../../../../sdk/kube/names.ts';
import {
  isA,
  nameOf,
  SECRETS,
  SERVICES,
  type KubeObject,
  type Manifest,
  type Resource,
} from '../../../../sdk/kube/objects.ts';
import { hasController, isOwnedBy } from '../../../../sdk/kube/owner-references.ts';
import { secretData } from '../../../../sdk/kube/secrets.ts';
import { ifReadable, markSecret, type Login, type Reads } from '../../../../sdk/requests.ts';
import { path, type Api } from '../../api.ts';
import { CLUSTER_ID_LABEL, CLUSTER_NAME_LABEL, CONTROLLED_BY_LABEL, ENDPOINTS } from '../../resources.ts';
import type { Application } from '../applications/application.ts';
import type { Context } from './context.ts';
import { nodesOf, type RemoteCluster } from './remote.ts';

const SERVES_NO_CLIENTS = /DASHBOARDS|ZOOKEEPER|CONTROLLER/;

interface Children {
  manifests: Manifest[];
  /** What Metacontroller does not do: take over what was left under a child's name, and replace a Secret. */
  actions: Action<never>[];
}

/** The expose Service with its Endpoints, and the default user's Secret. Without a cluster, no address is left. */
export function* planChildren(
  context: Context,
  api: Api,
  remote: RemoteCluster | undefined,
): Reads<Children> {
  const { app, object } = context;
  const children: Children = { manifests: [], actions: [] };
  const add = (resource: Resource, { name, orphan }: Place, labels: object, body: object): void => {
    const metadata = { name, namespace: object.metadata.namespace, labels: { ...labels } };
    children.manifests.push({ apiVersion: resource.apiVersion, kind: resource.kind, metadata, ...body });
    if (orphan) children.actions.push(takeOver(resource, orphan, object));
  };
  const labels = { [CLUSTER_NAME_LABEL]: asLabel(context) };
  const port = { name: 'app', protocol: 'TCP', port: app.port };

  const addresses = remote ? clientAddresses(app, remote).map((ip) => ({ ip })) : [];
  const service = childOf(context, SERVICES);
  if (service || addresses.length > 0) {
    const place = yield* findPlace(context, SERVICES, serviceNames(context), (found) =>
      isOldService(context, found),
    );
    add(SERVICES, place, labels, {
      spec: { type: 'ClusterIP', clusterIP: 'None', ports: [{ ...port, port: 80, targetPort: app.port }] },
    });
  }
  // Only once the Service is ours, or two clusters of one name could each win one of the pair.
  if (service) {
    const place = yield* findPlace(context, ENDPOINTS, [service.metadata.name], () => true);
    add(ENDPOINTS, place, labels, addresses.length > 0 ? { subsets: [{ addresses, ports: [port] }] } : {});
  }

  const secret = childOf(context, SECRETS);
  if (secret) children.manifests.push(asLastApplied(secret));
  if (!remote || (secret && isLoginFor(secret, remote.id))) return children;
  const login = yield* ifReadable(readDefaultUser(app, api, remote));
  if (!login) return children;
  // Once a password was changed, Instaclustr may go on reporting the first one.
  const data = secretData({ ...login, ...(context.memory.facts.passwordSent && { password: '' }) });
  if (secret) {
    const replacement = { metadata: { labels: { [CLUSTER_ID_LABEL]: remote.id } }, data };
    const summary = `put the login of cluster ${remote.id} into ${nameOf(secret)}`;
    children.actions.push({ ...patchAction(summary, SECRETS, secret, replacement), event: 'Updated' });
  } else {
    const usual = truncateName(`default-user-password-${object.metadata.name}`, 240);
    // The replaced operator gave the id only to PostgreSQL's, and an owner to the others.
    const isOurs = (found: KubeObject): boolean =>
      found.metadata.labels?.[CLUSTER_ID_LABEL] === remote.id ||
      (isOwnedBy(found, object) && isLoginFor(found, remote.id));
    const place = yield* findPlace(context, SECRETS, [usual, `${usual}-${app.name}`], isOurs);
    add(
      SECRETS,
      place,
      {
        [CONTROLLED_BY_LABEL]: asLabel(context),
        'instaclustr.com/defaultSecret': 'true',
        [CLUSTER_ID_LABEL]: remote.id,
      },
      { data },
    );
  }
  return children;
}

export const isLoginFor = ({ metadata }: KubeObject, id: string): boolean =>
  (metadata.labels?.[CLUSTER_ID_LABEL] ?? id) === id;

function* readDefaultUser(app: Application, api: Api, remote: RemoteCluster): Reads<Login | undefined> {
  if (app.defaultUsername && remote.defaultUserPassword)
    return { username: remote.defaultUsername || app.defaultUsername, password: remote.defaultUserPassword };
  if (!app.hasDefaultUserInV1 || remote.status !== 'RUNNING') return undefined;
  const body = objectIn(yield* api.read('read the default user', path`/provisioning/v1/${remote.id}`));
  const [username, password] = [textIn(body.username), textIn(body.instaclustrUserPassword)];
  yield* markSecret(password);
  return username && password ? { username, password } : undefined;
}

function clientAddresses(app: Application, remote: RemoteCluster): string[] {
  const nodes = nodesOf(remote);
  const having = (role: RegExp): typeof nodes =>
    nodes.filter(({ nodeRoles }) => nodeRoles?.some((each) => role.test(each)));
  const serving =
    app.clientRoles.map(having).find((some) => some.length > 0) ??
    nodes.filter(
      ({ nodeRoles }) => !nodeRoles?.length || !nodeRoles.every((role) => SERVES_NO_CLIENTS.test(role)),
    );
  // A cluster may read as DELETING while it runs on, awaiting a confirmation.
  const addresses = serving
    .filter(({ status }) => status === 'RUNNING' || (status === 'DELETING' && remote.status === 'DELETING'))
    .map((node) => (remote.privateNetworkCluster ? node.privateAddress : node.publicAddress) ?? '');
  return [...new Set(addresses)].filter((address) => /^(\d+\.){3}\d+$/.test(address)).sort();
}

/** The replaced operator's Service has no owner, if the object was deleted before it could be adopted. */
export function* removeOldService(context: Context): Reads<Action<never>[]> {
  const { namespace, name } = context.object.metadata;
  const service = yield* get(SERVICES, namespace, `${name}-service`);
  if (!service || hasController(service) || !isOldService(context, service)) return [];
  const endpoints = yield* get(ENDPOINTS, namespace, service.metadata.name);
  return [
    {
      summary: `delete ${nameOf(service)}`,
      *run() {
        if (endpoints) yield* remove(ENDPOINTS, endpoints);
        yield* remove(SERVICES, service);
      },
    },
  ];
}

interface Place {
  name: string;
  orphan?: KubeObject;
}

/** The name that the child has, or else the first that is free or that holds something to take over. */
function* findPlace(
  context: Context,
  resource: Resource,
  names: string[],
  mayTake: (found: KubeObject) => boolean,
): Reads<Place> {
  const { namespace, uid } = context.object.metadata;
  const child = childOf(context, resource);
  if (child) return { name: child.metadata.name };
  for (const name of names) {
    const found = yield* get(resource, namespace, name);
    if (!found || found.metadata.labels?.[CHILD_LABEL] === uid) return { name };
    if (!hasController(found) && mayTake(found)) return { name, orphan: found };
  }
  // Metacontroller leaves alone an object that is someone else's, so asking for its name harms nothing.
  return { name: names.at(-1) ?? '' };
}

/** Clusters of two kinds may share a name, and an object's name need not suit a Service. */
function serviceNames({ app, object: { metadata } }: Context): string[] {
  const names = [
    `${metadata.name}-service`,
    `${metadata.name}-${app.name}-service`,
    `${app.name}-${digest(metadata.name)}-service`,
  ];
  return names.filter((name) => /^[a-z][a-z0-9-]{0,62}$/.test(name));
}

function isOldService(context: Context, service: KubeObject): boolean {
  const isLabelled = service.metadata.labels?.[CLUSTER_NAME_LABEL] === asLabel(context);
  return isLabelled && valueAt(service, 'spec.ports[0].targetPort') === context.app.port;
}

const childOf = ({ children }: Context, resource: Resource): KubeObject | undefined =>
  children.find((child) => isA(child, resource));
const asLabel = ({ object }: Context): string => truncateName(object.metadata.name, 63);
