import { isObject, textIn, type Json, type JsonObject } from '../../../../data/json.ts';
import { unlessEmpty } from '../../../../data/lists.ts';
import type { KubeObject } from '../../../../sdk/kube/objects.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import { listed, path, unreadable, type Api } from '../../api.ts';
import type { Application } from '../applications/application.ts';

/** The replaced operator's. It ties an object to a backup, which has no id but its start. */
export const START_ANNOTATION = 'instaclustr.com/startTimestamp';

/** A node's upload that starts this soon after the first one belongs to the same requested backup. */
const UPLOADS_START_WITHIN = 3 * 60_000;

/** One node's upload, or several together. */
export interface Backup {
  start: number;
  end: number | undefined;
  state: 'ACTIVE' | 'COMPLETED' | 'FAILED';
  progress: number;
}

/** For each node, its uploads, oldest first. */
export type Uploads = Backup[][];

/** The replaced operator's name for the object of a backup that nobody asked for. */
export const mirrorName = ({ backups }: Application, clusterId: string, start: number): string =>
  `${backups?.events[0]}-${clusterId}-${start}`;

type BackupObject = KubeObject<unknown, { start?: number }>;

export function startOf({ metadata, status }: BackupObject): number | undefined {
  return status?.start || Number(metadata.annotations?.[START_ANNOTATION]) || undefined;
}

/** Those of the last seven days. */
export function* readUploads(api: Api, app: Application, clusterId: string, maxAge?: number): Reads<Uploads> {
  const purpose = `list the backups of cluster ${clusterId}`;
  const body = yield* api.read(
    purpose,
    path`/data-sources/applications/${app.name}/clusters/v2/${clusterId}/list-backups/v2`,
    maxAge,
  );
  if (!isObject(body)) throw unreadable(purpose);
  const nodes = listed<Json>(purpose, body.clusterDataCentres ?? [], 'nodes');
  return nodes.map((node) =>
    listed<JsonObject>(purpose, [node], 'events')
      .filter(({ type, start }) => app.backups?.events.includes(textIn(type)) && typeof start === 'number')
      .map(({ start, end, state, progress }): Backup => ({
        start: Math.trunc(Number(start)),
        end: Math.trunc(Number(end)) || undefined,
        state: state === 'COMPLETED' || state === 'FAILED' ? state : 'ACTIVE',
        progress: Number(progress) || 0,
      }))
      .sort((a, b) => a.start - b.start),
  );
}

/** Oldest first. */
export function startsIn(uploads: Uploads): number[] {
  return [...new Set(uploads.flat().map(({ start }) => start))].sort((a, b) => a - b);
}

/** The uploads that an object stands for. A mirror has those of one start, as under the replaced operator. */
export function uploadsOf(object: BackupObject, clusterId: string, uploads: Uploads): Backup[] {
  const start = startOf(object);
  if (start === undefined) return [];
  const last = isMirror(object, clusterId) ? start : start + UPLOADS_START_WITHIN;
  return uploads.flatMap((node) => node.find((each) => each.start >= start && each.start <= last) ?? []);
}

/** Complete when all of the object's uploads are, and failed as soon as one is. Undefined if none is listed. */
export function backupOf(
  object: BackupObject,
  clusterId: string,
  uploads: Uploads,
  now: number,
): Backup | undefined {
  const ours = uploadsOf(object, clusterId, uploads);
  const start = startOf(object);
  if (start === undefined || !ours.some((each) => each.start === start)) return undefined;

  // Not every node holds data. Those that uploaded before are waited for, or all if none did.
  const expected = unlessEmpty(uploads.filter((node) => node.some((each) => each.start < start))) ?? uploads;
  const isAwaited =
    !isMirror(object, clusterId) &&
    now <= start + UPLOADS_START_WITHIN &&
    expected.some((node) => !node.some((each) => ours.includes(each)));
  const has = (state: Backup['state']): boolean => ours.some((each) => each.state === state);
  const state = has('FAILED') ? 'FAILED' : has('ACTIVE') || isAwaited ? 'ACTIVE' : 'COMPLETED';
  return {
    start,
    state,
    end: (state !== 'ACTIVE' && Math.max(...ours.map(({ end = 0 }) => end))) || undefined,
    progress: ours.reduce((sum, { progress }) => sum + progress, 0) / ours.length,
  };
}

const isMirror = (object: BackupObject, clusterId: string): boolean =>
  object.metadata.name.endsWith(`-${clusterId}-${startOf(object)}`);
