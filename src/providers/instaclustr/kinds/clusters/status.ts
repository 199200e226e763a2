import Type from 'typebox';
import type { Static, TObject, TOptional, TProperties, TString } from 'typebox';
import { isObject, type JsonObject } from '../../../../data/json.ts';
import { unlessEmpty } from '../../../../data/lists.ts';
import { valueAt } from '../../../../data/paths.ts';
import { isA, SECRETS } from '../../../../sdk/kube/objects.ts';
import { ifReadable, type Reads } from '../../../../sdk/requests.ts';
import {
  optionalFlag,
  optionalInteger,
  optionalList,
  optionalObject,
  optionalText,
  toStructural,
  type Structural,
} from '../../../../sdk/schema.ts';
import { listed, path, type Api } from '../../api.ts';
import { objectReference } from '../../schema.ts';
import type { Context } from './context.ts';
import { centresInOrder } from './data-centres.ts';
import { isBusy, nodesOf, type RemoteCluster } from './remote.ts';

/** Fields that are copied from the API under their own names. */
export const copied = <Name extends string>(...names: Name[]): Record<Name, TOptional<TString>> =>
  Object.fromEntries(names.map((name) => [name, optionalText('As Instaclustr reports it.')])) as Record<
    Name,
    TOptional<TString>
  >;
export const LEFTOVER = 'Left by the Instaclustr operator, and not maintained.';
export const defaultUserSecretRef = optionalObject("The default user's Secret.", copied('name', 'namespace'));

const ResizeOperation = Type.Object({
  ...copied(
    'id',
    'status',
    'newNodeSize',
    'nodePurpose',
    'created',
    'completed',
    'instaclustrSupportAlerted',
  ),
  concurrentResizes: optionalInteger('How many nodes are resized at a time.'),
  replaceOperations: optionalList(
    'One for each node.',
    Type.Object(copied('id', 'nodeId', 'newNodeId', 'created', 'status')),
  ),
});

const MaintenanceEvent = Type.Object({
  ...copied('id', 'description', 'startTime', 'endTime', 'outcome', 'scheduledStartTime', 'scheduledEndTime'),
  ...copied('scheduledStartTimeMin', 'scheduledStartTimeMax'),
  isFinalized: optionalFlag('Whether the time is settled.'),
});

const node = {
  ...copied('id', 'size', 'status', 'rack', 'publicAddress', 'privateAddress'),
  roles: optionalList('What runs on it.', Type.String()),
};

const dataCentre = {
  ...copied('id', 'name', 'status'),
  resizeOperations: optionalList('The resizes under way.', ResizeOperation),
  privateLink: optionalList(
    'The AWS endpoint service.',
    Type.Object(copied('advertisedHostname', 'endPointServiceId', 'endPointServiceName')),
  ),
  nodeNumber: optionalInteger(LEFTOVER),
  encryptionKeyId: optionalText(LEFTOVER),
};

const common = {
  id: optionalText("Instaclustr's id of the cluster."),
  state: optionalText('Such as `PROVISIONING`, `RUNNING` or `DELETED`.'),
  currentClusterOperationStatus: optionalText(
    '`NO_OPERATION`, `OPERATION_IN_PROGRESS` or `OPERATION_FAILED`.',
  ),
  nodeCount: optionalText('Running nodes out of all, such as `2/3`.'),
  availableUsers: optionalList(
    'The `userRefs` whose users exist on the cluster.',
    Type.Object(objectReference),
  ),
  maintenanceEvents: optionalList(
    "Instaclustr's maintenance of the cluster. One entry, if there is any.",
    Type.Object({
      inProgress: optionalList('Under way.', MaintenanceEvent),
      past: optionalList('Over.', MaintenanceEvent),
      upcoming: optionalList('Planned.', MaintenanceEvent),
    }),
  ),
  cdcid: optionalText(LEFTOVER),
  twoFactorDeleteEnabled: optionalFlag('Whether a person must confirm a deletion.'),
  options: Type.Optional(
    Type.Object(copied('dataNodeSize', 'masterNodeSize', 'openSearchDashboardsNodeSize'), {
      description: LEFTOVER,
    }),
  ),
};

export type ClusterStatus = Static<TObject<typeof common>> & {
  dataCentres?: (Static<TObject<typeof dataCentre>> & { nodes?: Static<TObject<typeof node>>[] })[];
};

/** The status of a cluster, with the fields that only its application has, at each level. */
export function statusSchema(
  own: Partial<Record<'cluster' | 'dataCentre' | 'node', TProperties>> = {},
): TObject {
  const nodes = optionalList('Its nodes.', Type.Object({ ...node, ...own.node }));
  return Type.Object({
    ...common,
    ...own.cluster,
    dataCentres: optionalList(
      'Where the cluster runs.',
      Type.Object({ ...dataCentre, ...own.dataCentre, nodes }),
    ),
  });
}

