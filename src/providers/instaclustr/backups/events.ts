import { isObject } from '../../../engine/json.ts';
import type { Json, JsonObject } from '../../../engine/json.ts';
import type { KubeObject } from '../../../engine/objects.ts';
import type { Reads } from '../../../engine/requests.ts';
import { listed, path, unreadable } from '../api.ts';
import type { Api } from '../api.ts';

/** The replaced operator's. It ties an object to a backup, which has no id but its start. */
export const START_ANNOTATION = 'instaclustr.com/startTimestamp';

export interface Backup {
  start: number;
  end: number | undefined;
  state: 'ACTIVE' | 'COMPLETED' | 'FAILED';
  progress: number;
}

export function startOf({ metadata, status }: KubeObject<unknown, { start?: number }>): number | undefined {
  return status?.start || Number(metadata.annotations?.[START_ANNOTATION]) || undefined;
}

/** Those of the last seven days, oldest first. The nodes' uploads that start together are one backup. */
export function* readBackups(api: Api, clusterId: string, maxAge?: number): Reads<Backup[]> {
  const purpose = `list the backups of cluster ${clusterId}`;
  const body = yield* api.read(
    purpose,
    path`/data-sources/applications/opensearch/clusters/v2/${clusterId}/list-backups/v2`,
    maxAge,
  );
  if (!isObject(body)) throw unreadable(purpose);
  const nodes = listed<Json>(purpose, body.clusterDataCentres ?? [], 'nodes');

  const byStart = new Map<number, JsonObject[]>();
  for (const event of listed<JsonObject>(purpose, nodes, 'events')) {
    if (event.type !== 'snapshot-upload' || typeof event.start !== 'number') continue;
    const start = Math.trunc(event.start);
    byStart.set(start, [...(byStart.get(start) ?? []), event]);
  }
  return [...byStart].map(([start, uploads]) => combine(start, uploads)).sort((a, b) => a.start - b.start);
}

function combine(start: number, uploads: JsonObject[]): Backup {
  const all = (...states: string[]): boolean =>
    uploads.every(({ state }) => states.includes(state as string));
  const numbers = (key: string): number[] => uploads.map((upload) => Number(upload[key]) || 0);
  const state = all('COMPLETED') ? 'COMPLETED' : all('COMPLETED', 'FAILED') ? 'FAILED' : 'ACTIVE';
  return {
    start,
    state,
    end: (state !== 'ACTIVE' && Math.trunc(Math.max(...numbers('end')))) || undefined,
    progress: numbers('progress').reduce((sum, each) => sum + each) / uploads.length,
  };
}
