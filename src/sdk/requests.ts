import type { Json } from '../data/json.ts';
import type { ChartRead, CrdRead, HelmRender, HelmWrite } from './helm/requests.ts';
import type { Resource } from './kube/objects.ts';
import type { MemoryChange } from './memory.ts';
import { Problem } from './verdict.ts';

/**
 * Whatever talks to Kubernetes or an upstream is a generator: it yields requests as plain data and is handed the
 * replies. `Reads` cannot change anything, which is what lets `plan` run the same code as `serve`.
 */
export type Reads<T> = Generator<Read, T, unknown>;
export type Script<T> = Generator<Read | Write, T, unknown>;

export type Read = OutsideRead | MarkSecret;
export type Write = OutsideWrite | Remember | EmitEvent | Concurrently;

/** The requests that an `Io` carries out. The engine answers the others itself. */
export type OutsideRead =
  | HttpRead
  | KubeRead
  | FileRead
  | ChartRead
  | CrdRead
  | HelmRender
  | Pause
  | ClockRead
  | PatternMatch;
export type OutsideWrite = HttpWrite | KubeWrite | HelmWrite;

export interface Login {
  username: string;
  password: string;
}

export interface HttpRequest {
  /** Sent as written: encode each path segment first. Redirects are returned, never followed. */
  url: string;
  /** The start of `url` that tells this upstream from others behind one gateway. The origin when absent. */
  base?: string;
  /** GET when absent. */
  method?: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  headers?: Record<string, string>;
  basicAuth?: Login;
  /** Sent as JSON, with exact integers. */
  body?: unknown;
  tls?: TlsOptions;
  /** The URL of a proxy, in place of what the environment says. */
  proxy?: string;
  /** Milliseconds, 5,000 when absent, and in a check at most 7,000. */
  timeout?: number;
  rateLimit?: RateLimit;
  /**
   * A URL of the same origin. The request is sent only over a connection on which the server has just refused
   * a GET of that without a password, or has asked for `tls.cert`. Otherwise it throws `Unreachable`.
   */
  loginRequiredAt?: string;
  /**
   * What Kubernetes says the URL's host name stands for. The request goes to no other address, unless `--connect-to`
   * names one, and never through a proxy. Otherwise it throws `Unreachable`.
   */
  addresses?: string[];
}

export interface TlsOptions {
  /** PEM roots, trusted beside the system's and `--ca-file`. */
  ca?: string;
  cert?: string;
  key?: string;
  /** The name to verify, if not the URL's host. */
  servername?: string;
}

/**
 * A rate shared by all requests with this key in one replica. Past it, the call is postponed. After a
 * 429, they all fail with reason `RateLimited` for a growing while.
 */
export interface RateLimit {
  key: string;
  perSecond: number;
  burst: number;
}

export interface HttpRead extends HttpRequest {
  type: 'http-read';
  /**
   * Milliseconds for which an earlier 2xx reply will do. A write to the same origin, or a
   * `reconcile-requested-at`, asks afresh, but another replica's write does not: never act on it alone.
   */
  maxAge?: number;
  /** The reply only shows that something is there, so of the writes only a DELETE asks afresh. */
  provesExistence?: boolean;
  /** The reply may be larger than that for one resource. */
  isList?: boolean;
  /** The reply to another check's read will do if that began at this time or later, whatever was written since. */
  sharedSince?: number;
  /**
   * For a large reply that rarely changes, from an upstream that has no ETags. A 200 is given one in its `etag`
   * header, and if that is this one it becomes a 304, whose body is not parsed.
   */
  ifNoneMatch?: string;
  /** Makes this a login: a POST, but a read in spirit. */
  session?: Session;
}

/**
 * A replica keeps one token for each key, and answers further logins with the reply that brought it. It logs
 * out of a token when it has the next, and when it ends.
 */
