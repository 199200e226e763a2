import { isObject, objectIn, type Json } from '../../data/json.ts';
import { withoutFinalDot } from '../../data/urls.ts';
import { messageIn, quoting } from '../../sdk/http.ts';
import { NOT_QUOTED } from '../../sdk/redaction.ts';
import {
  httpRead,
  httpWrite,
  orProblem,
  succeeded,
  type HttpReply,
  type HttpRequest,
  type Reads,
  type Script,
} from '../../sdk/requests.ts';
import { failed, Problem, stall, Unreachable, waiting } from '../../sdk/verdict.ts';
import type { Patch } from './merge.ts';

/** Short, since other brokers can answer instead. */
const READ_TIMEOUT = 2000;
/** Redpanda itself gives up on a commit after 5 s. */
const WRITE_TIMEOUT = 5500;
const MAX_REDIRECTS = 3;
/** How a listener that requires a certificate ends a connection without one, unlike one that is down. */
const TURNED_AWAY = /failed the TLS handshake|broke off the connection/;

export const CONFIG_PATH = '/v1/cluster_config';
/** Small, and only for a superuser wherever a login is required. */
export const STATUS_PATH = `${CONFIG_PATH}/status`;

/** One node's Admin API. `url` has no final slash. */
export interface Broker extends Pick<HttpRequest, 'url' | 'tls' | 'basicAuth' | 'addresses'> {
  /** Only its login entitles the object to this host, so the host must insist on one. */
  isForeign?: boolean;
}

/** The reason that Redpanda gave for each property that it refused. Nothing was written. */
export type Refusals = ReadonlyMap<string, string>;

/** What Redpanda said to a write. With the version that it gave, that is a promise and not yet a proof. */
export type Receipt = { version: number } | { refusals: Refusals };

/** @param parse undefined for a body that Redpanda would not send. */
export function* read<T>(
  broker: Broker,
  path: string,
  parse: (body: Json | undefined) => T | undefined,
): Reads<T> {
  const reply = yield* httpRead({ ...requestTo(broker, path), timeout: READ_TIMEOUT });
  if (!succeeded(reply)) throw problemOf(broker, `GET ${path}`, reply);
  return expected(`GET ${path}`, parse(reply.body));
}

/**
 * Redpanda lets anyone in while it requires no login, whatever password they offer. So this asks with neither
 * password nor certificate. The name may lead elsewhere by the next request, so each has `loginRequiredAt` too.
 */
export function* requireEntitlement({ url, tls, isForeign }: Broker): Reads<void> {
  if (!isForeign) return;
  const stranger = { url, tls: tls && { ca: tls.ca, servername: tls.servername } };
  const outcome = yield* orProblem(read(stranger, STATUS_PATH, () => true));
  if (!(outcome instanceof Problem))
    throw hostNotAllowed(new URL(url).hostname, 'it answers without a login');
  const wantsCertificate = tls?.cert && outcome instanceof Unreachable && TURNED_AWAY.test(outcome.message);
  if (!isUnauthorized(outcome) && !wantsCertificate) throw outcome;
}

export function hostNotAllowed(host: string, and: string): Problem {
  return stall(
    'HostNotAllowed',
    `${host} is neither a Service of this namespace with a selector nor in --redpanda-hosts, and ${and}. Move the object to the Service's namespace, require a login, or list the host`,
  );
}

function requestTo({ url, tls, basicAuth, addresses, isForeign }: Broker, path: string): HttpRequest {
  const loginRequiredAt = isForeign ? url + STATUS_PATH : undefined;
  return { base: url, url: url + path, tls, basicAuth, addresses, loginRequiredAt };
}

export function numberAt(key: string): (body: Json | undefined) => number | undefined {
  return (body) => {
    const value = objectIn(body)[key];
    return typeof value === 'number' ? value : undefined;
  };
}

