import type { Action } from '../../../../sdk/kind.ts';
import { patchAction } from '../../../../sdk/kube/actions.ts';
import { create, get } from '../../../../sdk/kube/client.ts';
import {
  annotateCommand,
  nameOf,
  SECRETS,
  secretValue,
  type KubeObject,
  type Secret,
} from '../../../../sdk/kube/objects.ts';
import { invalidSecret, requireKey, secretData, secretNotFound } from '../../../../sdk/kube/secrets.ts';
import { MEMORY_ANNOTATION } from '../../../../sdk/memory.ts';
import type { Reads, Script } from '../../../../sdk/requests.ts';
import { Problem, waiting } from '../../../../sdk/verdict.ts';
import { nameFault, type Scope } from '../../api.ts';
import { disown, own, ownerReference } from '../../../../sdk/kube/owner-references.ts';
import type { BrokerSnapshot } from '../../facts.ts';
import { OPERATOR_LABEL, USERS } from '../../resources.ts';
import type { Referring } from '../../schema.ts';
import { admits, algorithmOf, ALGORITHMS, SHA_512, type Password } from './password.ts';

// The generated Secret is written by actions, not as a child. Metacontroller would take the owner off one
// that the topology operator made, and copy the password into an annotation that `kubectl describe` prints.

export interface UserSpec extends Referring {
  tags?: string[];
  importCredentialsSecret?: { name: string };
}

export interface UserStatus {
  username: string;
  credentials?: { name: string };
}

export type UserSnapshot = BrokerSnapshot<UserSpec, UserStatus>;

export interface Credentials {
  username: string;
  password: Password;
  /** Where the password comes from. */
  secret: Secret;
  /** Where the username comes from. */
  namedIn: Secret;
  /** The import Secret that is passed over for the copy that an operator before v1.20 made of it. */
  passedOver?: string;
}

export interface Sources {
  /** Absent until the generated Secret exists. */
  credentials?: Credentials;
  /** The imported username, if its password is generated or is about to be. */
  generatedFor?: string;
  /** What the generated Secret needs. */
  upkeep: Action<never>[];
}

export const generatedName = ({ metadata }: KubeObject): string => `${metadata.name}-user-credentials`;

export function readGenerated({ object }: UserSnapshot): Reads<Secret | undefined> {
  return get<Secret>(SECRETS, object.metadata.namespace, generatedName(object));
}

/** The names that this object has sent to the broker and not yet deleted, oldest first. */
export function rememberedNames({ memory }: UserSnapshot): string[] {
  // A copy's record tells of the original's user.
  return memory.inherited ? [] : (memory.facts.usernames ?? []);
}

/** @param scope makes a generated name one of the namespace's own. */
export function* readCredentials(snapshot: UserSnapshot, scope?: Scope): Reads<Sources> {
  const { metadata, spec, status } = snapshot.object;
  const importName = spec.importCredentialsSecret?.name;
  const imported = importName ? yield* get<Secret>(SECRETS, metadata.namespace, importName) : undefined;
  const isUsingCopy = importName !== undefined && usesOldCopy(snapshot, importName);
  const importedPassword = imported && hasPassword(imported);
  if (imported && importedPassword && !isUsingCopy)
    return { credentials: credentialsIn(imported), upkeep: [] };

  const generated = yield* readGenerated(snapshot);
  if (isUsingCopy && generated && !(imported && agree(imported, generated))) {
    return {
      credentials: { ...credentialsIn(generated), passedOver: importName },
      upkeep: ownership(snapshot, generated),
    };
  }
  if (importName && !imported) throw secretNotFound(metadata.namespace, importName);
  if (imported && importedPassword) return { credentials: credentialsIn(imported), upkeep: [] };

  const chosen = imported && usernameIn(imported);
  if (!generated) {
    requireNotRestored(snapshot);
    // If the Secret was lost, the name stays, so that what was granted to it stays too.
    const username =
      chosen ?? (status?.username || rememberedNames(snapshot).at(-1) || snapshot.objectOptions.adopt);
    const prefix = scope ? `${scope.namespace}.` : '';
    const upkeep = [generate(snapshot, username, prefix)];
    const credentials = snapshot.dryRun ? foreseen(snapshot, username, prefix) : undefined;
    return { credentials, generatedFor: chosen, upkeep };
  }
  const credentials = credentialsIn(generated);
  if (!imported || !chosen) return { credentials, upkeep: ownership(snapshot, generated) };
  return {
    credentials: { ...credentials, username: chosen, namedIn: imported },
    generatedFor: chosen,
    upkeep: chosen === credentials.username ? ownership(snapshot, generated) : [rename(generated, chosen)],
  };
}

/** A backup's objects arrive in any order, and a new password would lock out every client of the saved one. */
function requireNotRestored({ object, memory }: UserSnapshot): void {
  const username = memory.inherited ? memory.facts.usernames?.at(-1) : undefined;
  if (username === undefined) return;
  const secret = `Secret ${object.metadata.namespace}/${generatedName(object)}`;
  const forget = annotateCommand(USERS, object, `${MEMORY_ANNOTATION}-`);
  throw new Problem(
    waiting(
      'SecretNotFound',
      `Waiting for ${secret}, since this User was restored or copied. If it is lost, ask for a new password: ` +
        `${forget} ${adoption(username)}. For a new user instead, leave out the last argument`,
    ),
  );
}

