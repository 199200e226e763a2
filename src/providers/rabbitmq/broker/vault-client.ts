import { objectIn, stringsIn, type JsonObject } from '../../../data/json.ts';
import {
  httpRead,
  markSecret,
  readFile,
  succeeded,
  type HttpRead,
  type HttpReply,
  type Reads,
  type Session,
} from '../../../sdk/requests.ts';
import { failed, Problem, stall } from '../../../sdk/verdict.ts';
import { brief } from '../api.ts';
import type { VaultOptions } from '../settings.ts';

/** A token has the policies that its role had at the login, so it is replaced and not renewed. */
const TOKEN_MAX_AGE = 10 * 60_000;
/** The least age at which a token is replaced: one that Vault calls invalid, and one that only may be. */
const INVALID_TOKEN_AGE = 1000;
const DOUBTFUL_TOKEN_AGE = 60_000;
const READ_MAX_AGE = 10_000;
const TOKEN_HEADER = 'x-vault-token';
const LOOKUP = 'auth/token/lookup-self';
const REDIRECTS = [301, 302, 307];

type Call = Pick<HttpRead, 'method' | 'headers' | 'body' | 'maxAge' | 'session'>;

/** The body of what Vault has at a path. */
export function* readFromVault(vault: VaultOptions, path: string): Reads<JsonObject> {
  const segments = segmentsOf(path);
  // A URL drops these, and would then lead to another path than the one that was allowed.
  if (segments.includes('.') || segments.includes('..')) {
    throw stall('InvalidName', 'A Vault path must not hold "." or ".."');
  }
  const read = (at: string, token: string): Reads<HttpReply> =>
    send(vault, at, () => ({ headers: { [TOKEN_HEADER]: token }, maxAge: READ_MAX_AGE }));

  const token = yield* logIn(vault, { maxAge: TOKEN_MAX_AGE });
  let reply = yield* read(path, token);
  // A 403 is also what a policy's denial looks like, and then the token can still look itself up.
  if (reply.status === 403 && (yield* read(LOOKUP, token)).status === 403) {
    // An older Vault does not say which it is, and a role without the default policy cannot look itself up.
    const isInvalid = textsIn(reply, 'errors').some((error) => error.includes('invalid token'));
    const maxAge = isInvalid ? INVALID_TOKEN_AGE : DOUBTFUL_TOKEN_AGE;
    const next = yield* logIn(vault, { maxAge, refused: token });
    if (next !== token) reply = yield* read(path, next);
  }
  return accepted(reply, `read ${path}`, textsIn(reply, 'warnings'));
}

function* logIn(vault: VaultOptions, terms: Pick<Session, 'maxAge' | 'refused'>): Reads<string> {
  const jwt = (yield* readFile(vault.tokenFile)).trim();
  yield* markSecret(jwt);
  const reply = yield* send(vault, `${vault.authPath}/login`, (address) => ({
    method: 'POST',
    body: { jwt, role: vault.role },
    session: {
      key: vault.address,
      ...terms,
      tokenAt: 'auth.client_token',
      header: TOKEN_HEADER,
      lookup: { url: `${address}/v1/${LOOKUP}`, tokenAt: 'data.id' },
      logoutUrl: `${address}/v1/auth/token/revoke-self`,
    },
  }));
  const token = objectIn(accepted(reply, `log in as ${vault.role}`).auth).client_token;
  if (typeof token !== 'string') throw new Problem(failed('VaultError', "Vault's login gave no token"));
  yield* markSecret(token);
  return token;
}

/**
 * As Vault's own client does, this follows a standby's redirect to the active node, credentials and all.
 * @param callTo is given the address of the node that is asked.
 */
function* send(vault: VaultOptions, at: string, callTo: (address: string) => Call): Reads<HttpReply> {
  const tls = {
    ca: vault.caFile ? yield* readFile(vault.caFile) : vault.ca,
    cert: vault.certFile && (yield* readFile(vault.certFile)),
    key: vault.keyFile && (yield* readFile(vault.keyFile)),
    servername: vault.servername,
  };
  const common = {
    'x-vault-request': 'true',
    ...(vault.namespace && { 'x-vault-namespace': vault.namespace }),
  };
  const path = `/v1/${segmentsOf(at).map(encodeURIComponent).join('/')}`;
  const ask = (url: string): Reads<HttpReply> => {
    const call = callTo(url.endsWith(path) ? url.slice(0, -path.length) : new URL(url).origin);
    return httpRead({ ...call, url, headers: { ...common, ...call.headers }, tls, proxy: vault.proxy });
  };

  const url = vault.address + path;
  const reply = yield* ask(url);
  const { location = '' } = reply.headers;
  const isFollowed = vault.followsRedirects && REDIRECTS.includes(reply.status);
  if (!isFollowed || !location || !URL.canParse(location, url)) return reply;
  const next = new URL(location, url);
  if (new URL(url).protocol === 'https:' && next.protocol !== 'https:') {
    throw new Problem(failed('VaultError', 'Vault redirects away from https; check its api_addr'));
  }
  return yield* ask(next.href);
}

function accepted(reply: HttpReply, purpose: string, warnings: string[] = []): JsonObject {
  const complaints = [...textsIn(reply, 'errors'), ...warnings];
  if (succeeded(reply) && complaints.length === 0) return objectIn(reply.body);
  const why = complaints.length > 0 ? `: ${brief(complaints.join('; '))}` : '';
  throw new Problem(failed('VaultError', `Vault answered ${reply.status} when asked to ${purpose}${why}`));
}

function textsIn({ body }: HttpReply, key: 'errors' | 'warnings'): string[] {
  return stringsIn([objectIn(body)[key]].flat());
}

export const segmentsOf = (path: string): string[] => path.split('/').filter(Boolean);
