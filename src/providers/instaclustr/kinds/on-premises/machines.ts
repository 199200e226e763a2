import { digest } from '../../../../data/digest.ts';
import { valueAt } from '../../../../data/paths.ts';
import type { Access, Action } from '../../../../sdk/kind.ts';
import { patchAction } from '../../../../sdk/kube/actions.ts';
import { create, get, isInstalled, list, remove } from '../../../../sdk/kube/client.ts';
import { changedCondition, type ConditionChange } from '../../../../sdk/kube/conditions.ts';
import {
  findObject,
  nameOf,
  PODS,
  SECRETS,
  SERVICES,
  type KubeObject,
  type Resource,
} from '../../../../sdk/kube/objects.ts';
import { remember, type Event, type Reads } from '../../../../sdk/requests.ts';
import type { Report } from '../../../../sdk/status.ts';
import { Problem, stall, stalled, waiting, type Verdict } from '../../../../sdk/verdict.ts';
import { CLUSTER_ID_LABEL, DATA_VOLUMES, INSTANCES, isOldFinalizer, MACHINES } from '../../resources.ts';
import type { ClusterObject, Context } from '../clusters/context.ts';
import { nodesOf, type RemoteCluster } from '../clusters/remote.ts';
import { checkAddresses } from './addresses.ts';
import { BUILT_FROM, NODE_ID_LABEL, partsOf, type Part, type Site } from './objects.ts';

// These objects have no owner, and actions write them. As children, a foreground deletion of the cluster's
// object would destroy the nodes' disks at once, whatever `retain` or a two-factor delete went on to say.

/** In the order of their deletion. */
const KINDS = [MACHINES, INSTANCES, DATA_VOLUMES, SERVICES];
const CONDITION = 'MachinesReady';
/** What is left of a Service's 63 characters after `gateway-service-gateway-vm-`. */
const USABLE_NAME = /^[a-z0-9-]{1,36}$/;

export const ON_PREMISES_ACCESS: Access[] = [
  ...[MACHINES, DATA_VOLUMES, SERVICES].map((resource): Access => ({
    resource,
    verbs: ['get', 'list', 'create', 'patch', 'delete'],
  })),
  { resource: INSTANCES, verbs: ['list', 'patch', 'delete'] },
  { resource: PODS, verbs: ['list'] },
];

interface MachinePlan {
  actions: Action<never>[];
  condition: ConditionChange;
  /** Why no machine can be built. */
  obstacle?: Verdict;
}

interface Built {
  resource: Resource;
  object: KubeObject;
}

const isAutomated = ({ object }: Context): boolean => object.spec.onPremisesSpec?.enableAutomation === true;

export function* requireSite(context: Context): Reads<void> {
  const obstacle = isAutomated(context) ? yield* findObstacle(context) : undefined;
  if (obstacle) throw new Problem(obstacle);
}

export function* planMachines(context: Context, remote: RemoteCluster): Reads<MachinePlan> {
  const spec = context.object.spec.onPremisesSpec;
  const idle = { actions: [], condition: { type: CONDITION } };
  if (!spec?.enableAutomation) return idle;
  const obstacle = yield* findObstacle(context);
  if (obstacle) return { ...idle, obstacle };

  const built = yield* listBuilt(context, remote.id, [MACHINES, DATA_VOLUMES, SERVICES]);
  const objects = built.map(({ object }) => object);
  const slots = assignSlots(context, remote, objects);
  const { namespace, name } = context.object.metadata;
  const site: Site = {
    namespace,
    name,
    spec,
    clusterId: remote.id,
    dataCentreId: remote.dataCentres[0]?.id ?? '',
    isPrivate: remote.privateNetworkCluster === true,
    ports: context.app.machinePorts?.(remote) ?? {},
    exposedPorts: context.app.exposedPorts,
    nodes: nodesOf(remote).map(({ id, rack }) => ({ id, rack, slot: slots[id] ?? 0 })),
  };
  const missing = partsOf(site).filter(
    ({ resource, manifest }) => !findObject(objects, resource, namespace, manifest.metadata.name),
  );

  const pods = yield* list(PODS, {
    namespace,
    labelSelector: `${CLUSTER_ID_LABEL}=${remote.id},node=worker-node`,
  });
  const condition = checkAddresses(site, nodesOf(remote), pods, objects) ?? inOrder(site, objects);
  return {
    condition: { ...condition, type: CONDITION },
    actions: [
      ...built.filter(({ object }) => object.metadata.deletionTimestamp).flatMap(release),
      ...(remote.status === 'DELETING' ? [] : missing.map((part) => build(part, site, slots))),
    ],
  };
}

export function addressWarnings(before: Report, after: Report): Event[] {
  const { reason, message = '' } = changedCondition(before, after, CONDITION) ?? {};
  return reason === 'AddressMismatch' ? [{ type: 'Warning', reason, message }] : [];
}

/** For a cluster that is gone. */
export function* removeMachines(context: Context, clusterId: string): Reads<Action<never>[]> {
  if (!context.object.spec.onPremisesSpec && !context.memory.facts.slots) return [];
  if (!context.options.kubevirt) {
    if (isAutomated(context))
      throw stall(
        'KubeVirtDisabled',
        'The cluster is gone, but Hawser needs --kubevirt to delete its machines',
      );
    return [];
  }
  return (yield* listBuilt(context, clusterId, KINDS)).flatMap((built) => [
    ...release(built),
    { summary: `delete ${nameOf(built.object)}`, run: () => remove(built.resource, built.object) },
  ]);
}

/** For a retained cluster: once its object is gone, nothing else would remove the old finalizers. */
export function* releaseMachines(context: Context, clusterId: string | undefined): Reads<Action<never>[]> {
  if (!isAutomated(context) || !context.options.kubevirt || clusterId === undefined) return [];
  return (yield* listBuilt(context, clusterId, KINDS)).flatMap(release);
}

