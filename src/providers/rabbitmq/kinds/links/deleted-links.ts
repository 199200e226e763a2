import { objectIn, textIn, type JsonObject } from '../../../../data/json.ts';
import { groupBy } from '../../../../data/lists.ts';
import { isA, type KubeObject, type Resource } from '../../../../sdk/kube/objects.ts';
import { ifReadable, type Reads } from '../../../../sdk/requests.ts';
import { path, readList, type Broker, type DeletedLinks } from '../../api.ts';
import { onSameBroker, referenceKey } from '../../broker/identity.ts';
import { IN_A_VHOST, FEDERATIONS, POLICIES, SHOVELS, UPSTREAM_SETS, VHOSTS } from '../../resources.ts';
import type { Named, Referrer } from '../../schema.ts';
import type { Options } from '../../settings.ts';
import { federates, readParameters, UPSTREAM_COMPONENT } from './federation-links.ts';
import { stoppedLinks, type Aftermath } from './stopped-links.ts';

// A plan deletes nothing, so the broker still shows the links that an earlier step of it removes.

type Deleted = KubeObject<Named & { definition?: JsonObject }>;

/** Thousands of deletions follow the same ones, and each would otherwise work their links out again. */
const known = new WeakMap<readonly KubeObject[], Map<string, DeletedLinks>>();

/** The broker of `object`, told which of its links these objects took along. */
export function* afterDeleting(
  deleted: readonly KubeObject[],
  broker: Broker,
  object: Referrer,
  options: Options,
): Reads<Broker> {
  const byLogin = known.get(deleted) ?? new Map<string, DeletedLinks>();
  known.set(deleted, byLogin);
  const key = `${object.metadata.namespace} ${referenceKey(object)}`;
  if (!byLogin.has(key)) byLogin.set(key, yield* linksOf(deleted as Deleted[], { broker, object, options }));
  return { ...broker, deleted: byLogin.get(key) };
}

function* linksOf(deleted: Deleted[], asker: Omit<Aftermath, 'vhost' | 'isGone'>): Reads<DeletedLinks> {
  const { broker, object, options } = asker;
  const here: Deleted[] = [];
  for (const other of deleted.filter((one) => [VHOSTS, ...IN_A_VHOST].some((kind) => isA(one, kind))))
    if (yield* onSameBroker(object, other, options)) here.push(other);

  const links: DeletedLinks = { shovels: [], federation: [], unread: [] };
  for (const [vhost, objects] of groupBy(here, (one) =>
    isA(one, VHOSTS) ? one.spec.name : one.spec.vhost,
  )) {
    const byName = groupBy(objects, ({ spec }) => spec.name);
    const isGone = (resource: Resource, name: string): boolean =>
      byName.get(name)?.some((one) => isA(one, resource)) ?? false;

    const shovels = isGone(VHOSTS, vhost) ? yield* ifReadable(readParameters(broker, 'shovel', vhost)) : [];
    links.shovels.push(
      ...objects.filter((one) => isA(one, SHOVELS)).map(({ spec }) => spec),
      ...(shovels ?? [])
        .map(({ name }) => ({ name: textIn(name), vhost }))
        .filter(({ name }) => !isGone(SHOVELS, name)),
    );

    const upstreams = yield* ifReadable(readList(broker, path`parameters/${UPSTREAM_COMPONENT}/${vhost}`));
    const stopped = upstreams && (yield* ifReadable(stoppedLinks({ ...asker, vhost, isGone })));
    if (stopped) links.federation.push(...stopped);
    else if (objects.some(isAboutFederation)) links.unread.push(vhost);
  }
  return links;
}

const isAboutFederation = (one: Deleted): boolean =>
  isA(one, FEDERATIONS) ||
  isA(one, UPSTREAM_SETS) ||
  (isA(one, POLICIES) && federates(objectIn(one.spec.definition)));
