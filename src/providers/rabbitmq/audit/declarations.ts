import { digest } from '../../../data/digest.ts';
import { textIn, type JsonObject } from '../../../data/json.ts';
import { get } from '../../../sdk/kube/client.ts';
import { isA, SECRETS, secretValue, type KubeObject, type Secret } from '../../../sdk/kube/objects.ts';
import type { Reads } from '../../../sdk/requests.ts';
import type { Report } from '../../../sdk/status.ts';
import { giveWay } from '../../../sdk/turns.ts';
import type { Broker } from '../api.ts';
import { hasAccess, hasMet, readId, type AccessRecord } from '../broker/access.ts';
import { onSameBroker, referenceKey } from '../broker/identity.ts';
import { addressOf } from '../broker/locate.ts';
import { generatedName } from '../kinds/users/credentials.ts';
import { USERS } from '../resources.ts';
import type { Referring } from '../schema.ts';
import type { Options } from '../settings.ts';
import { identify, type Identity } from './things.ts';

export type Declarer = KubeObject<
  Referring & JsonObject & Partial<Record<'userReference' | 'importCredentialsSecret', { name: string }>>,
  Report & AccessRecord & { username?: string }
>;

/** The object through whose connection a broker is read. */
export interface Reader {
  object: KubeObject<Referring>;
  broker: Broker;
  options: Options;
  /**
   * Another address is asked whether it is this broker only if an object's status says that it was. The service
   * must not wait for every server that some tenant names.
   */
  needsProof?: boolean;
}

/** The objects, of any namespace, that have had access to the reader's broker, and what each names there. */
export function* findDeclarations(
  reader: Reader,
  objects: readonly Declarer[],
): Reads<[Identity, Declarer][]> {
  const users = new Map(
    objects
      .filter((one) => isA(one, USERS))
      .map((one) => [`${one.metadata.namespace}/${one.metadata.name}`, one]),
  );
  const declarations: [Identity, Declarer][] = [];
  for (const group of byConnection(objects)) {
    for (const object of yield* withAccess(reader, group)) {
      yield* giveWay(declarations.length);
      const { metadata, spec } = object;
      const owner = isA(object, USERS)
        ? object
        : spec.userReference && users.get(`${metadata.namespace}/${spec.userReference.name}`);
      const user = owner ? yield* usernameOf(owner) : textIn(spec.user) || undefined;
      declarations.push([identify(object.kind, spec, user), object]);
    }
  }
  return declarations;
}

export function byConnection(objects: readonly Declarer[]): [Declarer, ...Declarer[]][] {
  const groups = new Map<string, [Declarer, ...Declarer[]]>();
  // A CRD lets an object go without a spec.
  for (const object of objects.filter(({ spec }) => spec?.rabbitmqClusterReference)) {
    const key = referenceKey(object);
    if (!groups.get(key)?.push(object)) groups.set(key, [object]);
  }
  return [...groups.values()];
}

function* withAccess(reader: Reader, group: [Declarer, ...Declarer[]]): Reads<Declarer[]> {
  const { object: asker, options } = reader;
  if (referenceKey(group[0]) === referenceKey(asker)) return group;
  const address = yield* addressOf(group[0], options);
  if (address === undefined) return [];
  const witness = reader.needsProof ? yield* witnessIn(group, address, reader) : group[0];
  if (!witness || !(yield* onSameBroker(asker, witness, options))) return [];

  const [record, admitted] = [digest(address), [] as Declarer[]];
  for (const object of group) {
    // Its names cannot have changed since the record was made, unless a User gives one.
    const isRecorded = object.status?.accessedBroker === record && !object.spec.userReference;
    if (isRecorded || (yield* hasAccess(object, asker, options))) admitted.push(object);
  }
  return admitted;
}

function* witnessIn(
  group: Declarer[],
  address: string,
  { object, broker, options }: Reader,
): Reads<Declarer | undefined> {
  if (address === (yield* addressOf(object, options))) return group[0];
  const id = yield* readId(broker);
  return id === undefined ? undefined : group.find((one) => hasMet(one, address, id));
}

/** A User that comes from a file, or is new, has no status yet. */
function* usernameOf(user: Declarer): Reads<string | undefined> {
  if (user.status?.username) return user.status.username;
  for (const name of [user.spec.importCredentialsSecret?.name, generatedName(user)]) {
    const secret = name && (yield* get<Secret>(SECRETS, user.metadata.namespace, name));
    const username = secret && secretValue(secret, 'username');
    if (username) return username;
  }
  return undefined;
}
