import { amend } from '../../../engine/actions.ts';
import { isRetained, mayBeRetained } from '../../../engine/controls.ts';
import type { Snapshot } from '../../../engine/kind.ts';
import { nameOf, type KubeObject } from '../../../engine/objects.ts';
import type { Reads } from '../../../engine/requests.ts';
import { ready } from '../../../engine/verdict.ts';
import { haveCountersSettled, readOccupancies, type Occupancy } from '../broker/occupancy.ts';
import { label } from '../broker/prerequisites.ts';
import { held, leaving, type Removal } from '../deletion.ts';
import { QUEUES, VHOSTS } from '../resources.ts';
import type { Named, Referring } from '../schema.ts';
import type { Options } from '../settings.ts';
import { neighbours, type Context } from '../topology.ts';
import type { Guarded } from './queue-guards.ts';

// Deleting a vhost destroys its queues, whatever their objects say about being deleted.

/** On a Vhost: the name of a queue in it that was retained when its object was deleted. */
const RETAINED_QUEUE = 'state.hawser.dev/retained-queue';

/** A retained Queue's object goes at once, so in a prune of both, the Vhost would never learn of it. */
export function* markVhosts({ object }: Snapshot<Named>, options: Options): Reads<Removal> {
  const vhosts = yield* neighbours({ object, options }, VHOSTS, { 'spec.name': object.spec.vhost });
  const actions = vhosts
    .filter(
      (vhost) => vhost.metadata.annotations?.[RETAINED_QUEUE] === undefined && !isRetained(vhost, options),
    )
    .map((vhost) =>
      amend(`note on ${nameOf(vhost)} that a queue in it is retained`, VHOSTS, vhost, {
        metadata: { annotations: { [RETAINED_QUEUE]: object.spec.name } },
      }),
    );
  return { verdict: ready(), actions };
}

/** What to do instead of deleting the vhost, if its queues stand in the way. */
export function* spareQueues(context: Context<Referring & { name: string }>): Reads<Removal | undefined> {
  const { broker, spec, object, options } = context;
  const what = label('vhost', spec.name);
  const objects = yield* neighbours<KubeObject<Guarded>>(context, QUEUES, { 'spec.vhost': spec.name });
  const isMarked = object.metadata.annotations?.[RETAINED_QUEUE] !== undefined;
  if (objects.length === 0 && !isMarked) return undefined;

  const queues = yield* readOccupancies(broker, spec.name);
  let isUnsure = false;
  for (const one of objects) {
    const queue = queues.get(one.spec.name);
    if (!queue) continue;
    const why = objection(one, queue, options);
    if (why)
      return held(
        `Deleting ${what} would destroy the queue of ${nameOf(one)}, which ${why}. Delete that first`,
      );
    const isCounted = queue.messages === 0 && (queue.type === 'classic' || haveCountersSettled(context));
    if (!isCounted && !one.metadata.deletionTimestamp) isUnsure = true;
  }
  if (isUnsure) return held(`Waiting for the broker's statistics on the queues in ${what} to catch up`);

  const named = new Set(objects.map((one) => one.spec.name));
  const hasUnnamed = [...queues.keys()].some((name) => !named.has(name));
  return isMarked && hasUnnamed ? leaving(`a queue in ${what} was retained`) : undefined;
}

function objection(object: KubeObject<Guarded>, queue: Occupancy, options: Options): string | undefined {
  if (mayBeRetained(object, options)) return 'is retained';
  if (object.spec.deleteIfEmpty || object.spec.deleteIfUnused) return 'is guarded';
  return queue.messages && !object.metadata.deletionTimestamp ? 'holds messages' : undefined;
}
