import { stringsIn } from '../../../data/json.ts';
import { commaList } from '../../../data/lists.ts';
import { get } from '../../../sdk/kube/client.ts';
import {
  isA,
  SECRETS,
  secretValue,
  type KubeObject,
  type Resource,
  type Secret,
} from '../../../sdk/kube/objects.ts';
import { readMemory } from '../../../sdk/memory.ts';
import { annotation } from '../../../sdk/object-options.ts';
import type { Reads } from '../../../sdk/requests.ts';
import { Facts } from '../facts.ts';
import { vhostIn } from '../kinds/links/settings.ts';
import { generatedName } from '../kinds/users/credentials.ts';
import {
  AUDITS,
  CHANNEL_KINDS,
  FEDERATIONS,
  PERMISSIONS,
  POLICIES,
  SHOVELS,
  SUPER_STREAMS,
  TOPIC_PERMISSIONS,
  UPSTREAM_SETS,
  USERS,
  VHOSTS,
} from '../resources.ts';
import { tagSet } from '../tags.ts';

/** All that an object could touch on its broker, as far as Kubernetes tells. */
interface Reach {
  vhosts?: string[];
  users?: string[];
  /** What it would do that only the broker's administrator may: `set a limit`. */
  privilege?: string;
}

type Subject = KubeObject<
  Partial<Record<'name' | 'vhost' | 'user', string>> &
    Partial<Record<'userReference' | 'importCredentialsSecret' | 'uriSecret', { name: string }>> & {
      tags?: string[];
      vhosts?: string[];
      limits?: object;
    },
  { username?: string }
>;

/** It lets a user see the vhosts in which it has a permission, and nothing else. */
export const TENANT_TAG = 'management';

// Strict, so that no URI is read one way here and another way by the broker.
const WITH_HOST = /^amqps?:\/\/([^/?#@]*@)?([\w.-]+|\[[\da-f:.]+\])(:\d+)?([/?]|$)/i;
const WITHOUT_HOST = /^amqps?:\/\/(?:([^/?#@:]*)(?::[^/?#@]*)?@)?(?:\/[^/?#]*)?(?:\?[^#]*)?$/;

/** A kind that is not named here is the administrator's alone. */
export function* reachOf(given: KubeObject): Reads<Reach> {
  const object = given as Subject;
  const { name = '', vhost = '/' } = object.spec;
  const is = (...resources: Resource[]): boolean => resources.some((resource) => isA(object, resource));
  if (Object.keys(object.spec.limits ?? {}).length > 0) return { privilege: 'set a limit' };
  if (is(VHOSTS)) return { vhosts: [name] };
  if (is(...CHANNEL_KINDS, POLICIES, SUPER_STREAMS, UPSTREAM_SETS)) return { vhosts: [vhost] };
  if (is(PERMISSIONS, TOPIC_PERMISSIONS)) return { vhosts: [vhost], users: yield* grantees(object) };
  // Without any, it passes over all that is out of scope.
  if (is(AUDITS)) return { vhosts: object.spec.vhosts };
  if (is(USERS)) return yield* ofUser(object);
  if (is(SHOVELS)) return yield* ofLink(object, ['srcUri', 'destUri'], '/');
  if (is(FEDERATIONS)) return yield* ofLink(object, ['uri'], vhost);
  return { privilege: `use the kind ${object.kind}` };
}

function* grantees({ metadata, spec }: Subject): Reads<string[]> {
  const owner =
    spec.userReference && (yield* get<Subject>(USERS, metadata.namespace, spec.userReference.name));
  return present([spec.user, owner?.status?.username]);
}

/** Every name that a User might create, rename or delete. */
function* ofUser(object: Subject): Reads<Reach> {
  // A refused edit must not keep a login alive. The tags that the user really has are read from the broker.
  const isRevoking = object.metadata.deletionTimestamp !== undefined && Boolean(object.status?.username);
  if (!isRevoking && tagSet(object.spec.tags).some((tag) => tag !== TENANT_TAG))
    return { privilege: `give a user any tag but ${TENANT_TAG}` };
  const users = present([
    ...(yield* valuesIn(object, object.spec.importCredentialsSecret?.name, ['username'])),
    ...(yield* valuesIn(object, generatedName(object), ['username'])),
    object.status?.username,
    annotation(object, 'adopt'),
    ...(readMemory(object, Facts).facts.usernames ?? []),
  ]);
  return { users };
}

/**
 * A URI without a host leads into the broker itself, which then checks no login.
 * @param otherwise where one without a path leads.
 */
function* ofLink(object: Subject, keys: string[], otherwise: string): Reads<Reach> {
  const { vhost = '/', uriSecret } = object.spec;
  const uris = (yield* valuesIn(object, uriSecret?.name, keys)).flatMap((text) => commaList(text));
  const reach = { vhosts: [vhost], users: [] as string[] };
  if (uris.some((one) => WITH_HOST.test(one) && !hasOwnLogin(one)))
    return { privilege: 'use a URI with a host, unless it logs in by password as another user than guest' };
  for (const uri of uris.filter((one) => !WITH_HOST.test(one))) {
    const [match, user] = WITHOUT_HOST.exec(uri) ?? [];
    const inner = match && vhostIn(uri, otherwise);
    if (inner === undefined) return { privilege: 'use a malformed URI' };
    reach.vhosts.push(inner);
    if (user) reach.users.push(user);
  }
  return reach;
}

/** A link runs on the broker's own node, where `guest` may log in, and the node's certificates are not the tenant's. */
function hasOwnLogin(uri: string): boolean {
  if (!URL.canParse(uri)) return false;
  const { username, searchParams } = new URL(uri);
  const user = new URLSearchParams(`user=${username}`).get('user');
  const mechanisms = [...searchParams].filter(([key]) => /^(auth_mechanism|sasl)$/i.test(key));
  return Boolean(user) && user !== 'guest' && mechanisms.every(([, name]) => /^(amq)?plain$/i.test(name));
}

function* valuesIn({ metadata }: Subject, name: string | undefined, keys: string[]): Reads<string[]> {
  const secret = name ? yield* get<Secret>(SECRETS, metadata.namespace, name) : undefined;
  return secret ? present(keys.map((key) => secretValue(secret, key))) : [];
}

const present = (texts: (string | undefined)[]): string[] => stringsIn(texts).filter(Boolean);
