import { objectIn, textIn } from '../../../data/json.ts';
import { listAcross } from '../../../sdk/kube/client.ts';
import { nameOf, type AnyObject, type KubeObject } from '../../../sdk/kube/objects.ts';
import type { Settings } from '../../../sdk/provider.ts';
import type { Reads } from '../../../sdk/requests.ts';
import {
  about,
  flagWith,
  givenOrInstalled,
  howToAllow,
  note,
  problem,
  type Finding,
} from '../../../sdk/tooling/findings.ts';
import { allowanceFor, isPathAllowed } from '../broker/vault.ts';
import { CLUSTERS, SCHEMA_REPLICATIONS } from '../resources.ts';
import { VAULT_PATHS } from '../settings.ts';

interface PathInUse {
  path: string;
  object: KubeObject;
}

/** Lists the Vault paths that objects name, with the flag that allows each for its own namespace alone. */
export function* examineVault(settings: Settings): Reads<Finding[]> {
  const inUse = yield* pathsInUse();
  if (inUse.length === 0) return [];
  const allowed = yield* givenOrInstalled(settings, VAULT_PATHS);
  const refused = inUse.filter(
    ({ path, object }) => !isPathAllowed(allowed, path, object.metadata.namespace),
  );
  const entries = inUse.flatMap(({ path, object }) => allowanceFor(path, object.metadata.namespace) ?? []);
  const used = note(
    'VaultInUse',
    'These keep their credentials in Vault',
    "Give Hawser the operator's VAULT_* and OPERATOR_VAULT_* variables, and bind the Vault role to Hawser's ServiceAccount. " +
      `Check that each path belongs to its object's namespace, and allow them: ${flagWith(VAULT_PATHS, entries)}`,
  );
  const remedy = howToAllow('rabbitmq', VAULT_PATHS, entries);
  const notAllowed = problem('VaultPathNotAllowed', 'Hawser will not read the Vault paths of these', remedy);
  return [
    ...about(inUse.map(describe), used, Infinity),
    ...about(refused.map(describe), notAllowed, Infinity),
  ];
}

function* pathsInUse(): Reads<PathInUse[]> {
  const objects = yield* listAcross<AnyObject>([CLUSTERS, SCHEMA_REPLICATIONS]);
  return objects.flatMap((object) => {
    const { defaultUserPath, secretPath } = objectIn(objectIn(object.spec?.secretBackend).vault);
    const path = textIn(defaultUserPath ?? secretPath);
    return path ? [{ path, object }] : [];
  });
}

const describe = ({ path, object }: PathInUse): string => `${nameOf(object)} (${path})`;
