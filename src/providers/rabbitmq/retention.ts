import type { Action } from '../../sdk/kind.ts';
import { patchAction } from '../../sdk/kube/actions.ts';
import { isA, nameOf, type KubeObject } from '../../sdk/kube/objects.ts';
import { orProblem, type Reads } from '../../sdk/requests.ts';
import { Problem } from '../../sdk/verdict.ts';
import { hasSay, mayConcern } from './broker/identity.ts';
import { onItsBroker } from './neighbours.ts';
import { QUEUES, VHOSTS } from './resources.ts';
import type { InVhost, Referring } from './schema.ts';
import type { Options } from './settings.ts';

type Referrer = KubeObject<Referring>;

/** On a Vhost: the name of a queue in it that was retained when its object was deleted. */
export const RETAINED_QUEUE = 'state.hawser.dev/retained-queue';
/** The same for any other kind, with the object's kind and name. */
export const RETAINED_OBJECT = 'state.hawser.dev/retained-object';

/** A retained object goes at once, so in a prune of both, its Vhost would never learn of it. */
export function* markVhosts(
  object: KubeObject<InVhost & { name?: string }>,
  options: Options,
): Reads<Action<never>[]> {
  const [mark, value] = isA(object, QUEUES)
    ? [RETAINED_QUEUE, object.spec.name]
    : [RETAINED_OBJECT, nameOf(object)];
  const vhosts: Referrer[] = [];
  for (const vhost of yield* onItsBroker({ object, options }, VHOSTS, { 'spec.name': object.spec.vhost })) {
    if (vhost.metadata.annotations?.[mark] !== undefined) continue;
    const isShared = yield* orProblem(haveAccess(object, vhost, options));
    // `retain` is the way out of an outage too, so it does not wait for a broker to say who has access.
    if (isShared instanceof Problem && isShared.verdict.reason === 'KubernetesError') throw isShared;
    if (isShared === true) vhosts.push(vhost);
  }
  return vhosts.map((vhost) =>
    patchAction(`note on ${nameOf(vhost)} that something in it is retained`, VHOSTS, vhost, {
      metadata: { annotations: { [mark]: value } },
    }),
  );
}

/** What a Vhost remembers must outlast its rename. */
export function passMarksOn(vhost: KubeObject, successor: KubeObject): Action<never>[] {
  const marks = Object.entries(vhost.metadata.annotations ?? {}).filter(
    ([key]) =>
      [RETAINED_QUEUE, RETAINED_OBJECT].includes(key) && successor.metadata.annotations?.[key] === undefined,
  );
  const changes = { metadata: { annotations: Object.fromEntries(marks) } };
  const summary = `note on ${nameOf(successor)} that something in it is retained`;
  return marks.length > 0 ? [patchAction(summary, VHOSTS, successor, changes)] : [];
}

function* haveAccess(object: Referrer, vhost: Referrer, options: Options): Reads<boolean> {
  return (yield* mayConcern(object, vhost, options)) && (yield* hasSay(vhost, object, options));
}
