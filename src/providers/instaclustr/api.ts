import { digest } from '../../data/digest.ts';
import { isObject, type Json, type JsonObject } from '../../data/json.ts';
import { messageIn, pathTag, quoting } from '../../sdk/http.ts';
import { secretValue, type KubeObject } from '../../sdk/kube/objects.ts';
import { invalidSecret, requireSecret } from '../../sdk/kube/secrets.ts';
import {
  httpRead,
  httpWrite,
  succeeded,
  type HttpReply,
  type HttpRequest,
  type Login,
  type Reads,
  type Script,
} from '../../sdk/requests.ts';
import { failed, invalidSpec, Problem, stall, waiting, type Verdict } from '../../sdk/verdict.ts';
import { mayUseDefaultAccount, type Options } from './settings.ts';

type AccountHolder = KubeObject<{ credentialsSecretRef?: { name: string } } | undefined>;

const BURST_SECONDS = 4;
const MAX_QUOTED = 500;

export const path = pathTag((fault) => invalidSpec(`An id or a name ${fault}`));

export class ApiRefusal extends Problem {
  readonly status: number;
  /** Instaclustr itself answered, and no gateway on the way. */
  readonly isVendors: boolean;

  constructor(purpose: string, reply: HttpReply) {
    const { status, body } = reply;
    const words = quoting(reply, complaintIn(body));
    const said = `Instaclustr answered ${status} when asked to ${purpose}`;
    // Only a complaint about the request is quoted: other errors may vary from try to try.
    if (status === 401 || status === 403)
      super(failed('Unauthorized', `${said}; check the account's API key`));
    else if (status === 400 || status === 422) super(failed('Refused', `${said}${words}`));
    else super(failed('InstaclustrError', `${said}${status < 500 ? words : ''}`));
    this.status = status;
    this.isVendors = isObject(body);
  }
}

/** One account's view of the API. Each `purpose` completes "when asked to ...". */
export class Api {
  /** Tells accounts apart in an object's memory. */
  readonly account: string;
  readonly #url: string;
  readonly #shared: Omit<HttpRequest, 'url'>;

