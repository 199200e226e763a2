import type { Action, Decision, Snapshot } from '../../sdk/kind.ts';
import { patchAction } from '../../sdk/kube/actions.ts';
import { isA, nameOf, type KubeObject } from '../../sdk/kube/objects.ts';
import { orProblem, type Reads } from '../../sdk/requests.ts';
import { Problem, ready } from '../../sdk/verdict.ts';
import { answerToEachOther } from './broker/identity.ts';
import { onItsBroker } from './neighbours.ts';
import { QUEUES, VHOSTS } from './resources.ts';
import type { InVhost, Referrer } from './schema.ts';
import type { Options } from './settings.ts';

/** On a Vhost: the name of a queue in it that was retained when its object was deleted. */
export const RETAINED_QUEUE = 'state.hawser.dev/retained-queue';
/** The same for any other kind, with the object's kind and name. */
export const RETAINED_OBJECT = 'state.hawser.dev/retained-object';

/** A retained object goes at once, so in a prune of both, its Vhost would never learn of it. */
export function* retainInVhost(
  snapshot: Snapshot<unknown>,
  successor: KubeObject | undefined,
  options: Options,
): Reads<Decision<never>> {
  // What another object goes on managing is not left behind.
  if (successor) return { verdict: ready() };
  const object = snapshot.object as KubeObject<InVhost & { name?: string }>;
  const [mark, value] = isA(object, QUEUES)
    ? [RETAINED_QUEUE, object.spec.name]
    : [RETAINED_OBJECT, nameOf(object)];
  const vhosts: Referrer[] = [];
  for (const vhost of yield* onItsBroker({ object, options }, VHOSTS, { 'spec.name': object.spec.vhost })) {
    if (vhost.metadata.annotations?.[mark] !== undefined) continue;
    const isShared = yield* orProblem(answerToEachOther(object, vhost, options));
    // `retain` is the way out of an outage too, so it does not wait for a broker to say who has access.
    if (isShared instanceof Problem && isShared.verdict.reason === 'KubernetesError') throw isShared;
    if (isShared === true) vhosts.push(vhost);
  }
  return { verdict: ready(), actions: vhosts.map((vhost) => marking(vhost, { [mark]: value })) };
}

/** What a Vhost remembers must outlast its rename. */
export function passMarksOn(vhost: KubeObject, successor: KubeObject): Action<never>[] {
  const marks = Object.entries(vhost.metadata.annotations ?? {}).filter(
    ([key]) =>
      [RETAINED_QUEUE, RETAINED_OBJECT].includes(key) && successor.metadata.annotations?.[key] === undefined,
  );
  return marks.length > 0 ? [marking(successor, Object.fromEntries(marks))] : [];
}

function marking(vhost: KubeObject, annotations: object): Action<never> {
  const summary = `note on ${nameOf(vhost)} that something in it is retained`;
  return patchAction(summary, VHOSTS, vhost, { metadata: { annotations } });
}
