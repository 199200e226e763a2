import { isWebUrl } from '../../data/urls.ts';
/** Where a chart's files are. Every field is a tenant's text. */
export type ChartSource = LocalSource | TarSource | GitSource;

export interface LocalSource {
  type: 'local';
  location: string;
  subpath: string;
}

export interface TarSource {
  type: 'tar';
  location: string;
  subpath: string;
  proxy?: string;
}

export interface GitSource {
  type: 'git';
  location: string;
  subpath: string;
  reference: string;
  proxy?: string;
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
