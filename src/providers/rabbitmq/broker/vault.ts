import { isAllowedFor } from '../../../data/globs.ts';
import { objectIn } from '../../../data/json.ts';
import { invalidSecret } from '../../../sdk/kube/secrets.ts';
import { markSecret, type Login, type Reads } from '../../../sdk/requests.ts';
import { stall } from '../../../sdk/verdict.ts';
import { brief } from '../api.ts';
import { VAULT_PATHS, type VaultOptions } from '../settings.ts';
import { readFromVault, segmentsOf } from './vault-client.ts';

/**
 * Hawser's one role can read every broker's password, so Vault's own policy cannot keep tenants apart.
 * @param entries globs, each for any namespace or, if it ends in `@` and a name, for that one.
 */
export function isPathAllowed(entries: readonly string[], path: string, namespace: string): boolean {
  const globs = entries.flatMap((entry) => {
    const [, glob = entry, only = namespace] = /^(.*)@([a-z\d-]+)$/.exec(entry) ?? [];
    return only === namespace ? [tidy(glob)] : [];
  });
  return isAllowedFor(namespace, globs, tidy(path));
}

/** The entry that allows just this. Undefined for a path that would mean more to a glob, a list or a shell. */
export function allowanceFor(path: string, namespace: string): string | undefined {
  return /^[\w./@:=+-]+$/.test(path) ? `${tidy(path)}@${namespace}` : undefined;
}

const tidy = (path: string): string => segmentsOf(path).join('/');

/**
 * Reads `username` and `password` from a KV version 2 secret.
 * @param namespace that of the object which names the path.
 */
export function* readVaultLogin(
  vault: VaultOptions | undefined,
  secretPath: string,
  namespace: string,
): Reads<Login & { version: string }> {
  if (!vault) {
    const message = 'The credentials are in Vault, but Hawser has no VAULT_ADDR';
    throw stall('VaultNotConfigured', message);
  }
  if (!isPathAllowed(vault.paths, secretPath, namespace)) {
    const message = `Vault's ${secretPath} is not allowed for the namespace ${namespace}; an administrator can add it to --${VAULT_PATHS}`;
    throw stall('VaultPathNotAllowed', message);
  }
  const secret = objectIn((yield* readFromVault(vault, secretPath)).data);
  const { username, password } = objectIn(secret.data);
  if (typeof username !== 'string' || typeof password !== 'string') {
    const fault = `Vault's ${secretPath} is not a KV version 2 secret with a username and a password`;
    throw invalidSecret(fault);
  }
  yield* markSecret(password);
  return { username, password, version: `${secretPath}@${brief(objectIn(secret.metadata).version)}` };
}
