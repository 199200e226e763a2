import { isObject, objectIn, stringifyJson, type JsonObject } from '../../data/json.ts';
import { pathTag, segmentFault } from '../../sdk/http.ts';
import { NOT_QUOTED } from '../../sdk/redaction.ts';
import {
  httpRead,
  httpWrite,
  succeeded,
  unless,
  type HttpRead,
  type HttpReply,
  type HttpRequest,
  type Login,
  type Reads,
  type Script,
} from '../../sdk/requests.ts';
import { failed, Problem, stall, stalled, Unreachable, waitingFor, type Verdict } from '../../sdk/verdict.ts';

export interface Broker extends Login {
  /** What comes before `/api/`. */
  url: string;
  /** Where the login comes from, for messages: `Secret shop/rabbit`. */
  source: string;
  ca?: string;
  /** Where the object at hand lives, for messages. */
  vhost?: string;
  /** Absent for an object that may do all that the login can. */
  scope?: Scope;
  /** In a plan: the links that it still shows, and that will be gone by the time of this deletion. */
  deleted?: DeletedLinks;
}

export interface DeletedLinks {
  /** With the source that its object names, for a login that may not read the shovel. */
  shovels: { name: string; vhost: string; srcQueue?: string; srcExchange?: string }[];
  federation: StoppedLink[];
  /** The vhosts that may lose federation links which the login cannot read. */
  unread: string[];
}

/** From an upstream to the exchange or queue of this name. */
export interface StoppedLink {
  vhost: string;
  of: 'exchanges' | 'queues';
  name: string;
  upstream: string;
  settings: JsonObject;
}

/** The vhosts and users that a namespace may manage through another's connection. */
export interface Scope {
  namespace: string;
  globs: string[];
  /** What sets it, for messages. */
  source: string;
}

type Reuse = Pick<HttpRead, 'maxAge' | 'provesExistence' | 'sharedSince' | 'isList' | 'timeout'>;

/** These go by the thousand. The replies that checks share are about the broker, its vhosts and its links. */
const IN_BULK = /^(queues|exchanges|bindings)\//;

const MAX_REASON_LENGTH = 300;
/** How much of a reason is looked at. Erlang's terms are mostly indentation. */
const MAX_RAW_REASON_LENGTH = 2048;
/** Some versions write their reasons for the web interface. */
const ESCAPES: Record<string, string> = { '&lt;': '<', '&gt;': '>', '&amp;': '&' };

/** Why the management API cannot address something of this name, if it cannot. */
export function nameFault(name: string): string | undefined {
  return /[\r\n]/.test(name) ? 'must not hold a line break' : segmentFault(name);
}

/** A path below `/api/`, with each value encoded as one segment. */
export const path = pathTag((fault) => stall('InvalidName', `A name on the broker ${fault}`), nameFault);

/** Undefined when the broker itself says that there is no such thing. */
export function* read<T extends object>(broker: Broker, at: string, reuse?: Reuse): Reads<T | undefined> {
  return thingIn<T>(broker, yield* httpRead({ ...request(broker, at), ...reuse }));
}

export class Unchanged extends Error {}

/** Throws `Unchanged`, without parsing the reply, if it has this `etag` of an earlier one. */
export function* readIfChanged<T extends object>(
  broker: Broker,
  at: string,
  etag: string,
  reuse?: Reuse,
): Reads<{ body: T | undefined; etag?: string }> {
  const reply = yield* httpRead({ ...request(broker, at), ...reuse, ifNoneMatch: etag });
  if (reply.status === 304 && etag && reply.headers.etag === etag) throw new Unchanged();
  return { body: thingIn<T>(broker, reply), etag: reply.headers.etag };
}

function thingIn<T extends object>(broker: Broker, reply: HttpReply): T | undefined {
  if (isNotFound(reply)) return undefined;
  if (!succeeded(reply) || !isObject(reply.body)) throw new Refusal(broker, reply);
  return reply.body as T;
}

export function* readList<T extends object>(
  broker: Broker,
  at: string,
  reuse?: Reuse,
): Reads<T[] | undefined> {
  const reply = yield* httpRead({ ...request(broker, at), ...reuse, isList: true });
  if (isNotFound(reply)) return undefined;
  if (!succeeded(reply) || !Array.isArray(reply.body)) throw new Refusal(broker, reply);
  // The same array for the same reply, by which a caller can remember what it made of it.
  return (reply.body.every(isObject) ? reply.body : reply.body.filter(isObject)) as T[];
}

export function* put(broker: Broker, at: string, body: object): Script<void> {
  const reply = yield* httpWrite({ ...request(broker, at), method: 'PUT', body });
  if (!succeeded(reply)) throw new Refusal(broker, reply);
}

export function* post(broker: Broker, at: string, body: object): Script<unknown> {
  const reply = yield* httpWrite({ ...request(broker, at), method: 'POST', body });
  if (!succeeded(reply)) throw new Refusal(broker, reply);
  return reply.body;
}

/** Already gone is success. */
export function* erase(broker: Broker, at: string): Script<void> {
  yield* eraseFound(broker, at);
}

/** Returns whether it was there. */
export function* eraseFound(broker: Broker, at: string): Script<boolean> {
  const reply = yield* httpWrite({ ...request(broker, at), method: 'DELETE', sparesCache: IN_BULK.test(at) });
  if (!succeeded(reply) && !isNotFound(reply)) throw new Refusal(broker, reply);
  return succeeded(reply);
}

