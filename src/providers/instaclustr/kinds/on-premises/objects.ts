import { digest } from '../../../../data/digest.ts';
import { SERVICES, type Manifest, type Resource } from '../../../../sdk/kube/objects.ts';
import { CLUSTER_ID_LABEL, DATA_VOLUMES, MACHINES } from '../../resources.ts';
import type { OnPremisesSpec } from '../clusters/spec.ts';

export const NODE_ID_LABEL = 'nodeID';
const WORKER = { node: 'worker-node' };
/** A digest of the `onPremisesSpec` that a machine was built from. */
export const BUILT_FROM = 'state.hawser.dev/built-from';

export interface Site {
  namespace: string;
  name: string;
  spec: OnPremisesSpec;
  clusterId: string;
  dataCentreId: string;
  isPrivate: boolean;
  ports: Record<string, number>;
  exposedPorts?: Record<string, number>;
  /** `slot` is the number in the names of a node's objects. */
  nodes: { id: string; rack: string | undefined; slot: number }[];
}

export interface Part {
  resource: Resource;
  manifest: Manifest;
}

interface Machine {
  name: string;
  nodeId: string;
  labels: Record<string, string | undefined>;
  cpu: number | undefined;
  memory: string | undefined;
  osVolume: string;
  dataVolume?: string;
  /** The name of its LoadBalancer Service, if it has one. */
  publicService?: string;
}

const nodeMachineName = (name: string, slot: number): string => `node-vm-${slot}-${name}`;
export const nodeServiceName = (name: string, slot: number): string =>
  `node-service-${nodeMachineName(name, slot)}`;

/** Everything that the cluster runs on, with each disk before the machine that mounts it. */
export function partsOf(site: Site): Part[] {
  const { name, spec, isPrivate } = site;
  const machines = site.nodes.map(({ id, rack, slot }): Machine => ({
    name: nodeMachineName(name, slot),
    nodeId: id,
    labels: { ...WORKER, nodeRack: rack },
    cpu: spec.nodeCPU,
    memory: spec.nodeMemory,
    osVolume: `node-os-data-volume-pvc-${slot}-${name}`,
    dataVolume: `node-data-volume-pvc-${slot}-${name}`,
    publicService: isPrivate ? undefined : nodeServiceName(name, slot),
  }));
  const gateway: Machine = {
    name: `gateway-vm-${name}`,
    nodeId: site.dataCentreId,
    labels: { nodeRack: 'ssh-gateway-rack' },
    cpu: spec.sshGatewayCPU,
    memory: spec.sshGatewayMemory,
    osVolume: `gateway-data-volume-pvc-${name}`,
    publicService: `gateway-service-gateway-vm-${name}`,
  };
  const headless = part(
    site,
    SERVICES,
    `kubevirt-${name}`,
    {},
    {
      clusterIP: 'None',
      ports: servicePorts(site.ports),
      selector: { [CLUSTER_ID_LABEL]: site.clusterId, ...WORKER },
    },
  );
  return [
    ...[...(isPrivate ? [gateway] : []), ...machines].flatMap((machine) => machineParts(site, machine)),
    ...(machines.length > 0 ? [headless] : []),
  ];
}

function machineParts(site: Site, machine: Machine): Part[] {
  const { spec } = site;
  const identity = { [NODE_ID_LABEL]: machine.nodeId };
  const selector = { ...identity, 'kubevirt.io/domain': machine.name };
  const volume = (name: string, storage: string, source: object): Part =>
    part(site, DATA_VOLUMES, name, identity, {
      source,
      pvc: {
        accessModes: ['ReadWriteOnce'],
        resources: { requests: { storage } },
        storageClassName: spec.storageClassName,
      },
    });
  const ports = servicePorts({ ssh: 22, ...(!site.isPrivate && { ...site.ports, ...site.exposedPorts }) });
  const service = (name: string, type: string): Part =>
    part(site, SERVICES, name, identity, { type, ports, selector });

  const labels = { [CLUSTER_ID_LABEL]: site.clusterId, ...selector, ...machine.labels };
  const virtualMachine = part(site, MACHINES, machine.name, labels, {
    runStrategy: 'Always',
    template: { metadata: { labels }, spec: instanceSpec(site, machine) },
  });
  virtualMachine.manifest.metadata.annotations = { [BUILT_FROM]: digest(spec) };
  return [
    volume(machine.osVolume, spec.osDiskSize, { http: { url: spec.osImageURL } }),
    ...(machine.dataVolume ? [volume(machine.dataVolume, spec.dataDiskSize, { blank: {} })] : []),
    virtualMachine,
    ...(machine.publicService ? [service(machine.publicService, 'LoadBalancer')] : []),
    service(`cluster-ip-${machine.name}`, 'ClusterIP'),
  ];
}

function instanceSpec(site: Site, { name, cpu, memory, osVolume, dataVolume }: Machine): object {
  const direct = { io: 'native', cache: 'none', disk: { bus: 'virtio' } };
  const claim = (claimName: string): object => ({ persistentVolumeClaim: { claimName } });
  const drives = [
    { name: 'boot', disk: { ...direct, bootOrder: 1 }, volume: claim(osVolume) },
    {
      name: 'cloud-init',
      disk: { cache: 'none' },
      volume: { cloudInitNoCloud: { secretRef: { name: site.spec.cloudInitScriptRef.name } } },
    },
    // The vendor's cloud-init script finds the data disk by this serial.
    ...(dataVolume
      ? [{ name: `data-disk-0-${name}`, disk: { ...direct, serial: 'DATADISK' }, volume: claim(dataVolume) }]
      : []),
  ];
  return {
    hostname: name,
    subdomain: `kubevirt-${site.name}`,
    domain: {
      resources: { requests: { cpu: String(cpu), memory } },
      devices: {
        disks: drives.map((drive) => ({ name: drive.name, ...drive.disk })),
        interfaces: [{ name: 'default', bridge: {} }],
      },
    },
    networks: [{ name: 'default', pod: {} }],
    volumes: drives.map((drive) => ({ name: drive.name, ...drive.volume })),
  };
}

function part(site: Site, resource: Resource, name: string, labels: object, spec: object): Part {
  const { apiVersion, kind } = resource;
  const metadata = {
    name,
    namespace: site.namespace,
    labels: { [CLUSTER_ID_LABEL]: site.clusterId, ...labels },
  };
  return { resource, manifest: { apiVersion, kind, metadata, spec } };
}

const servicePorts = (ports: Site['ports']): object[] =>
  Object.entries(ports).map(([name, port]) => ({ name, port, targetPort: port }));
