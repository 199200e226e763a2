import { objectIn, textIn } from '../../../data/json.ts';
import { patchAction } from '../../../sdk/kube/actions.ts';
import { get } from '../../../sdk/kube/client.ts';
import {
  isA,
  nameOf,
  SECRETS,
  secretValue,
  type AnyObject,
  type KubeObject,
  type Secret,
} from '../../../sdk/kube/objects.ts';
import { isRetained } from '../../../sdk/object-options.ts';
import type { Settings } from '../../../sdk/provider.ts';
import type { Reads } from '../../../sdk/requests.ts';
import type { HandBack } from '../../../sdk/tooling/predecessor.ts';
import { failed, Problem } from '../../../sdk/verdict.ts';
import { path, read } from '../api.ts';
import { locateBroker } from '../broker/locate.ts';
import { kinds } from '../kinds/index.ts';
import { isOneShot } from '../kinds/links/shovel.ts';
import { migrationOf } from '../kinds/queue-migration/record.ts';
import { generatedName } from '../kinds/users/credentials.ts';
import { algorithmOf, SHA_512 } from '../kinds/users/password.ts';
import {
  oldFinalizer,
  OPERATOR_LABEL,
  OWN_API,
  QUEUES,
  SHOVELS,
  SUPER_STREAMS,
  USERS,
} from '../resources.ts';
import type { Named } from '../schema.ts';
import { readOptions } from '../settings.ts';
import { unknownToOperator } from './own-fields.ts';

const OPERATORS_TAGS = ['management', 'policymaker', 'monitoring', 'administrator'];

export function* handBack(object: AnyObject, settings: Settings): Reads<HandBack> {
  const resource = kinds(settings).find((kind) => isA(object, kind.resource))?.resource;
  const { spec } = object;
  if (!resource || !spec || object.metadata.deletionTimestamp) return { finalizers: [] };
  if (migrationOf(object))
    throw new Problem(
      failed('Migrating', 'is being migrated, which the operator cannot finish; let that end first'),
    );
  if (resource.apiVersion === OWN_API) {
    const note =
      'the operator has no such kind: what it declared stays on the broker, and nothing manages that';
    return { finalizers: [], notes: [note] };
  }
  if (isA(object, SUPER_STREAMS)) {
    const isBySecret = objectIn(spec.rabbitmqClusterReference).connectionSecret !== undefined;
    const note =
      'the operator cannot serve a SuperStream with a connectionSecret, though it serves its parts';
    return { finalizers: [], notes: isBySecret ? [note] : [] };
  }

  const changes: Record<string, string | boolean> = {};
  const notes = isA(object, USERS) ? yield* userNotes(object) : unknownToOperator(object);
  // The operator reads an absent value as false, and would fail for ever on a durable queue.
  if (isA(object, QUEUES) && spec.durable === undefined) changes.durable = yield* isDurable(object, settings);
  if (isRetained(object, readOptions(settings)) && spec.deletionPolicy !== 'retain') {
    if (spec.deletionPolicy) changes.deletionPolicy = 'retain';
    else notes.push('the operator cannot retain this kind: deleting the object will delete it on the broker');
  }
  if (isA(object, SHOVELS) && isOneShot(spec))
    notes.push('the operator will run this one-shot shovel again; delete it first');

  const actions = (yield* unlabelledSecrets(object)).map((secret) =>
    patchAction(`label ${nameOf(secret)}`, SECRETS, secret, { metadata: { labels: OPERATOR_LABEL } }),
  );
  const settingsMade = Object.entries(changes)
    .map(([field, value]) => `spec.${field}: ${value}`)
    .join(' and ');
  if (settingsMade) {
    actions.push(patchAction(`set ${settingsMade}`, resource, object, { spec: changes }));
    notes.push(`put ${settingsMade} into its manifest too`);
  }
  return { finalizers: [oldFinalizer(resource)], actions, notes };
}

function* isDurable(object: KubeObject, settings: Settings): Reads<boolean> {
  const queue = object as KubeObject<Named>;
  const broker = yield* locateBroker(queue, readOptions(settings));
  const found = yield* read<{ durable: boolean }>(
    broker,
    path`queues/${queue.spec.vhost}/${queue.spec.name}`,
  );
  return found?.durable ?? true;
}

/** The operator cannot see a Secret without its label. */
function* unlabelledSecrets(object: AnyObject): Reads<Secret[]> {
  const { metadata, spec = {} } = object;
  const reference = objectIn(spec.rabbitmqClusterReference);
  const own = [spec.importCredentialsSecret, spec.uriSecret, spec.upstreamSecret].map((one) =>
    textIn(objectIn(one).name),
  );
  const named = [...own, isA(object, USERS) ? generatedName(object) : ''].map((name) => [
    metadata.namespace,
    name,
  ]);
  named.push([
    textIn(reference.namespace) || metadata.namespace,
    textIn(objectIn(reference.connectionSecret).name),
  ]);

  const secrets = new Map<string, Secret>();
  for (const [namespace, name = ''] of named) {
    const secret = yield* get<Secret>(SECRETS, namespace, name);
    const isLabelled = Object.entries(OPERATOR_LABEL).every(
      ([key, value]) => secret?.metadata.labels?.[key] === value,
    );
    if (secret && !isLabelled) secrets.set(secret.metadata.uid, secret);
  }
  return [...secrets.values()];
}

function* userNotes(user: AnyObject): Reads<string[]> {
  const { metadata, spec = {}, status } = user;
  const importName = textIn(objectIn(spec.importCredentialsSecret).name);
  const imported = yield* get<Secret>(SECRETS, metadata.namespace, importName);
  const notes: string[] = [];
  if (importName && objectIn(status?.credentials).name === generatedName(user)) {
    notes.push(
      `from v1.20 the operator reads only Secret ${importName}; copy the credentials in ${generatedName(user)} there`,
    );
  }
  const hash = imported && secretValue(imported, 'passwordHash');
  if (hash && (algorithmOf(hash) ?? SHA_512) !== SHA_512) {
    notes.push(
      `the operator takes every hash for SHA-512, which would lock the user out; put the password into Secret ${importName} instead`,
    );
  }
  if (Array.isArray(spec.tags) && spec.tags.some((tag) => !OPERATORS_TAGS.includes(textIn(tag)))) {
    notes.push(`the operator's CRD allows only the tags ${OPERATORS_TAGS.join(', ')}`);
  }
  return notes;
}