export interface Session {
  key: string;
  /** Milliseconds after which the token is replaced. */
  maxAge: number;
  /** A token that did not work. Any other is then good enough, whatever its age. */
  refused?: string;
  /** The path of the token in the reply. */
  tokenAt: string;
  /** The header in which the token is sent. */
  header: string;
  /** Tells which token the upstream was sent. A proxy may put its own in, which must not be logged out. */
  lookup: { url: string; tokenAt: string };
  logoutUrl: string;
}

export interface HttpWrite extends HttpRequest {
  type: 'http-write';
  /** It changes nothing that a read with `maxAge` shows, so those replies stay. */
  sparesCache?: boolean;
}

export interface HttpReply {
  status: number;
  headers: Record<string, string | undefined>;
  /** Absent when empty, or when an error page is not JSON: a proxy's 404 must not pass for the upstream's. */
  body?: Json;
  /** The check knows a password that is too short to mask, so no message may hold any of the body. */
  mustNotBeQuoted?: boolean;
}

export interface KubeTarget {
  resource: Resource;
  /** Absent for all namespaces, or a cluster-scoped resource. */
  namespace?: string;
  /** Absent for a collection. */
  name?: string;
  /** The user to impersonate. */
  as?: string;
}

export interface KubeRead extends KubeTarget {
  type: 'kube-read';
  /** Asks which resources the API version has, instead of for objects. */
  discovery?: boolean;
  labelSelector?: string;
  fieldSelector?: string;
  /** Of a list, keeps the objects whose fields have these values. Hawser does that itself, page by page. */
  where?: Record<string, string>;
  /** Of each listed object, keeps only these paths, so that thousands of them take little memory. */
  keep?: string[];
  /** A list may come from the API server's cache, once that has all up to this version of one of its objects. */
  notOlderThan?: string;
  /** Watches from this version for a second. The reply is the list of events, and `keep` applies to their objects. */
  watchFrom?: string;
  metadataOnly?: boolean;
  /** Asks what the object would be after this server-side apply, which is not stored. */
  ifApplied?: Applied;
  /** Asks the API server even when the snapshot holds the object. */
  live?: boolean;
  /** Milliseconds for which an earlier reply, found or not, will do. */
  maxAge?: number;
  /** Many checks ask this at once, so they share one request. It begins after each of them has asked. */
  shared?: boolean;
  /** A shared reply from the last second will do too, if the API server gave it after this time by its own clock. */
  after?: string;
}

export interface Applied {
  manager: string;
  manifest: unknown;
  /** As a JSON merge patch, for an object that a server-side apply cannot take. */
  merge?: boolean;
}

export interface KubeWrite extends KubeTarget {
  type: 'kube-write';
  /** PATCH is a JSON merge patch, unless `applyAs` is set. */
  method: 'POST' | 'PATCH' | 'DELETE';
  /** Makes a PATCH a forced server-side apply by this field manager. */
  applyAs?: string;
  subresource?: 'status';
  /** The API server checks the rights, admission and the object, and stores nothing. */
  dryRun?: boolean;
  body: unknown;
}

/** A file that an administrator's setting names, never a tenant. */
interface FileRead {
  type: 'file-read';
  path: string;
}

/** In a check, only for a few seconds: it takes up a place among the slow ones. */
interface Pause {
  type: 'pause';
  milliseconds: number;
}

interface ClockRead {
  type: 'clock';
}

/** Tenants' regular expressions, each against the names of its group. */
export interface PatternMatch {
  type: 'match';
  groups: { patterns: string[]; names: string[] }[];
}

/** 1 for each name that matches. Undefined for a pattern that RE2 does not take, or that there was no time for. */
export type Matches = Uint8Array | undefined;

interface MarkSecret {
  type: 'mark-secret';
  values: string[];
  /** Names that anyone who reads the messages may know. */
  except?: string[];
}

interface Remember {
  type: 'remember';
  change: MemoryChange;
}

interface EmitEvent {
  type: 'emit-event';
  event: Event;
}

