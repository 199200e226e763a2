import { textIn, type JsonObject } from '../../../data/json.ts';
import { givenOrInstalled } from '../../../sdk/installed-settings.ts';
import { list } from '../../../sdk/kube/client.ts';
import { nameOf, type KubeObject } from '../../../sdk/kube/objects.ts';
import type { Finding } from '../../../sdk/predecessor.ts';
import type { Settings } from '../../../sdk/provider.ts';
import type { Reads } from '../../../sdk/requests.ts';
import { allowanceFor, isPathAllowed } from '../broker/vault.ts';
import { CLUSTERS, SCHEMA_REPLICATIONS } from '../resources.ts';
import { VAULT_PATHS } from '../settings.ts';
import { table } from './definitions.ts';

interface PathInUse {
  path: string;
  object: KubeObject;
}

/** Lists the Vault paths that objects name, with the flag that allows each for its own namespace alone. */
export function* examineVault(settings: Settings): Reads<Finding[]> {
  const inUse = yield* pathsInUse();
  if (inUse.length === 0) return [];
  const findings: Finding[] = [
    {
      severity: 'note',
      code: 'VaultInUse',
      message: `These keep their credentials in Vault: ${describe(inUse)}`,
      remedy:
        "Give Hawser the operator's VAULT_* and OPERATOR_VAULT_* variables, and bind the Vault role to Hawser's ServiceAccount. " +
        `Check that each path belongs to its object's namespace, and allow them: ${flagFor(inUse)}`,
    },
  ];
  const allowed = yield* givenOrInstalled(settings, VAULT_PATHS);
  const refused = inUse.filter(
    ({ path, object }) => !isPathAllowed(allowed, path, object.metadata.namespace),
  );
  if (refused.length === 0) return findings;
  return findings.concat({
    severity: 'problem',
    code: 'VaultPathNotAllowed',
    message: `Hawser will not read the Vault paths of these: ${describe(refused)}`,
    remedy:
      `Put the value of ${flagFor(inUse)} into the chart's providers.rabbitmq.settings.${VAULT_PATHS}, as a list. ` +
      'If Hawser has it by other means, give it to this command in HAWSER_RABBITMQ_VAULT_PATHS.',
  });
}

function* pathsInUse(): Reads<PathInUse[]> {
  type Loose = KubeObject<JsonObject | undefined>;
  const objects = [...(yield* list<Loose>(CLUSTERS)), ...(yield* list<Loose>(SCHEMA_REPLICATIONS))];
  return objects.flatMap((object) => {
    const { defaultUserPath, secretPath } = table(table(object.spec?.secretBackend).vault);
    const path = textIn(defaultUserPath ?? secretPath);
    return path ? [{ path, object }] : [];
  });
}

function describe(uses: PathInUse[]): string {
  return uses.map(({ path, object }) => `${nameOf(object)} (${path})`).join(', ');
}

function flagFor(uses: PathInUse[]): string {
  const entries = uses.flatMap(({ path, object }) => allowanceFor(path, object.metadata.namespace) ?? []);
  return `--${VAULT_PATHS}=${[...new Set(entries)].sort().join(',')}`;
}
