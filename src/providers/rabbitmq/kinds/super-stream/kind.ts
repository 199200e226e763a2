import Type from 'typebox';
import { defineKind, type Access, type Action, type Decision } from '../../../../sdk/kind.ts';
import { takeOver } from '../../../../sdk/kube/actions.ts';
import { CHILD_LABEL } from '../../../../sdk/kube/children.ts';
import { findObject, isA, nameOf, type KubeObject } from '../../../../sdk/kube/objects.ts';
import { hasController, isOwnedBy } from '../../../../sdk/kube/owner-references.ts';
import { objectOf, optionalList, text } from '../../../../sdk/schema.ts';
import { storedVerdict, type Report } from '../../../../sdk/status.ts';
import { invalidSpec, ready, stall, stalled, waiting, type Verdict } from '../../../../sdk/verdict.ts';
import {
  isBorrowed,
  locateBroker,
  LOCATING_ACCESS,
  relatedToBroker,
  requireScopeKept,
} from '../../broker/locate.ts';
import { Facts, type BrokerSnapshot } from '../../facts.ts';
import { inOperatorsWords, type KindFactory } from '../../parent.ts';
import { QUEUES, SUPER_STREAMS } from '../../resources.ts';
import { NAME_RULES, rabbitmqClusterReference, REFERENCE_RULES, vhost } from '../../schema.ts';
import { finalizeSuperStream, retainSuperStream } from './deletion.ts';
import {
  MAX_PARTITIONS,
  PARENT_LABEL,
  PART_KINDS,
  partsOf,
  resourcesOf,
  routingKeysOf,
  type Part,
  type SuperStreamSpec,
} from './parts.ts';

type Parent = BrokerSnapshot<SuperStreamSpec, { partitions: string[] }>;

const Schema = objectOf(
  'A partitioned stream. It owns an Exchange, and a Queue and a Binding for each partition.',
  {
    name: text(
      'Required, but not used: what is on the broker is named after `metadata.name`. Cannot be changed.',
    ),
    vhost,
    partitions: Type.Integer({
      description: `How many streams, at most ${MAX_PARTITIONS}. Can only grow.`,
      default: 3,
    }),
    routingKeys: optionalList(
      'One for each partition; `0`, `1` and so on if absent. Can only be added to at the end.',
      Type.String(),
    ),
    rabbitmqClusterReference,
  },
);

export const superStream: KindFactory = (options) =>
  defineKind<typeof Schema, { partitions: string[] }, typeof Facts>({
    resource: SUPER_STREAMS,
    driftPolicies: ['correct', 'report', 'block'],
    spec: Schema,
    facts: Facts,
    rules: [
      ...REFERENCE_RULES,
      ...NAME_RULES,
      {
        cel: 'self.partitions >= oldSelf.partitions',
        message: 'partitions can only grow',
        field: 'partitions',
      },
      // Comparing the keys themselves would exceed the API server's budget; `requireNoLoss` does that.
      {
        cel:
          'size(oldSelf.?routingKeys.orValue([])) == 0 ? size(self.?routingKeys.orValue([])) == 0 : ' +
          'size(self.?routingKeys.orValue([])) >= size(oldSelf.routingKeys)',
        message: 'routingKeys can only be added to at the end, and only if there were some from the start',
        field: 'routingKeys',
      },
    ],
    crd: {
      categories: ['rabbitmq'],
      status: Type.Object({
        partitions: optionalList("The streams' names, in order.", Type.String()),
      }),
    },
    children: PART_KINDS.map((resource) => ({ resource })),
    access: [
      ...LOCATING_ACCESS,
      ...PART_KINDS.map((resource): Access => ({ resource, verbs: ['list', 'patch'], related: true })),
    ],
    related: (object) => [
      ...(isBorrowed(object) ? relatedToBroker(object) : []),
      // Until they are taken over, the parts that the topology operator made are visible only this way.
      ...PART_KINDS.map((resource) => ({
        resource,
        namespace: object.metadata.namespace,
        names: partsOf(object)
          .filter((part) => part.resource === resource)
          .map(({ manifest }) => manifest.metadata.name),
      })),
    ],

    *decide(snapshot) {
      yield* requireScopeKept(snapshot.object);
      return decide(snapshot);
    },
    finalize: (parent) => finalizeSuperStream(parent, options),
    retain: retainSuperStream,
    *assumeReady(object) {
      yield* locateBroker(object, options);
      return {};
    },
    formatStatus: inOperatorsWords,
  });