/** Whether a node is short of memory or disk, so that the broker takes no messages. */
export function* hasAlarm(broker: Broker): Reads<boolean> {
  const reply = yield* httpRead(request(broker, 'health/checks/alarms'));
  const { status } = objectIn(reply.body);
  if (status !== 'ok' && status !== 'failed') throw new Refusal(broker, reply);
  return status === 'failed';
}

/** A wrong path gets the same 404 as a missing thing, so ask for something that is always there. */
export function* confirmApi(broker: Broker): Reads<void> {
  if (!(yield* read(broker, 'whoami'))) throw new Problem(notTheApi(404));
}

export class Refusal extends Problem {
  readonly status: number;
  /** The login works, and lacks a tag or a permission. */
  readonly isAboutAccess: boolean;

  constructor(broker: Broker, reply: HttpReply) {
    super(explain(broker, reply));
    this.status = reply.status;
    this.isAboutAccess = lacksRights(reply);
  }
}

/** Undefined for want of rights, or of what the broker needs to answer: statistics, or a plugin. */
export function unlessRefused<T>(reads: Reads<T>): Reads<T | undefined> {
  return unless((error) => error instanceof Refusal && (error.isAboutAccess || error.status === 400), reads);
}

/** For a list that only a smaller vhost or broker would bring under the limit. */
export function unlessTooLarge<T>(reads: Reads<T>): Reads<T | undefined> {
  return unless((error) => error instanceof Unreachable && error.isTooLarge, reads);
}

/** The broker's own words, less Erlang's process ids and line breaks, which differ from try to try. */
export function brief(reason: unknown): string {
  const text = typeof reason === 'string' ? reason : stringifyJson(reason ?? 'no reason given');
  const plain = cut(text, MAX_RAW_REASON_LENGTH).replaceAll(
    /&(lt|gt|amp);/g,
    (escape) => ESCAPES[escape] ?? escape,
  );
  const steady = plain.replaceAll(/(#\w+)?<[\w@.-]+\.\d+>/g, '_').replaceAll(/\s+/g, ' ');
  return cut(steady, MAX_REASON_LENGTH).trim();
}

/** Between words: half a password would not be recognised and redacted. */
function cut(text: string, length: number): string {
  return text.length > length ? text.slice(0, length).replace(/\S*$/, '…') : text;
}

function request({ url, username, password, ca }: Broker, at: string): HttpRequest {
  return {
    url: `${url}/api/${at}`,
    base: url,
    basicAuth: { username, password },
    tls: ca ? { ca } : undefined,
  };
}

function isNotFound({ status, body }: HttpReply): boolean {
  if (status !== 404 || !isObject(body) || lacksRights({ status, body })) return false;
  return body.error === 'Object Not Found' || body.error === 'not_found';
}

function lacksRights({ status, body }: Pick<HttpReply, 'status' | 'body'>): boolean {
  const { error, reason } = objectIn(body);
  // From 4.2.9 on, a vhost in which the login has no permission gets a 404 that no missing thing does.
  if (status === 404) return error === 'not_found' && reason === 'Not Found';
  // The broker spells it with a z for a wrong password, and with an s for too few rights.
  return status === 401 && error === 'not_authorised';
}

function notTheApi(status: number): Verdict {
  return failed(
    'NotTheManagementApi',
    `The broker's address answered ${status}, but not as the management API does; check its port and path`,
  );
}

function explain({ source, vhost }: Broker, { status, body, mustNotBeQuoted }: HttpReply): Verdict {
  if (status >= 500) return failed('BrokerError', `The broker answered ${status}`);
  const { error, reason: given } = objectIn(body);
  const reason = brief(given);
  const said = mustNotBeQuoted ? NOT_QUOTED : reason;
  if (lacksRights({ status, body })) {
    const where = vhost === undefined ? '' : ` in vhost ${JSON.stringify(vhost)}`;
    const lacksPermission = status === 404 || reason === 'Access refused.';
    const why = lacksPermission ? 'it needs a permission there that covers this name' : said;
    return failed(
      'AccessRefused',
      `The user in ${source} logged in, but lacks the rights for this${where}: ${why}`,
    );
  }
  if (status === 401)
    return failed('LoginRefused', `The broker refused the username and password in ${source}`);
  if (error === undefined || status < 400) return notTheApi(status);
  if (status === 404 || reason === 'vhost_or_user_not_found') {
    return waitingFor(`something that the broker does not have: ${said}`);
  }
  // A node that is cut off, or whose vhost is stopped, blames the request.
  if (/^timeout$|operation .*timed out|vhost_supervisor_not_running/.test(reason)) {
    return failed('BrokerError', `The broker could not carry this out: ${said}`);
  }
  // This one quotes the URI whole and in pieces, password included.
  if (/not a valid URI/.test(stringifyJson(given ?? ''))) {
    return stalled('Rejected', 'The broker refused a URI in the Secret as malformed');
  }
  const hint = /component \S+ not found/.test(reason) ? '; enable its plugin on the broker' : '';
  const what = mustNotBeQuoted ? status : `${status} ${brief(error)}`;
  return stalled('Rejected', `The broker answered ${what}: ${said}${hint}`);
}