/** Why no machine could be built from this manifest. */
export function siteFaults({ metadata, spec }: ClusterObject): string[] {
  if (!spec.onPremisesSpec?.enableAutomation) return [];
  const { sshGatewayCPU, sshGatewayMemory, cloudInitScriptRef: _, ...needed } = spec.onPremisesSpec;
  const isPrivate = spec.privateNetwork ?? spec.privateNetworkCluster;
  const unfit = Object.entries({ ...needed, ...(isPrivate && { sshGatewayCPU, sshGatewayMemory }) })
    .filter(
      ([key, value]) => !value || (/Size$|Memory$/.test(key) && !/^\d+([KMGTPE]i)?$/.test(String(value))),
    )
    .map(([key]) => `spec.onPremisesSpec.${key} needs a valid value`);
  if (valueAt(spec, 'dataCentres[0].cloudProvider') !== 'ONPREMISES')
    unfit.push('spec.onPremisesSpec needs the cloudProvider ONPREMISES');
  if (valueAt(spec, 'dataCentres[1]')) unfit.push('spec.onPremisesSpec allows one data centre');
  if (!USABLE_NAME.test(metadata.name))
    unfit.push('Machines are named after the object, which allows 36 characters and no dots');
  return unfit;
}

function* findObstacle({ options, object }: Context): Reads<Verdict | undefined> {
  const { metadata, spec } = object;
  if (!options.kubevirt) {
    return stalled(
      'KubeVirtDisabled',
      'spec.onPremisesSpec.enableAutomation needs Hawser, and its manifests, to be given --kubevirt',
    );
  }
  const unfit = siteFaults(object);
  if (unfit.length > 0) return stalled('InvalidSpec', unfit.join('; '));

  for (const resource of [MACHINES, DATA_VOLUMES]) {
    if (yield* isInstalled(resource)) continue;
    return waiting(
      'KubeVirtMissing',
      `KubeVirt and CDI must be installed: there is no ${resource.kind} in ${resource.apiVersion}`,
    );
  }
  const { cloudInitScriptRef } = spec.onPremisesSpec ?? {};
  const script = cloudInitScriptRef?.name ?? '';
  if (yield* get(SECRETS, metadata.namespace, script, { metadataOnly: true })) return undefined;
  const why = 'a machine can mount its cloud-init script only from its own namespace';
  return waiting('SecretNotFound', `Secret ${metadata.namespace}/${script} does not exist; ${why}`);
}

function* listBuilt({ object }: Context, clusterId: string, kinds: Resource[]): Reads<Built[]> {
  const built: Built[] = [];
  for (const resource of kinds) {
    const found = yield* list(resource, {
      namespace: object.metadata.namespace,
      labelSelector: `${CLUSTER_ID_LABEL}=${clusterId}`,
    });
    built.push(...found.map((each) => ({ resource, object: each })));
  }
  return built;
}

/** A node keeps its number whatever order the API lists it in, and no number is used twice: disks go by it. */
function assignSlots(context: Context, remote: RemoteCluster, built: KubeObject[]): Record<string, number> {
  const slots = { ...context.memory.facts.slots };
  const used = Object.values(slots);
  for (const { metadata } of built) {
    const slot = /^node-(?:vm|(?:os-)?data-volume-pvc)-(\d+)-/.exec(metadata.name)?.[1];
    if (slot === undefined) continue;
    const nodeId = metadata.labels?.[NODE_ID_LABEL];
    if (nodeId) slots[nodeId] ??= Number(slot);
    used.push(Number(slot));
  }
  let next = Math.max(-1, ...used) + 1;
  for (const { id } of nodesOf(remote)) slots[id] ??= next++;
  return slots;
}

function build(
  { resource, manifest }: Part,
  { clusterId, namespace }: Site,
  slots: Record<string, number>,
): Action<never> {
  return {
    summary: `create ${nameOf(manifest)}`,
    *run() {
      yield* remember({ facts: { slots } });
      if (yield* create(resource, manifest)) return;
      const holder = yield* get(resource, namespace, manifest.metadata.name, { live: true });
      if (holder?.metadata.labels?.[CLUSTER_ID_LABEL] === clusterId) return;
      // Going on would boot a new node from another cluster's disk.
      throw stall(
        'NameTaken',
        `${nameOf(manifest)} exists, and is not this cluster's; delete it, or rename this object`,
      );
    },
  };
}

function release({ resource, object }: Built): Action<never>[] {
  const { finalizers = [] } = object.metadata;
  if (!finalizers.some(isOldFinalizer)) return [];
  return [
    patchAction(`remove the old finalizer from ${nameOf(object)}`, resource, object, {
      metadata: { finalizers: finalizers.filter((name) => !isOldFinalizer(name)) },
    }),
  ];
}

/** Machines are never changed or removed while the cluster lives, so the user is told where that shows. */
function inOrder(site: Site, built: KubeObject[]): Omit<ConditionChange, 'type'> {
  const wanted = new Set([site.dataCentreId, ...site.nodes.map(({ id }) => id)]);
  const notes = built
    .filter(({ kind }) => kind === MACHINES.kind)
    .flatMap(({ metadata: { name, labels, annotations } }) => {
      if (!wanted.has(labels?.[NODE_ID_LABEL] ?? ''))
        return [`${name} serves no node any more, and can be deleted`];
      const source = annotations?.[BUILT_FROM];
      return source && source !== digest(site.spec)
        ? [`${name} was built from an earlier onPremisesSpec`]
        : [];
    });
  return { status: 'True', reason: 'AddressesMatch', message: notes.join('; ') };
}
