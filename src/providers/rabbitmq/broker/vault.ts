import { isAllowedFor } from '../../../engine/globs.ts';
import { isObject, type JsonObject } from '../../../engine/json.ts';
import { conceal, httpRead, readFile, succeeded } from '../../../engine/requests.ts';
import type { HttpReply, HttpRequest, Login, Reads } from '../../../engine/requests.ts';
import { failed, Problem, stalled } from '../../../engine/verdict.ts';
import { VAULT_PATHS, type VaultOptions } from '../settings.ts';
import { brief } from './api.ts';

const LOGIN_MAX_AGE = 10 * 60_000;
const SECRET_MAX_AGE = 10_000;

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

const segmentsOf = (path: string): string[] => path.split('/').filter(Boolean);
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
    throw new Problem(
      stalled('VaultNotConfigured', 'The credentials are in Vault, but Hawser has no VAULT_ADDR'),
    );
  }
  if (!isPathAllowed(vault.paths, secretPath, namespace)) {
    const message = `Vault's ${secretPath} is not allowed for the namespace ${namespace}; an administrator can add it to --${VAULT_PATHS}`;
    throw new Problem(stalled('VaultPathNotAllowed', message));
  }
  let reply = yield* readSecret(vault, secretPath, LOGIN_MAX_AGE);
  // The token may have lapsed or been revoked.
  if (reply.status === 403) reply = yield* readSecret(vault, secretPath, 1000);
  const secret = member(accepted(reply, `read ${secretPath}`), 'data');
  const { username, password } = member(secret, 'data');
  if (typeof username !== 'string' || typeof password !== 'string') {
    const fault = `Vault's ${secretPath} is not a KV version 2 secret with a username and a password`;
    throw new Problem(stalled('InvalidSecret', fault));
  }
  yield* conceal(password);
  return { username, password, version: `${secretPath}@${brief(member(secret, 'metadata').version)}` };
}

function* readSecret(vault: VaultOptions, secretPath: string, loginMaxAge: number): Reads<HttpReply> {
  const jwt = (yield* readFile(vault.tokenFile)).trim();
  yield* conceal(jwt);
  // A POST, but a read in spirit: caching its reply is what keeps the token between calls.
  const login = yield* httpRead({
    ...(yield* request(vault, `${vault.authPath}/login`)),
    method: 'POST',
    body: { jwt, role: vault.role },
    maxAge: loginMaxAge,
  });
  const token = member(accepted(login, `log in as ${vault.role}`, { mayWarn: true }), 'auth').client_token;
  if (typeof token !== 'string') throw new Problem(failed('VaultError', "Vault's login gave no token"));
  yield* conceal(token);
  const { headers, ...target } = yield* request(vault, secretPath);
  return yield* httpRead({
    ...target,
    headers: { ...headers, 'x-vault-token': token },
    maxAge: SECRET_MAX_AGE,
  });
}

function* request(vault: VaultOptions, at: string): Reads<HttpRequest> {
  const segments = segmentsOf(at);
  // A URL drops these, and would then lead to another path than the one that was allowed.
  if (segments.includes('.') || segments.includes('..')) {
    throw new Problem(stalled('InvalidName', 'A Vault path must not hold "." or ".."'));
  }
  const tls = {
    ca: vault.caFile ? yield* readFile(vault.caFile) : vault.ca,
    cert: vault.certFile && (yield* readFile(vault.certFile)),
    key: vault.keyFile && (yield* readFile(vault.keyFile)),
    servername: vault.servername,
  };
  return {
    url: `${vault.address}/v1/${segments.map(encodeURIComponent).join('/')}`,
    headers: vault.namespace ? { 'x-vault-namespace': vault.namespace } : {},
    tls,
  };
}

function accepted(reply: HttpReply, purpose: string, { mayWarn = false } = {}): JsonObject {
  const body = isObject(reply.body) ? reply.body : {};
  const complaints = [body.errors, mayWarn ? [] : body.warnings]
    .flat()
    .filter((one) => typeof one === 'string');
  if (succeeded(reply) && complaints.length === 0) return body;
  const why = complaints.length > 0 ? `: ${brief(complaints.join('; '))}` : '';
  throw new Problem(failed('VaultError', `Vault answered ${reply.status} when asked to ${purpose}${why}`));
}

function member(object: JsonObject, key: string): JsonObject {
  const value = object[key];
  return isObject(value) ? value : {};
}