/** Never forced. A follower forwards it to the leader, and redirects only if leadership moves meanwhile. */
export function* write(
  first: Broker,
  brokers: readonly Broker[],
  { upsert, remove }: Patch,
): Script<Receipt> {
  const body = { upsert: Object.fromEntries(upsert), remove };
  let broker = first;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const reply = yield* httpWrite({
      ...requestTo(broker, CONFIG_PATH + (redirects > 0 ? `?redirect=${redirects}` : '')),
      method: 'PUT',
      body,
      timeout: WRITE_TIMEOUT,
    });
    if (succeeded(reply))
      return { version: expected(`PUT ${CONFIG_PATH}`, numberAt('config_version')(reply.body)) };
    if (reply.status !== 307) return { refusals: refusalsIn(broker, reply, [...upsert.keys(), ...remove]) };
    broker = redirectTarget(reply, brokers);
    if (reply.headers['retry-after'] !== undefined) break;
    yield* requireEntitlement(broker);
  }
  throw new Problem(waiting('TryLater', 'Leadership keeps moving between brokers', 1000));
}

/** The result for the first broker that gives one. */
export function* failOver<T>(brokers: readonly Broker[], ask: (broker: Broker) => Reads<T>): Reads<T> {
  const problems: Problem[] = [];
  for (const broker of brokers) {
    const outcome = yield* orProblem(ask(broker));
    if (!(outcome instanceof Problem)) return outcome;
    problems.push(outcome);
  }
  throw mostTelling(problems);
}

/** A broker that refuses the credentials says more than one that is starting, and that more than one that is down. */
export function mostTelling(problems: readonly Problem[]): Problem {
  const answered = problems.find(({ verdict }) => verdict.reason !== 'Unreachable');
  return (
    problems.find(isUnauthorized) ??
    answered ??
    problems[0] ??
    new Problem(waiting('NoBrokers', 'There is no broker to ask'))
  );
}

export function isUnauthorized({ verdict }: Problem): boolean {
  return verdict.reason === 'Unauthorized';
}

function expected<T>(request: string, parsed: T | undefined): T {
  if (parsed !== undefined) return parsed;
  throw new Problem(
    failed(
      'UnexpectedReply',
      `The reply to ${request} is not a Redpanda Admin API's; check the address and the port`,
    ),
  );
}

/** The body and the credentials go along, so only a broker that we would have asked anyway will do. */
function redirectTarget({ headers: { location = '' } }: HttpReply, brokers: readonly Broker[]): Broker {
  const target = URL.canParse(location) ? originOf(location) : undefined;
  const known = brokers.find(({ url }) => originOf(url) === target);
  if (known) return known;
  throw new Problem(
    failed(
      'TryLater',
      'Redpanda redirected the write to an address that is not among its known brokers',
      1000,
    ),
  );
}

export function originOf(url: string): string {
  const { protocol, hostname, port } = new URL(url);
  return `${protocol}//${withoutFinalDot(hostname)}:${port}`;
}

/** @param sent the names in the write, which are not the reply's own words. */
function refusalsIn(broker: Broker, reply: HttpReply, sent: string[]): Refusals {
  const entries = reply.status === 400 && isObject(reply.body) ? Object.entries(reply.body) : [];
  // An ordinary error has a numeric `code`; a validation error has only reasons.
  const reasons = entries.filter((entry): entry is [string, string] => typeof entry[1] === 'string');
  if (reasons.length === 0 || reasons.length < entries.length)
    throw problemOf(broker, `PUT ${CONFIG_PATH}`, reply);
  if (!reply.mustNotBeQuoted) return new Map(reasons);
  return new Map(reasons.map(([name]) => [sent.includes(name) ? name : 'another property', NOT_QUOTED]));
}

function problemOf({ basicAuth }: Broker, request: string, reply: HttpReply): Problem {
  const { status, body } = reply;
  const answered = `Redpanda answered ${status} to ${request}`;
  if ([429, 503, 504].includes(status)) return new Problem(waiting('TryLater', answered));
  if (status === 401) return new Problem(failed('Unauthorized', `${answered}: wrong user name or password`));
  if (status === 403) {
    const why = basicAuth
      ? 'the user is not a superuser'
      : 'it requires credentials, and none are configured';
    return new Problem(failed('Unauthorized', `${answered}: ${why}`));
  }
  if (basicAuth && messageIn(body).endsWith('Unsupported Authorization method')) {
    const message = `${answered}: it takes no password, as http_authentication lacks BASIC`;
    return new Problem(failed('Unauthorized', message));
  }
  return new Problem(failed('UnexpectedReply', answered + quoting(reply)));
}