/** What takes calls of its own. A part that could not be read is absent, and its last report stands. */
interface Activity {
  maintenance?: JsonObject[];
  /** By the data centre's id. */
  resizes?: JsonObject;
}

const PERIODS = { inProgress: 'in-progress', past: 'past', upcoming: 'upcoming' };
/** Maintenance is announced days ahead, and costs three calls. */
const MAINTENANCE_INTERVALS = 10;

export function* readActivity(api: Api, remote: RemoteCluster, interval: number): Reads<Activity> {
  const resizes = yield* ifReadable(readResizes(api, remote));
  const maintenance = yield* ifReadable(readMaintenance(api, remote.id, MAINTENANCE_INTERVALS * interval));
  return { resizes, maintenance };
}

export function statusOf(
  { app, extension, object, children }: Context,
  remote: RemoteCluster,
  activity: Activity,
): ClusterStatus {
  const before: ClusterStatus = object.status ?? {};
  const nodes = nodesOf(remote);
  const secret = children.find((child) => isA(child, SECRETS))?.metadata;
  const reported = {
    ...remote,
    ...app.report?.(remote),
    ...extension.report?.(object),
    // PostgreSQL has the second name for it.
    defaultUserSecretRef: secret ?? valueAt(before, 'defaultUserSecretRef'),
    userRefs: secret ?? valueAt(before, 'userRefs'),
    state: remote.status,
    nodeCount: `${nodes.filter(({ status }) => status === 'RUNNING').length}/${nodes.length}`,
    twoFactorDeleteEnabled: remote.twoFactorDelete?.length ? true : undefined,
    maintenanceEvents: activity.maintenance ?? before.maintenanceEvents,
    dataCentres: centresInOrder(remote, object.spec).map((centre) => ({
      ...centre,
      resizeOperations: activity.resizes
        ? activity.resizes[centre.id]
        : before.dataCentres?.find(({ id }) => id === centre.id)?.resizeOperations,
      nodes: centre.nodes
        // The API promises no order, and each change of order would be a status write.
        ?.toSorted((a, b) => `${a.rack} ${a.id}`.localeCompare(`${b.rack} ${b.id}`, 'en'))
        .map((each) => ({ ...each, size: each.nodeSize, roles: each.nodeRoles })),
    })),
  };
  const blank = Object.fromEntries(Object.keys(app.status.properties).map((key) => [key, undefined]));
  return {
    ...blank,
    ...(project(toStructural(app.status), reported) as ClusterStatus),
    availableUsers: before.availableUsers,
  };
}

export const goneStatus = (id: string): ClusterStatus => ({
  id,
  state: 'DELETED',
  currentClusterOperationStatus: undefined,
  nodeCount: undefined,
  dataCentres: undefined,
  maintenanceEvents: undefined,
  availableUsers: undefined,
});

function* readResizes(api: Api, remote: RemoteCluster): Reads<JsonObject> {
  const resizes: JsonObject = {};
  for (const { id } of remote.status === 'RUNNING' && isBusy(remote) ? remote.dataCentres : []) {
    const target = path`/data-sources/cluster-data-centres/v2/${id}/resize/operations/v2?activeOnly=true`;
    const body = yield* api.read('list the resize operations', target);
    resizes[id] = isObject(body) ? body.operations : undefined;
  }
  return resizes;
}

function* readMaintenance(api: Api, id: string, maxAge: number): Reads<JsonObject[]> {
  const purpose = 'list the maintenance events';
  const events: JsonObject = {};
  for (const [key, period] of Object.entries(PERIODS)) {
    const body = yield* api.read(
      purpose,
      path`/data-sources/cluster/${id}/maintenance-events/v2/${period}/v2/`,
      maxAge,
    );
    const found = listed<JsonObject>(purpose, body, 'maintenanceEvents');
    if (found.length > 0)
      events[key] = found.map((event) => ({ ...event, isFinalized: event.isFinalized ?? false }));
  }
  return Object.keys(events).length > 0 ? [events] : [];
}

/**
 * The part of a value that a schema describes. So no password gets through, and nothing that the API
 * server would prune or refuse. Keys match in any case, since the API has `Url` where the CRD has `URL`.
 */
function project({ type, properties, items }: Structural, value: unknown): unknown {
  if (items) {
    const entries = Array.isArray(value)
      ? value.map((item) => project(items, item)).filter((item) => item !== undefined)
      : [];
    return unlessEmpty(entries);
  }
  if (properties) {
    if (!isObject(value)) return undefined;
    const members = new Map(Object.entries(value).map(([key, member]) => [key.toLowerCase(), member]));
    const kept = Object.entries(properties).map(([key, schema]) => [
      key,
      project(schema, members.get(key.toLowerCase())),
    ]);
    return Object.fromEntries(kept.filter(([, member]) => member !== undefined));
  }
  const fits = type === 'integer' ? Number.isInteger(value) : typeof value === type && value !== '';
  return fits ? value : undefined;
}
