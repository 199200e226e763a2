import { textIn } from '../../../data/json.ts';
import { byText } from '../../../data/lists.ts';
import { held } from '../../../sdk/guards.ts';
import { get } from '../../../sdk/kube/client.ts';
import { isA, nameOf, type KubeObject } from '../../../sdk/kube/objects.ts';
import { deletionPolicyOf, mayBePaused, mayBeRetained } from '../../../sdk/object-options.ts';
import type { Loss } from '../../../sdk/kind.ts';
import type { Reads } from '../../../sdk/requests.ts';
import { nameFault } from '../api.ts';
import { table } from '../broker/definitions.ts';
import { readOccupancies, readOccupancy, type Occupancy } from '../broker/occupancy.ts';
import { leaving, type Removal } from '../deletion.ts';
import { label } from '../label.ts';
import { neighbours } from '../neighbours.ts';
import type { Context } from '../parent.ts';
import { IN_A_VHOST, QUEUES, SUPER_STREAMS, USERS } from '../resources.ts';
import { RETAINED_OBJECT, RETAINED_QUEUE } from '../retention.ts';
import type { Named, Referring } from '../schema.ts';
import type { Buffer } from './links/buffers.ts';
import { withoutDeletedLinks } from './links/deleted-consumers.ts';
import { buffersOfEveryLink, federationBuffers, requireLinksInScope } from './links/federation-buffers.ts';
import { readParameters, UPSTREAM_SET } from './links/federation-links.ts';
import { bufferedMessages, spareBuffers } from './links/guards.ts';
import { shovelBuffers } from './links/shovel-buffers.ts';
import { buffersBehind } from './links/shovel-logins.ts';
import { firmest, GUARDED, holdFor, startingOver, type Flags, type Guard } from './queue-guards.ts';
import { spareRoutesInto } from './route-guards.ts';

// Deleting a vhost destroys all that is in it, whatever the objects in it say about being deleted.

type VhostContext = Context<Referring & { name: string }>;
type Resident = KubeObject<Named & Flags>;

/** The kinds that own objects in a vhost. */
export const OWNERS = [USERS, SUPER_STREAMS];

/** What to do instead of deleting the vhost, if what is in it stands in the way. */
export function* spareContents(context: VhostContext): Reads<Removal | undefined> {
  const { broker, spec, object, objectOptions } = context;
  const what = label('vhost', spec.name);
  const residents = yield* residentsOf(context);
  for (const resident of residents) {
    const why = yield* objection(context, resident);
    if (!why) continue;
    const otherwise = resident.metadata.deletionTimestamp
      ? 'see what that object waits for'
      : 'delete that object first';
    return startingOver(
      held(`Deleting ${what} would destroy what belongs to ${nameOf(resident)}, which ${why}`, otherwise),
    );
  }

  const marks = object.metadata.annotations ?? {};
  if (marks[RETAINED_OBJECT] !== undefined)
    return leaving(
      `${marks[RETAINED_OBJECT]} in ${what} was retained. If that no longer holds, delete the vhost there`,
    );
  const fed = yield* spareRoutesInto(context, spec.name);
  if (fed) return startingOver(fed);
  const hasSet = yield* hasUpstreamSet(context);
  if (hasSet && broker.scope) yield* requireLinksInScope(broker);
  const objects = new Map(residents.filter((one) => isA(one, QUEUES)).map((one) => [one.spec.name, one]));
  const isMarked = marks[RETAINED_QUEUE] !== undefined;
  if (objectOptions.deletionPolicy === 'delete' && objects.size === 0 && !isMarked) return undefined;

  const queues = yield* queuesOf(context, [...objects.keys()]);
  if (isMarked && queues.some(({ name }) => !objects.has(name)))
    return leaving(`a queue in ${what} was retained`);
  const guards = queues.flatMap((queue) => guardOf(context, queue, objects.get(queue.name)));
  const effect = hasSet
    ? 'whose upstream set restarts every federation link as it goes'
    : 'and with it a link';
  return firmest([
    yield* holdFor(context, guards),
    yield* spareBuffers(context, `${what}, ${effect},`, buffersOf(context, hasSet)),
  ]);
}

