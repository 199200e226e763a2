import type { Related } from '../../sdk/kind.ts';
import { get, list } from '../../sdk/kube/client.ts';
import { isA, type KubeObject, type Resource } from '../../sdk/kube/objects.ts';
import type { Reads } from '../../sdk/requests.ts';
import { stall } from '../../sdk/verdict.ts';
import type { Options } from './settings.ts';

type Scope = Pick<Options, 'crossNamespace' | 'v1'>;

/** The objects that a name may mean: the one in the referrer's namespace, or else those elsewhere. */
export function candidates<T extends KubeObject>(pool: readonly T[], namespace: string, name: string): T[] {
  const named = pool.filter(({ metadata }) => metadata.name === name);
  const near = named.filter(({ metadata }) => metadata.namespace === namespace);
  return near.length > 0 ? near : named;
}

/** What each name means, or undefined. Related objects answer where they can. */
export function* lookUp<T extends KubeObject>(
  resource: Resource,
  { namespace, names }: { namespace: string; names: readonly string[] },
  related: readonly KubeObject[],
  scope: Scope,
): Reads<(T | undefined)[]> {
  if (!scope.crossNamespace) {
    const found: (T | undefined)[] = [];
    for (const name of names) found.push(yield* get<T>(resource, namespace, name));
    return found;
  }
  const atHand = related.filter((object): object is T => isA(object, resource));
  const suffices = names.every((name) => candidates(atHand, namespace, name).length > 0);
  const pool = suffices ? atHand : yield* list<T>(resource);
  return names.map((name) => {
    const found = candidates(pool, namespace, name);
    if (found.length <= 1) return found[0];
    // The namespaces go unnamed: they are other tenants'.
    throw stall(
      'AmbiguousName',
      `${resource.kind} "${name}" exists in more than one namespace; rename all but one`,
    );
  });
}

/** Every object that one in `namespace` could name, or be named by. */
export function* listInScope<T extends KubeObject>(
  resource: Resource,
  namespace: string,
  scope: Scope,
  options: { metadataOnly?: boolean } = {},
): Reads<T[]> {
  if (scope.v1) return [];
  return yield* list<T>(resource, { namespace: scope.crossNamespace ? undefined : namespace, ...options });
}

export function relate(resource: Resource, namespace: string, names: string[], scope: Scope): Related {
  return { resource, namespace: scope.crossNamespace ? undefined : namespace, names };
}