/** The argument of `kubectl annotate` that lets a User give this name a generated password. */
export function adoption(username: string): string {
  const argument = `hawser.dev/adopt=${username}`;
  return /^[\w.@-]+$/.test(username) ? argument : `'${argument.replaceAll("'", "'\\''")}'`;
}

/** Before v1.20 the copy was the truth and the import Secret was ignored, so applications may rely on the copy. */
function usesOldCopy(snapshot: UserSnapshot, importName: string): boolean {
  const { object, memory } = snapshot;
  if (memory.facts.usernames !== undefined) return memory.facts.passedOver === importName;
  return object.status?.credentials?.name === generatedName(object);
}

function agree(imported: Secret, copy: Secret): boolean {
  const keys = ['username', ...(hasPassword(imported) ? ['password', 'passwordHash'] : [])];
  return keys.every((key) => secretValue(imported, key) === secretValue(copy, key));
}

function credentialsIn(secret: Secret): Credentials {
  return { username: usernameIn(secret), password: passwordIn(secret), secret, namedIn: secret };
}

function usernameIn(secret: Secret): string {
  const username = requireKey(secret, 'username');
  const fault = nameFault(username);
  if (fault) throw invalidSecret(`The username in ${nameOf(secret)} ${fault}`);
  return username;
}

function hasPassword(secret: Secret): boolean {
  return secretValue(secret, 'passwordHash') !== undefined || Boolean(secretValue(secret, 'password'));
}

/** Throws for a password that would be passed over, and for a hash that no password can match. */
function passwordIn(secret: Secret): Password {
  // `base64` breaks its output into lines.
  const hash = secretValue(secret, 'passwordHash')?.replaceAll(/\s/g, '');
  if (hash === undefined) return { clear: requireKey(secret, 'password') };
  const password = { hash, algorithm: algorithmFor(hash, secret) };
  const clear = secretValue(secret, 'password');
  if (!clear || admits(password, clear)) return password;
  // Either may be the stale one: applying a manifest removes no key that was given in `stringData`.
  const { name, namespace } = secret.metadata;
  const removal = `kubectl patch secret ${name} -n ${namespace} -p '{"data":{"passwordHash":null}}'`;
  throw invalidSecret(
    `The keys password and passwordHash in ${nameOf(secret)} disagree, so neither is used. ` +
      `Remove one; to use the password, run: ${removal}`,
  );
}

/** Why the Secret's `passwordHash` cannot be used, if it has one. */
export function hashFault(secret: Secret): string | undefined {
  try {
    if (hasPassword(secret)) passwordIn(secret);
    return undefined;
  } catch (error) {
    if (error instanceof Problem) return error.message;
    throw error;
  }
}

function algorithmFor(hash: string, secret: Secret): string {
  const stated = secretValue(secret, 'hashingAlgorithm')?.trim();
  if (stated && !ALGORITHMS.includes(stated)) {
    throw invalidSecret(`hashingAlgorithm in ${nameOf(secret)} must be one of ${ALGORITHMS.join(', ')}`);
  }
  if (hash === '') return stated || SHA_512;
  const algorithm = algorithmOf(hash);
  if (!algorithm || Buffer.from(hash, 'base64').toString('base64') !== hash) {
    throw invalidSecret(
      `passwordHash in ${nameOf(secret)} is not a salted SHA-512, SHA-256 or MD5 hash in base64, ` +
        'such as rabbitmqctl hash_password prints',
    );
  }
  if (!stated || stated === algorithm) return algorithm;
  throw invalidSecret(
    `passwordHash in ${nameOf(secret)} has a length that its hashingAlgorithm cannot have made. ` +
      'Correct that key, or remove it',
  );
}

/** A retained user's password must outlive the object, and foreground deletion does not wait for a hook. */
export function ownership({ object, objectOptions }: UserSnapshot, generated: Secret): Action<never>[] {
  return (objectOptions.deletionPolicy === 'retain' ? disown : own)(SECRETS, generated, object);
}

function generate(
  { object, objectOptions, randomBytes }: UserSnapshot,
  username: string | undefined,
  prefix: string,
): Action<never> {
  const name = generatedName(object);
  const { namespace } = object.metadata;
  const random = (): string => randomBytes(24).toString('base64url');
  return {
    summary: `generate credentials in Secret ${namespace}/${name}`,
    *run(): Script<void> {
      yield* create(SECRETS, {
        apiVersion: 'v1',
        kind: 'Secret',
        metadata: {
          name,
          namespace,
          labels: OPERATOR_LABEL,
          ownerReferences: objectOptions.deletionPolicy === 'retain' ? undefined : [ownerReference(object)],
        },
        type: 'Opaque',
        data: secretData({ username: username ?? prefix + random(), password: random() }),
      });
    },
  };
}

/** Stands in for what will be generated, so that a plan can go on to the user and its permissions. */
function foreseen(
  { object, randomBytes }: UserSnapshot,
  username: string | undefined,
  prefix: string,
): Credentials {
  const secret = { ...object, metadata: { ...object.metadata, name: generatedName(object) } };
  return {
    username: username ?? `${prefix}(generated for ${nameOf(object)})`,
    password: { clear: randomBytes(24).toString('base64url') },
    secret,
    namedIn: secret,
  };
}

function rename(generated: Secret, username: string): Action<never> {
  const summary = `put the new username into ${nameOf(generated)}`;
  return patchAction(summary, SECRETS, generated, { data: secretData({ username }) });
}