  constructor({ url, requestsPerSecond }: Options, basicAuth: Login) {
    this.account = digest(basicAuth.username);
    this.#url = url;
    this.#shared = {
      basicAuth,
      headers: { 'instaclustr-source': 'hawser' },
      rateLimit: {
        // A user name is no secret, so with a wrong key it must not spend the account's budget.
        key: `instaclustr ${digest([basicAuth.username, basicAuth.password])}`,
        perSecond: requestsPerSecond,
        burst: Math.ceil(BURST_SECONDS * requestsPerSecond),
      },
    };
  }

  /** Undefined only when Instaclustr itself says that there is no such thing. */
  *find(purpose: string, target: string, maxAge?: number): Reads<Json | undefined> {
    const reply = yield* httpRead({ ...this.#request(target), maxAge, isList: true });
    return isNotFound(reply) ? undefined : bodyOf(purpose, reply);
  }

  /** Undefined for any 404, a gateway's too. That proves nothing, so the caller must settle it by a list. */
  *lookUp(purpose: string, target: string, maxAge?: number): Reads<Json | undefined> {
    const reply = yield* httpRead({ ...this.#request(target), maxAge });
    return reply.status === 404 ? undefined : bodyOf(purpose, reply);
  }

  /** For a list, whose absence must never pass for an empty one. */
  *read(purpose: string, target: string, maxAge?: number): Reads<Json> {
    const body = yield* this.find(purpose, target, maxAge);
    if (body === undefined) throw notFound(purpose);
    return body;
  }

  *send(purpose: string, method: 'POST' | 'PUT', target: string, body?: unknown): Script<Json | undefined> {
    const reply = yield* httpWrite({ ...this.#request(target), method, body });
    if (!succeeded(reply)) throw new ApiRefusal(purpose, reply);
    return reply.body;
  }

  /** Success means only that it was requested, or that nothing was found to delete: read again to know. */
  *delete(purpose: string, target: string, body?: unknown): Script<void> {
    const reply = yield* httpWrite({ ...this.#request(target), method: 'DELETE', body });
    if (!succeeded(reply) && !isNotFound(reply)) throw new ApiRefusal(purpose, reply);
  }

  #request(target: string): HttpRequest {
    const root = target.startsWith('/provisioning/') ? '' : '/cluster-management/v2';
    return { ...this.#shared, url: `${this.#url}${root}${target}` };
  }
}

export function* connect(options: Options, { metadata: { namespace }, spec }: AccountHolder): Reads<Api> {
  const name = spec?.credentialsSecretRef?.name;
  if (name !== undefined) return new Api(options, yield* readAccount(namespace, name));
  if (!options.defaultAccount) {
    const ways = 'give Hawser HAWSER_INSTACLUSTR_USERNAME and HAWSER_INSTACLUSTR_API_KEY';
    throw stall('NoCredentials', `There is no account: set spec.credentialsSecretRef, or ${ways}`);
  }
  if (!mayUseDefaultAccount(options, namespace)) {
    const ways = 'set spec.credentialsSecretRef, or add it to --instaclustr-namespaces';
    throw stall('NamespaceNotAllowed', `Namespace ${namespace} may not use the default account: ${ways}`);
  }
  return new Api(options, options.defaultAccount);
}

/** Another account answers 404 for what this one made, so only this one's word proves that it is gone. */
export function requireAccount(api: Api, remembered: Json | undefined, thing: string): void {
  if (remembered === undefined || remembered === api.account) return;
  const message = `These credentials do not see ${thing}, but it was made with others; restore those to tell whether it exists`;
  throw stall('AccountChanged', message);
}

export const notFound = (purpose: string): Problem => new ApiRefusal(purpose, { status: 404, headers: {} });

/** For a create or a deletion that a read does not bear out. The engine reads back the other writes. */
export function unconfirmed(purpose: string): Verdict {
  return waiting('Confirming', `Instaclustr accepted the request to ${purpose}, but that does not show yet`);
}

/** A 404 that the list belies, and so must not pass for a deletion. */
export function listedButNotShown(what: string): Problem {
  return new Problem(failed('InstaclustrError', `Instaclustr lists ${what}, but does not show it`));
}

export function unreadable(purpose: string): Problem {
  return new Problem(
    failed('UnreadableReply', `Instaclustr's reply made no sense when it was asked to ${purpose}`),
  );
}

/** The members of a reply of the form `[{ <key>: [...] }]`, of which either list may be empty. */
export function listed<T>(purpose: string, body: Json, key: string): T[] {
  if (!Array.isArray(body)) throw unreadable(purpose);
  return body.flatMap((group) => {
    const members = isObject(group) ? (group[key] ?? []) : undefined;
    if (!Array.isArray(members) || !members.every(isObject)) throw unreadable(purpose);
    return members as T[];
  });
}

/** The API has a list of `{key, value}` where a manifest has a map. */
export function toPairs(map: Json): Json[] {
  return Object.entries(map as JsonObject).map(([key, value]) => ({ key, value }));
}

export function fromPairs(pairs: Json = []): Record<string, string> {
  const entries = (pairs ?? []) as { key: string; value?: string }[];
  return Object.fromEntries(entries.map(({ key, value }) => [key, `${value ?? ''}`]));
}

function* readAccount(namespace: string, name: string): Reads<Login> {
  const secret = yield* requireSecret(namespace, name);
  // The replaced operator's Secret has them in capitals.
  const value = (key: string): string =>
    (secretValue(secret, key) ?? secretValue(secret, key.toUpperCase()) ?? '').trim();
  const [username, password] = [value('username'), value('apiKey')];
  if (username && password) return { username, password };
  throw invalidSecret(`Secret ${namespace}/${name} needs the keys username and apiKey`);
}

function bodyOf(purpose: string, reply: HttpReply): Json {
  if (!succeeded(reply)) throw new ApiRefusal(purpose, reply);
  if (reply.body === undefined) throw unreadable(purpose);
  return reply.body;
}

const isNotFound = ({ status, body }: HttpReply): boolean => status === 404 && isObject(body);

/** The API has three shapes of error. */
function complaintIn(body: Json | undefined): string {
  const errors = isObject(body) && Array.isArray(body.errors) ? body.errors : [body];
  const said = errors.map(messageIn).filter(Boolean).join('; ');
  // All or nothing, since half a password would escape redaction.
  return said.length <= MAX_QUOTED ? said : '';
}
