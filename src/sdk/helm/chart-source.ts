import { isWebUrl } from '../../data/urls.ts';
/** Where a chart's files are. Every field is a tenant's text. */
export type ChartSource = LocalSource | RemoteSource;
export type RemoteSource = TarSource | GitSource | RepositorySource | RegistrySource;

/** As a `subpath`: the one folder at the top of a packaged chart, whatever its name. */
export const ONLY_FOLDER = '';

export interface LocalSource {
  type: 'local';
  location: string;
  subpath: string;
}

interface Remote {
  location: string;
  subpath: string;
  proxy?: string;
  credentials?: Credentials;
}

/** All but `ca` are shown only to the origin of the source's location. */
export interface Credentials {
  username?: string;
  password?: string;
  token?: string;
  ca?: string;
  cert?: string;
  key?: string;
  /** For ssh. */
  identity?: string;
  knownHosts?: string;
}

export interface TarSource extends Remote {
  type: 'tar';
}

export interface GitSource extends Remote {
  type: 'git';
  reference: string;
}

export interface RepositorySource extends Remote {
  type: 'helm';
  chart: string;
  /** A version or a range. */
  version: string;
}

export interface RegistrySource extends Remote {
  type: 'oci';
  /** A tag, a range or a digest. */
  version: string;
  plainHttp?: boolean;
}

/** What a repository or a registry has under one version. */
export interface Artifact {
  version: string;
  /** `sha256:` and its digits: of the archive in a repository, of the manifest in a registry. */
  digest: string;
}

/** A chart and what goes into its `charts/` folder. */
export interface ChartTree {
  name: string;
  source: ChartSource;
  subcharts: ChartTree[];
  /** Dependencies that no object describes: the chart must vendor them, or a chart root must hold them. */
  unresolved: string[];
}

export interface SshLocation {
  user: string | undefined;
  host: string;
  port: number;
  /** As the server is to get it: relative to the user's home unless it starts with a slash. */
  path: string;
}

const SSH_URL = /^ssh:\/\/(?:(\w[\w.+-]*)@)?(\w[\w.-]*|\[[\da-f:.]+\])(?::(\d{1,5}))?(\/[\w.~][\w.~/+@-]*)$/i;
const SCP_LIKE = /^(?:(\w[\w.+-]*)@)?(\w[\w.-]*):()(\/?[\w.~][\w.~/+@-]*)$/;

export function sshLocation(location: string): SshLocation | undefined {
  const [, user, host, port, path] = SSH_URL.exec(location) ?? SCP_LIKE.exec(location) ?? [];
  if (host === undefined || path === undefined) return undefined;
  return { user, host: host.replace(/^\[|\]$/g, ''), port: Number(port || 22), path };
}

const OCI_URL =
  /^oci:\/\/([\w.-]+|\[[\da-f:.]+\])(:\d{1,5})?\/([a-z\d][a-z\d._-]*(?:\/[a-z\d][a-z\d._-]*)*)\/?$/;

/** The origin that the source is asked at, and for a registry the repository's name there. */
export function endpointOf(source: RemoteSource): { origin: string; name: string } | undefined {
  const [, host, port = '', name = ''] = OCI_URL.exec(source.location) ?? [];
  const url =
    source.type === 'oci'
      ? host &&
        `${source.plainHttp ? 'http' : 'https'}://${host === 'docker.io' ? 'registry-1.docker.io' : host}${port}`
      : source.location;
  return url && isWebUrl(url) ? { origin: new URL(url).origin, name } : undefined;
}

/** Why a source may not be read, as far as its text tells. Never quotes a URL, which may hold a password. */
export function refusedSource(source: ChartSource): string | undefined {
  if (leavesFolder(source.subpath.replace(/^\/+/, ''))) return 'source.subpath leaves the source';
  if (source.type === 'local') {
    return source.location.startsWith('/') ? undefined : 'source.location must be an absolute path';
  }
  if (source.proxy !== undefined && !isWebUrl(source.proxy)) {
    return 'source.proxy_server must be an http or https URL';
  }
  if (source.type === 'git') return refusedGit(source);
  if (source.type === 'oci')
    return endpointOf(source)
      ? undefined
      : 'source.location must be oci://HOST/PATH/CHART, with no tag or login';
  return isWebUrl(source.location) ? undefined : 'source.location must be an http or https URL';
}

/** Whether a path is absolute, or climbs above the folder that it starts in. */
export function leavesFolder(path: string): boolean {
  let depth = 0;
  for (const part of path.split('/')) {
    if (part === '..') depth--;
    else if (part !== '' && part !== '.') depth++;
    if (depth < 0) return true;
  }
  return path.startsWith('/');
}

function refusedGit({ location, reference, proxy }: GitSource): string | undefined {
  if (location.startsWith('-')) return 'source.location reads as an option';
  if (reference.startsWith('-')) return 'source.reference reads as an option';
  // Narrower than git's own rule, so that nothing reads as a refspec, a pattern or a revision expression.
  if (!/^[\p{L}\p{N}_][\p{L}\p{N}_./+@#=,-]*$/u.test(reference) || reference.includes('..')) {
    return 'source.reference must be a branch, a tag, a commit or a full ref';
  }
  if (isWebUrl(location)) return undefined;
  if (!sshLocation(location)) return 'source.location names a transport other than http, https or ssh';
  return proxy === undefined ? undefined : 'source.proxy_server cannot be used with ssh';
}