interface Concurrently {
  type: 'concurrently';
  scripts: Script<unknown>[];
}

export interface Event {
  type: 'Normal' | 'Warning';
  reason: string;
  message: string;
}

/** Runs a script to its end. A request that fails is thrown into it, since it may have another way. */
export async function drive<T>(
  script: Script<T>,
  perform: (request: Read | Write) => Promise<unknown>,
): Promise<T> {
  let step = script.next();
  while (!step.done) {
    step = await perform(step.value).then(
      (reply) => script.next(reply),
      (error: unknown) => script.throw(error),
    );
  }
  return step.value;
}

/** For requests whose failure need not end the check. */
export function* orProblem<Request, T>(
  script: Generator<Request, T, unknown>,
): Generator<Request, T | Problem, unknown> {
  try {
    return yield* script;
  } catch (error) {
    if (error instanceof Problem) return error;
    throw error;
  }
}

/** Undefined if the reads end in a problem that is to be expected. */
export function* unless<T>(isExpected: (problem: Problem) => boolean, reads: Reads<T>): Reads<T | undefined> {
  const result = yield* orProblem(reads);
  if (!(result instanceof Problem)) return result;
  if (isExpected(result)) return undefined;
  throw result;
}

/** For what only informs, and so must not stop a check. */
export function ifReadable<T>(reads: Reads<T>): Reads<T | undefined> {
  return unless(() => true, reads);
}

/** Any reply is returned, whatever its status. No reply throws `Unreachable`. */
export function* httpRead(request: Omit<HttpRead, 'type'>): Reads<HttpReply> {
  return (yield { type: 'http-read', ...request }) as HttpReply;
}

export function* httpWrite(request: Omit<HttpWrite, 'type'>): Script<HttpReply> {
  return (yield { type: 'http-write', ...request }) as HttpReply;
}

export function* readFile(path: string): Reads<string> {
  return (yield { type: 'file-read', path }) as string;
}

/** Milliseconds since the epoch, to tell how long a read took. All else goes by the snapshot's `now`. */
export function* readClock(): Reads<number> {
  return (yield { type: 'clock' }) as number;
}

/** In linear time, and without holding up other calls. */
export function* matchPatterns(groups: PatternMatch['groups']): Reads<Matches[][]> {
  if (groups.every(({ patterns }) => patterns.length === 0)) return groups.map(() => []);
  return (yield { type: 'match', groups }) as Matches[][];
}

/** The items whose names match. Undefined if the pattern cannot be judged. */
export function* matching<T>(
  pattern: string,
  items: readonly T[],
  nameOf: (item: T) => string,
): Reads<T[] | undefined> {
  const [[matches] = []] = yield* matchPatterns([{ patterns: [pattern], names: items.map(nameOf) }]);
  return matches && items.filter((_, at) => matches[at]);
}

export function* pause(milliseconds: number): Reads<void> {
  yield { type: 'pause', milliseconds };
}

/** Keeps values out of every message. Secrets' data and Basic passwords are concealed without asking. */
export function* markSecret(...values: (string | undefined)[]): Reads<void> {
  yield { type: 'mark-secret', values: values.filter((value) => value !== undefined) };
}

/** Keeps these names readable in messages, although a Secret holds one of them, or a part of one. */
export function* disclose(names: string[]): Reads<void> {
  yield { type: 'mark-secret', values: [], except: names };
}

/** Stores a change on the object before the script goes on. One that changes nothing is free. */
export function* remember(change: MemoryChange): Script<void> {
  yield { type: 'remember', change };
}

export function* emitEvent(event: Event): Script<void> {
  yield { type: 'emit-event', event };
}

/** For scripts that do not depend on each other, and store no memory. The first failure is thrown once all have ended. */
export function* concurrently(scripts: Script<unknown>[]): Script<void> {
  yield { type: 'concurrently', scripts };
}

export function succeeded({ status }: HttpReply): boolean {
  return status >= 200 && status < 300;
}
