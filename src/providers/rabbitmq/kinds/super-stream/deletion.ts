import { unlessEmpty } from '../../../../data/lists.ts';
import { GONE } from '../../../../resource/define.ts';
import type { Action, Decision } from '../../../../sdk/kind.ts';
import { patchAction } from '../../../../sdk/kube/actions.ts';
import { asLastApplied } from '../../../../sdk/kube/children.ts';
import { isA, nameOf, type KubeObject, type Manifest } from '../../../../sdk/kube/objects.ts';
import { annotation, deletionPolicyOf, mayBeRetained } from '../../../../sdk/object-options.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import type { Report } from '../../../../sdk/status.ts';
import { ready } from '../../../../sdk/verdict.ts';
import type { Broker } from '../../api.ts';
import { total } from '../../broker/contents.ts';
import { referenceKey } from '../../broker/identity.ts';
import { hasUsedBroker } from '../../broker/locate.ts';
import { readOccupancies } from '../../broker/occupancy.ts';
import { finalizeOnBroker, type Removal } from '../../deletion.ts';
import type { BrokerSnapshot } from '../../facts.ts';
import { neighbours } from '../../neighbours.ts';
import { QUEUES } from '../../resources.ts';
import type { Named } from '../../schema.ts';
import type { Options } from '../../settings.ts';
import { conditionsOf, holdFor, isGuarded, type Flags } from '../queue-guards.ts';
import { resourcesOf, type SuperStreamSpec } from './parts.ts';

// The garbage collector deletes the parts: after the SuperStream, or under foreground deletion at once.
// Each stream has its own guard then, but it is the SuperStream that people look at, and annotate.

type Parent = BrokerSnapshot<SuperStreamSpec>;
type Stream = KubeObject<Named & Flags>;

const POLICY = 'hawser.dev/deletion-policy';

export function* finalizeSuperStream(parent: Parent, options: Options): Reads<Decision<never>> {
  const policyFor = (child: KubeObject): string | undefined => passedOn(parent.object, child);
  const streams = parent.children
    .filter((child): child is Stream => isA(child, QUEUES))
    .map((child) => withPolicy(child, policyFor(child)))
    .filter((stream) => !mayBeRetained(stream, options))
    .filter((stream) => isGuarded(conditionsOf(stream.spec, deletionPolicyOf(stream, options))));
  const { verdict, remember, destroys } =
    streams.length === 0
      ? GONE
      : yield* finalizeOnBroker(withPastOf(streams, parent), options, (broker) =>
          holdForStreams(parent, streams, broker, options),
        );
  return {
    verdict,
    remember,
    destroys,
    actions: parent.children.flatMap((child) => passOn(child, policyFor(child))),
    // Or Metacontroller would put the earlier policy back.
    children: parent.children.map((child) =>
      withPolicy(asLastApplied(child), annotation(parent.object, 'deletion-policy')),
    ),
  };
}

export function* retainSuperStream({ children }: Parent): Reads<Decision<never>> {
  return { verdict: ready(), actions: children.flatMap((child) => passOn(child, 'retain')) };
}

/** A SuperStream never meets the broker itself, so the status of a stream says whether it has been there. */
function withPastOf(streams: Stream[], parent: Parent): Parent {
  const { object } = parent;
  const used = streams.find((one) => referenceKey(one) === referenceKey(object) && hasUsedBroker(one));
  return used ? { ...parent, existed: true, object: { ...object, status: used.status as Report } } : parent;
}

function* holdForStreams(
  parent: Parent,
  streams: Stream[],
  broker: Broker,
  options: Options,
): Reads<Removal> {
  const { object, children } = parent;
  const { vhost } = object.spec;
  const parts = new Set(children.map(({ metadata }) => metadata.uid));
  const namedByOthers = (yield* neighbours<Stream>({ object, options }, QUEUES, { 'spec.vhost': vhost }))
    .filter(({ metadata }) => !parts.has(metadata.uid) && !metadata.deletionTimestamp)
    .map(({ spec }) => spec.name);
  const queues = yield* readOccupancies(broker, vhost);
  const guards = streams.flatMap((stream) => {
    const queue = namedByOthers.includes(stream.spec.name) ? undefined : queues.get(stream.spec.name);
    return queue ? [{ ...conditionsOf(stream.spec, deletionPolicyOf(stream, options)), queue }] : [];
  });
  const hold = yield* holdFor({ ...parent, broker }, guards);
  const atStake = guards.map(({ queue }) => queue);
  return hold ? { ...hold, destroys: [total('messages', atStake), total('consumers', atStake)] } : GONE;
}

/** The SuperStream's policy, or else one that was set on the part itself. A `retain` is never taken back. */
function passedOn(parent: KubeObject, child: KubeObject): string | undefined {
  const own = annotation(child, 'deletion-policy');
  if (own === 'retain') return own;
  const isInherited = own === asLastApplied(child).metadata.annotations?.[POLICY];
  return annotation(parent, 'deletion-policy') ?? (isInherited ? undefined : own);
}

function passOn(child: KubeObject, policy: string | undefined): Action<never>[] {
  if (annotation(child, 'deletion-policy') === policy) return [];
  const changes = { metadata: { annotations: { [POLICY]: policy ?? null } } };
  const summary = `pass the deletion policy on to ${nameOf(child)}`;
  return resourcesOf(child).map((resource) => patchAction(summary, resource, child, changes));
}

function withPolicy<T extends Pick<Manifest, 'metadata'>>(object: T, policy: string | undefined): T {
  const { [POLICY]: _, ...others } = object.metadata.annotations ?? {};
  const annotations = unlessEmpty({ ...others, ...(policy !== undefined && { [POLICY]: policy }) });
  return { ...object, metadata: { ...object.metadata, annotations } };
}
