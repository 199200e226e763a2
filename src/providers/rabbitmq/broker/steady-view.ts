import type { KubeObject } from '../../../sdk/kube/objects.ts';
import type { Reads } from '../../../sdk/requests.ts';

/**
 * Runs the reads so that all in the object's namespace is seen in one version. A tenant could otherwise change a
 * Secret between the check of its scope and its use.
 */
export function* withSteadyView<T>({ metadata: { namespace } }: KubeObject, reads: Reads<T>): Reads<T> {
  const replies = new Map<string, unknown>();
  let step = reads.next();
  while (!step.done) {
    const request = step.value;
    const isSteady =
      request.type === 'kube-read' && request.namespace === namespace && request.name && !request.maxAge;
    const key = isSteady ? JSON.stringify(request) : undefined;
    let reply: unknown;
    try {
      reply = (key && replies.get(key)) ?? (yield request);
    } catch (error) {
      step = reads.throw(error);
      continue;
    }
    if (key) replies.set(key, reply);
    step = reads.next(reply);
  }
  return step.value;
}