/** For a plan: the messages that its links keep outside the vhost, where its own count does not reach. */
export function* linkMessages(context: VhostContext): Reads<Loss[]> {
  function* outside(): Reads<Buffer[]> {
    return (yield* buffersOf(context, yield* hasUpstreamSet(context)))
      .map((one) => ({ ...one, queues: one.queues.filter(({ vhost }) => vhost !== context.spec.name) }))
      .filter(({ queues, unseen }) => queues.length > 0 || unseen);
  }
  return (yield* bufferedMessages(outside())).map((loss) => ({ ...loss, what: 'link messages' }));
}

function* hasUpstreamSet({ broker, spec }: VhostContext): Reads<boolean> {
  return (yield* readParameters(broker, UPSTREAM_SET, spec.name)).length > 0;
}

/** The links in a vhost, and the shovels into it, keep their queues at their sources, which may be anywhere. */
function* buffersOf(context: VhostContext, hasSet: boolean): Reads<Buffer[]> {
  const [{ broker }, vhost] = [context, context.spec.name];
  const buffers = yield* hasSet ? buffersOfEveryLink(broker) : federationBuffers(broker, vhost);
  for (const { name, value } of yield* readParameters(broker, 'shovel', vhost))
    buffers.push(...(yield* shovelBuffers(broker, { name: textIn(name), vhost }, table(value))));
  return [...buffers, ...(yield* buffersBehind(context, { vhost }))];
}

function* residentsOf(context: VhostContext): Reads<Resident[]> {
  const residents: Resident[][] = [];
  for (const resource of IN_A_VHOST) {
    const found = yield* neighbours<Resident>(context, resource, { 'spec.vhost': context.spec.name });
    residents.push(found.sort(byText(nameOf)));
  }
  return residents.flat();
}

function* objection({ objectOptions, options }: VhostContext, resident: Resident): Reads<string | undefined> {
  if (mayBeRetained(resident, options)) return 'is retained';
  if (mayBePaused(resident)) return 'is paused';
  if (resident.spec.deleteIfEmpty) return 'is guarded by spec.deleteIfEmpty';
  if (resident.spec.deleteIfUnused) return 'is guarded by spec.deleteIfUnused';
  const isGuardedQueue = isA(resident, QUEUES) && deletionPolicyOf(resident, options) === 'guarded';
  const counts = objectOptions.deletionPolicy === 'guarded' || isGuardedQueue;
  return counts && (yield* isAlive(resident)) ? 'is not being deleted' : undefined;
}

/** The garbage collector takes an object once its owners have gone, and those may wait for the vhost's queues too. */
function* isAlive({ metadata }: Resident): Reads<boolean> {
  const { deletionTimestamp, namespace, ownerReferences = [] } = metadata;
  if (deletionTimestamp) return false;
  for (const reference of ownerReferences) {
    const resource = OWNERS.find((one) => isA(reference, one));
    if (!resource) return true;
    const owner = yield* get(resource, namespace, reference.name, { maxAge: 1000, metadataOnly: true });
    if (owner?.metadata.uid === reference.uid && !owner.metadata.deletionTimestamp) return true;
  }
  return ownerReferences.length === 0;
}

/** A list may be short, so a queue that an object expects and the list lacks is asked for by name. */
function* queuesOf({ broker, spec }: VhostContext, expected: string[]): Reads<Occupancy[]> {
  const queues = yield* readOccupancies(broker, spec.name);
  for (const name of expected.filter((one) => !queues.has(one) && !nameFault(one))) {
    const queue = yield* readOccupancy(broker, spec.name, name);
    if (queue) queues.set(name, queue);
  }
  for (const [name, queue] of queues) queues.set(name, yield* withoutDeletedLinks(broker, queue));
  return [...queues.values()];
}

/** Under `delete` a Vhost still spares the messages that a Queue object would. */
function guardOf(
  { objectOptions, options }: VhostContext,
  queue: Occupancy,
  object: Resident | undefined,
): Guard[] {
  if (!object) return objectOptions.deletionPolicy === 'guarded' ? [{ ...GUARDED, queue }] : [];
  const isGuarded = deletionPolicyOf(object, options) === 'guarded';
  if (object.metadata.deletionTimestamp && !isGuarded && objectOptions.deletionPolicy === 'delete') return [];
  const override = isGuarded
    ? `annotate ${nameOf(object)} hawser.dev/deletion-policy=delete`
    : `have ${nameOf(object)} deleted first, which destroys them`;
  return [{ queue, ifEmpty: true, ifUnused: isGuarded, override }];
}
