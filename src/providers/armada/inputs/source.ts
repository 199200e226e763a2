import { objectIn, textIn, tryParseJson } from '../../../data/json.ts';
import {
  endpointOf,
  ONLY_FOLDER,
  refusedSource,
  sshLocation,
  type ChartSource,
  type ChartTree,
  type Credentials,
  type RemoteSource,
} from '../../../sdk/helm/chart-source.ts';
import { get } from '../../../sdk/kube/client.ts';
import { nameOf, SECRETS, secretValue, type Secret } from '../../../sdk/kube/objects.ts';
import { invalidSecret, secretNotFound } from '../../../sdk/kube/secrets.ts';
import { markSecret, type Reads } from '../../../sdk/requests.ts';
import { invalidSpec, Problem, stall } from '../../../sdk/verdict.ts';
import { deployerOf } from '../kinds/chart/place.ts';
import type { Chart, ChartSnapshot, ChartSpec } from '../kinds/chart/spec.ts';
import { lookUp } from '../lookup.ts';
import { CHARTS } from '../resources.ts';
import type { Options } from '../settings.ts';

const MAX_CHARTS_IN_A_TREE = 100;

/** A tree whose Secrets have not been read. */
export interface DeclaredTree extends ChartTree {
  subcharts: DeclaredTree[];
  secret?: { namespace: string; name: string; as: string | undefined };
}

/** The chart's source with those of its dependencies, checked as far as text can be. Nothing is fetched. */
export function* chartTree(
  { object, related }: Pick<ChartSnapshot, 'object' | 'related'>,
  options: Options,
): Reads<DeclaredTree> {
  let size = 0;

  function* visit(chart: Chart, ancestors: Chart[]): Reads<DeclaredTree> {
    const { name, namespace } = chart.metadata;
    const path = [...ancestors, chart];
    if (ancestors.some((ancestor) => nameOf(ancestor) === nameOf(chart))) {
      throw invalidSpec(
        `spec.dependencies form a cycle: ${path.map((one) => one.metadata.name).join(' > ')}`,
      );
    }
    if (++size > MAX_CHARTS_IN_A_TREE) {
      throw invalidSpec(`spec.dependencies are past the limit of ${MAX_CHARTS_IN_A_TREE} charts`);
    }
    const source = sourceOf(chart.spec, ancestors.length > 0 ? `dependency "${name}": ` : '');
    const ref = source.type === 'local' ? undefined : chart.spec.source.secret_ref;
    const secret = ref && { namespace, name: ref.name, as: deployerOf(chart, options) };
    const tree: DeclaredTree = { name, source, secret, subcharts: [], unresolved: [] };
    const names = [...new Set(chart.spec.dependencies)];
    const found = yield* lookUp<Chart>(CHARTS, { namespace, names }, related, options);
    for (const [index, wanted] of names.entries()) {
      const dependency = found[index];
      if (dependency) tree.subcharts.push(yield* visit(dependency, path));
      else tree.unresolved.push(wanted);
    }
    return tree;
  }

  return yield* visit(object, []);
}

export function* withCredentials({ secret, source, ...tree }: DeclaredTree): Reads<ChartTree> {
  const subcharts: ChartTree[] = [];
  for (const subchart of tree.subcharts) subcharts.push(yield* withCredentials(subchart));
  if (!secret || source.type === 'local') return { ...tree, source, subcharts };

  const found = yield* get<Secret>(SECRETS, secret.namespace, secret.name, { as: secret.as });
  if (!found) throw secretNotFound(secret.namespace, secret.name);
  const credentials = credentialsIn(found, source);
  yield* markSecret(credentials.password, credentials.token);
  return { ...tree, source: { ...source, credentials }, subcharts };
}

export function refusal(message: string): Problem {
  return stall('SourceRefused', `The source is refused: ${message}`);
}

/** The fields of `source` that are set, and mean nothing for its type. */
export function idleSourceFields({ source }: ChartSpec): string[] {
  const isFor = (...types: string[]): boolean => types.includes(source.type);
  const usesSsh = isFor('git') && sshLocation(source.location) !== undefined;
  const isRead = {
    auth_method: usesSsh && source.auth_method?.toLowerCase() === 'ssh',
    proxy_server: !isFor('local'),
    secret_ref: !isFor('local'),
    chart: isFor('helm'),
    version: isFor('helm', 'oci'),
    plain_http: isFor('oci'),
    subpath: !isFor('helm', 'oci'),
    // Airship's own documents give one for every type.
    reference: !isFor('helm', 'oci'),
  };
  return Object.entries(isRead).flatMap(([key, reads]) =>
    !reads && source[key as keyof typeof isRead] ? [`spec.source.${key}`] : [],
  );
}

export function sourceOf({ source: given, chart_name: name, v1 }: ChartSpec, whose: string): ChartSource {
  const { type, location } = given;
  const place = { location, subpath: v1 ? ONLY_FOLDER : given.subpath || '.' };
  const proxy = given.proxy_server || undefined;
  const packaged = { location, subpath: ONLY_FOLDER, proxy, version: given.version?.trim() || '*' };
  let source: ChartSource;
  if (type === 'local') source = { type, ...place };
  else if (type === 'tar') source = { type, ...place, proxy };
  else if (type === 'git') source = { type, ...place, proxy, reference: given.reference || 'master' };
  else if (type === 'helm') source = { type, ...packaged, chart: given.chart || name };
  else if (type === 'oci') source = { type, ...packaged, plainHttp: given.plain_http };
  else throw refusal(`${whose}source.type must be helm, oci, git, tar or local`);

  const fault = refusedSource(source);
  if (fault) throw refusal(whose + fault);
  return source;
}

/** The keys are those that Flux reads, so that one Secret serves both. */
function credentialsIn(secret: Secret, source: RemoteSource): Credentials {
  // A Secret that was made from a file or with `echo` ends in a newline.
  const at = (key: string): string | undefined =>
    secretValue(secret, key)?.replace(/\r?\n$/, '') || undefined;
  const credentials = {
    username: at('username'),
    password: at('password'),
    token: at('bearerToken'),
    ca: at('ca.crt'),
    cert: at('tls.crt'),
    key: at('tls.key'),
    identity: at('identity'),
    knownHosts: at('known_hosts'),
    ...dockerLogin(at('.dockerconfigjson'), source),
  };
  if (Object.values(credentials).some(Boolean)) return credentials;
  const keys = 'username and password, bearerToken, ca.crt, tls.crt and tls.key, or identity';
  throw invalidSecret(`${nameOf(secret)} has no ${keys}, and no .dockerconfigjson for the source's host`);
}

function dockerLogin(config: string | undefined, source: RemoteSource): Credentials | undefined {
  const hostOf = (address = ''): string =>
    address.replace(/^\w+:\/\/|\/.*/g, '').replace(/^(index|registry-1)\.(?=docker\.io$)/, '');
  const logins = Object.entries(objectIn(objectIn(tryParseJson(config)).auths));
  const [, login] = logins.find(([server]) => hostOf(server) === hostOf(endpointOf(source)?.origin)) ?? [];
  if (!login) return undefined;
  const { auth, username, password } = objectIn(login);
  const [, user, pass] = /^([^:]*):([^]*)/.exec(Buffer.from(textIn(auth), 'base64').toString()) ?? [];
  return { username: user ?? textIn(username), password: pass ?? textIn(password) };
}
