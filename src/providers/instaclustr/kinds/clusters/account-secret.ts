import { digest } from '../../../../data/digest.ts';
import { isNamespaceEnding } from '../../../../sdk/guards.ts';
import type { Action, Decision } from '../../../../sdk/kind.ts';
import { get, patch } from '../../../../sdk/kube/client.ts';
import { nameOf, SECRETS, type KubeObject } from '../../../../sdk/kube/objects.ts';
import { memoryOf, type MemoryChange } from '../../../../sdk/memory.ts';
import { remember, type Reads } from '../../../../sdk/requests.ts';
import { awaitPrune } from '../prune.ts';
import type { ClusterFacts, ClusterObject, Context } from './context.ts';

// A namespace deletes all its objects at once, and a cluster's deletion needs its account for minutes.
// So each cluster's object has a finalizer on the Secret of its `credentialsSecretRef`.

/** By name, so that an object that is restored with its Secret knows the finalizer for its own. */
const finalizerOf = ({ kind, metadata }: KubeObject): string =>
  `hawser.dev/${kind.toLowerCase()}-${digest(metadata.name)}`;

const isHeldBy = (object: KubeObject, { metadata }: KubeObject): boolean =>
  metadata.finalizers?.includes(finalizerOf(object)) ?? false;

/** While the object lives. A Secret that is deleted by itself may go, since it can be applied again. */
export function* holdAccountSecret(context: Context): Reads<Action<never>[]> {
  const { object, memory, dryRun, now } = context;
  if (dryRun || memory.id === undefined) return [];
  const secrets = yield* accountSecretsOf(object);
  // An uninstall takes the object's finalizer off first, and then nothing would release the Secret.
  const willFinalize = object.metadata.finalizers?.some((name) => name.startsWith('metacontroller.io/'));
  const name = willFinalize ? object.spec.credentialsSecretRef?.name : undefined;
  const former = secrets.find((one) => one.metadata.name !== name && isHeldBy(object, one));
  if (former) return [release(object, former)];

  const secret = secrets.find((one) => one.metadata.name === name);
  if (!secret) return [];
  if (secret.metadata.deletionTimestamp) {
    if (!isHeldBy(object, secret) || (yield* isNamespaceEnding(context))) return [];
    yield* awaitPrune(secret, now);
    return [release(object, secret)];
  }
  if (isHeldBy(object, secret)) return [];
  const finalizers = [...(secret.metadata.finalizers ?? []), finalizerOf(object)];
  return [setFinalizers(`hold ${nameOf(secret)}`, secret, finalizers, { accountSecret: name })];
}

/** Once the deletion or the retention has nothing more to do. */
export function* thenRelease<Status>(
  context: Context,
  ending: Reads<Decision<Status>>,
): Reads<Decision<Status>> {
  const decision = yield* ending;
  if (context.dryRun || decision.verdict.state !== 'ready') return decision;
  // The last call may be repeated, and then finds no Secret.
  const facts = context.memory.facts.accountSecret ? { isFinalized: true } : undefined;
  const releases = yield* releaseAccountSecrets(context.object, facts);
  return { ...decision, actions: [...(decision.actions ?? []), ...releases] };
}

export function* releaseAccountSecrets(
  object: ClusterObject,
  facts?: MemoryChange['facts'],
): Reads<Action<never>[]> {
  const held = (yield* accountSecretsOf(object)).filter((secret) => isHeldBy(object, secret));
  return held.map((secret) => release(object, secret, facts));
}

/** The one that the spec names, and the one that was last held. */
function* accountSecretsOf(object: ClusterObject): Reads<KubeObject[]> {
  const { accountSecret } = memoryOf(object).facts as ClusterFacts;
  const named = (object.spec as ClusterObject['spec'] | undefined)?.credentialsSecretRef?.name;
  const secrets: KubeObject[] = [];
  for (const name of new Set([accountSecret, named])) {
    const live = object.metadata.deletionTimestamp !== undefined;
    const secret = name && (yield* get(SECRETS, object.metadata.namespace, name, { live }));
    if (secret) secrets.push(secret);
  }
  return secrets;
}

function release(object: KubeObject, secret: KubeObject, facts?: MemoryChange['facts']): Action<never> {
  const finalizers = secret.metadata.finalizers?.filter((name) => name !== finalizerOf(object));
  return setFinalizers(`let go of ${nameOf(secret)}`, secret, finalizers, facts);
}

function setFinalizers(
  summary: string,
  secret: KubeObject,
  finalizers?: string[],
  facts?: MemoryChange['facts'],
): Action<never> {
  return {
    summary,
    *run() {
      if (facts) yield* remember({ facts });
      yield* patch(SECRETS, secret, { metadata: { finalizers } });
    },
  };
}