function decide(parent: Parent): Decision<{ partitions: string[] }> {
  const { object, children, related } = parent;
  const parts = partsOf(object);
  const partitions = routingKeysOf(object.spec).map((key) => `${object.metadata.name}-${key}`);
  const among = (objects: readonly KubeObject[], { resource, manifest }: Part): KubeObject | undefined =>
    findObject(objects, resource, object.metadata.namespace, manifest.metadata.name);

  requireValid(object.spec);
  requireNoLoss(parent, parts, partitions);
  const strays = parts.flatMap((part) => (among(children, part) ? [] : (among(related, part) ?? [])));
  const unready = parts
    .map((part) => trouble(part, among(children, part) ?? among(related, part)))
    .find(Boolean);
  const { name } = object.metadata;
  const note = object.spec.name === name ? '' : `On the broker it is named "${name}": spec.name is not used`;
  return {
    verdict: unready ?? ready(undefined, note),
    actions: strays.flatMap((stray) => takeOverStray(object, stray)),
    children: parts.map(({ manifest }) => manifest),
    status: { partitions },
  };
}

export function requireValid({ partitions, routingKeys = [] }: SuperStreamSpec): void {
  if (partitions < 0 || partitions > MAX_PARTITIONS) {
    throw invalidSpec(`spec.partitions must be from 0 to the limit of ${MAX_PARTITIONS}`);
  }
  if (routingKeys.length > 0 && routingKeys.length !== partitions) {
    throw invalidSpec(`spec.routingKeys has ${routingKeys.length} keys for ${partitions} partitions`);
  }
  if (new Set(routingKeys).size < routingKeys.length) throw invalidSpec('spec.routingKeys has a key twice');
}

/** A child that is left out is deleted, and its stream with it. The status alone may be missing or old. */
function requireNoLoss({ object, children }: Parent, parts: Part[], partitions: string[]): void {
  const wanted = new Map(parts.map(({ manifest }) => [manifest.metadata.name, manifest.spec.name]));
  const streams = children.filter((child) => isA(child, QUEUES)) as KubeObject<{ name: string }>[];
  const lost =
    streams.find(({ metadata, spec }) => wanted.get(metadata.name) !== spec.name)?.spec.name ??
    object.status?.partitions?.find((name, index) => partitions[index] !== name);
  if (lost === undefined) return;
  const advice = 'partitions and routingKeys can only be added to';
  throw stall('PartitionWouldBeLost', `The spec drops or moves the stream "${lost}"; ${advice}`);
}

function trouble({ manifest }: Part, child: KubeObject | undefined): Verdict | undefined {
  const status = (child?.status ?? {}) as Report;
  const verdict =
    status.observedGeneration === child?.metadata.generation ? storedVerdict(status) : undefined;
  if (verdict?.state === 'ready' && !child?.metadata.deletionTimestamp) return undefined;
  if (verdict?.state === 'stalled') return stalled('PartStalled', `${nameOf(manifest)}: ${verdict.message}`);
  const why = verdict?.message ? `: ${verdict.message}` : '';
  return waiting('WaitingForPart', `Waiting for ${nameOf(manifest)}${why}`);
}

/** Takes a part that the topology operator made. Any other object of that name is someone else's. */
function takeOverStray(parent: KubeObject, stray: KubeObject): Action<never>[] {
  const { labels = {} } = stray.metadata;
  if (labels[CHILD_LABEL] === parent.metadata.uid) return [];
  const isOurs =
    isOwnedBy(stray, parent) || (labels[PARENT_LABEL] === parent.metadata.name && !hasController(stray));
  if (!isOurs) throw stall('NameTaken', `${nameOf(stray)} exists, and is no part of this SuperStream`);
  return resourcesOf(stray).map((resource) => takeOver(resource, stray, parent));
}
