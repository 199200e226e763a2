import { get } from '../../sdk/kube/client.ts';
import { SECRETS, type KubeObject, type Secret } from '../../sdk/kube/objects.ts';
import { requireLogin } from '../../sdk/kube/secrets.ts';
import { orProblem, type Login, type Reads } from '../../sdk/requests.ts';
import { failed, Problem, type Verdict } from '../../sdk/verdict.ts';
import { isUnauthorized, type Broker } from './api.ts';
import { turnsOn, type Baseline } from './baseline.ts';
import { readLive, type Live } from './live.ts';
import { skipped } from './notices.ts';
import { REQUIRE_AUTH } from './repair.ts';

// What the operator's two kinds have in common.

export const MANAGED = 'cluster.redpanda.com/managed';
const CREDENTIALS = 'redpanda.hawser.dev/credentials-secret';

/** The counts of replicas and addresses are a tenant's, and no check could get through more than this. */
export const MAX_BROKERS = 100;

export function optedOut({ metadata }: KubeObject, annotations: string[]): Verdict | undefined {
  const key = annotations.find((one) => metadata.annotations?.[one] === 'false');
  return key ? skipped('Unmanaged', `annotation ${key} is false`) : undefined;
}

export function* namedLogin({ metadata }: KubeObject): Reads<Login | undefined> {
  const named = metadata.annotations?.[CREDENTIALS];
  return named === undefined ? undefined : requireLogin(yield* readSecret(metadata.namespace, named));
}

/**
 * A superuser's password that nobody told Hawser to use may travel in clear text, so it is sent only on demand.
 * @param conventionalLogin is not asked for brokers that have a login already.
 */
export function* connect(
  brokers: Broker[],
  baseline: Baseline,
  conventionalLogin: () => Reads<Login | undefined>,
): Reads<{ brokers: Broker[]; live: Live }> {
  if (brokers.some(({ basicAuth }) => basicAuth)) return { brokers, live: yield* readLive(brokers) };
  const first = turnsOn(baseline, REQUIRE_AUTH) ? undefined : yield* orProblem(readLive(brokers));
  if (first && !(first instanceof Problem)) return { brokers, live: first };
  if (first && !isUnauthorized(first)) throw first;

  const basicAuth = yield* conventionalLogin();
  if (first && !basicAuth) throw first;
  const signedIn = brokers.map((broker) => ({ ...broker, basicAuth }));
  return { brokers: signedIn, live: yield* readLive(signedIn) };
}

/** A failure and not a wait: on the operator's kinds, waiting reads as a check that was rightly skipped. */
export function* readSecret(namespace: string, name: string): Reads<Secret> {
  const secret = yield* get<Secret>(SECRETS, namespace, name);
  if (!secret) throw new Problem(failed('SecretNotFound', `Secret ${namespace}/${name} does not exist`));
  return secret;
}
