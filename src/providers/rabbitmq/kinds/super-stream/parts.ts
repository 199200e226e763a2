import { isA, type KubeObject, type Manifest, type Resource } from '../../../../sdk/kube/objects.ts';
import { BINDINGS, EXCHANGES, QUEUES } from '../../resources.ts';
import type { Named } from '../../schema.ts';

export interface SuperStreamSpec extends Named {
  partitions: number;
  routingKeys?: string[];
}

export interface Part {
  resource: Resource;
  manifest: Manifest & { spec: Record<string, unknown> };
}

export const PART_KINDS = [EXCHANGES, QUEUES, BINDINGS];
export const MAX_PARTITIONS = 1000;
export const PARENT_LABEL = 'rabbitmq.com/super-stream';
const KEY_LABEL = 'rabbitmq.com/super-stream-routing-key';

/** The parts do the work, so these annotations are theirs to obey. */
const PASSED_ON = [
  'deletion-policy',
  'drift-policy',
  'ignore-drift',
  'interval',
  'reconcile-requested-at',
].map((key) => `hawser.dev/${key}`);

export function routingKeysOf({ partitions, routingKeys }: SuperStreamSpec): string[] {
  const keys = routingKeys?.length ? routingKeys : undefined;
  return (
    keys?.slice(0, MAX_PARTITIONS) ??
    Array.from({ length: Math.min(partitions, MAX_PARTITIONS) }, (_, at) => `${at}`)
  );
}

/** Named as the topology operator named them, after the object and not after `spec.name`. */
export function partsOf({ metadata, spec }: KubeObject<SuperStreamSpec>): Part[] {
  const { name, namespace } = metadata;
  const reference = spec.rabbitmqClusterReference;
  const shared = {
    vhost: spec.vhost,
    rabbitmqClusterReference: { ...reference, namespace: reference.namespace || namespace },
  };
  const annotations = Object.entries(metadata.annotations ?? {}).filter(([key]) => PASSED_ON.includes(key));

  function part(resource: Resource, suffix: string, fields: object, key?: string): Part {
    const labels = Object.entries({ [PARENT_LABEL]: name, [KEY_LABEL]: key }).filter(isLabel);
    const own = {
      name: `${name}-${suffix}`,
      namespace,
      labels: Object.fromEntries(labels),
      ...(annotations.length > 0 && { annotations: Object.fromEntries(annotations) }),
    };
    const { apiVersion, kind } = resource;
    return { resource, manifest: { apiVersion, kind, metadata: own, spec: { ...fields, ...shared } } };
  }

  return [
    part(EXCHANGES, 'exchange', { name, durable: true }),
    ...routingKeysOf(spec).flatMap((key, index) => {
      const stream = `${name}-${key}`;
      const route = { source: name, destination: stream, destinationType: 'queue', routingKey: key };
      return [
        part(QUEUES, `partition-${index}`, { name: stream, type: 'stream', durable: true }, key),
        part(
          BINDINGS,
          `binding-${index}`,
          { ...route, arguments: { 'x-stream-partition-order': index } },
          key,
        ),
      ];
    }),
  ];
}

export function resourcesOf(part: KubeObject): Resource[] {
  return PART_KINDS.filter((resource) => isA(part, resource));
}

/** A routing key can be any text; a label cannot. */
function isLabel(entry: [string, string | undefined]): entry is [string, string] {
  return entry[1] !== undefined && /^([a-z\d]([\w.-]{0,61}[a-z\d])?)?$/i.test(entry[1]);
}
