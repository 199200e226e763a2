import { byText } from '../../../data/lists.ts';
import { ADOPT_ANNOTATION } from '../../../sdk/memory.ts';
import type { Reads } from '../../../sdk/requests.ts';
import { objectName } from '../../../sdk/tooling/importer.ts';
import type { Found } from '../../../sdk/tooling/inventory.ts';
import { Api } from '../api.ts';
import type { Application } from './applications/application.ts';
import type { Extension } from './clusters/context.ts';
import { settingsLeftOut, specOf } from './clusters/fields.ts';
import { searchClusters, type RemoteCluster } from './clusters/remote.ts';
import type { ParentCluster } from './resources/parent-cluster.ts';

/** An account, as the kinds' `list` takes it. Only what is in these clusters is listed. */
export interface Inventory {
  api: Api;
  clusters: ListedCluster[];
}

export interface ListedCluster extends ParentCluster {
  app: Application;
  remote: RemoteCluster;
  /** For its object, and to start the names of those in it. */
  name: string;
}

export function* readInventory(api: Api, apps: Application[]): Reads<Inventory> {
  const clusters: ListedCluster[] = [];
  for (const app of apps) {
    const all = yield* searchClusters(api, app, ['']);
    for (const remote of all.toSorted(byText(({ name, id }) => `${name} ${id}`))) {
      const { id, status } = remote;
      const isUnique = all.filter(({ name }) => name === remote.name).length === 1;
      const name = isUnique ? objectName(remote.name) : objectName(remote.name, id);
      if (status !== 'DELETING') clusters.push({ id, api, app, remote, name });
    }
  }
  return { api, clusters };
}

export const describeCluster = ({ remote }: ListedCluster): string =>
  `cluster "${remote.name}" (${remote.id})`;

export function* listClusters(
  app: Application,
  extension: Extension,
  { clusters }: Inventory,
): Reads<Found[]> {
  const found: Found[] = [];
  for (const cluster of clusters.filter((each) => each.app === app)) {
    const { id, api, name, remote } = cluster;
    const notes = settingsLeftOut(app, remote).map(
      (setting) =>
        `has the setting ${setting}, which its manifest does not hold. It keeps it, but a cluster created from the manifest would lack it`,
    );
    const isRunning = remote.status === 'RUNNING';
    if (!isRunning) notes.push(`is ${remote.status}, so what is in it is left out`);
    found.push({
      what: describeCluster(cluster),
      name,
      spec: {
        ...specOf(app, remote),
        ...(isRunning && extension.specOf && (yield* extension.specOf(api, remote))),
      },
      annotations: { [ADOPT_ANNOTATION]: id },
      notes: notes.map((note) => `Cluster "${remote.name}" ${note}.`),
    });
  }
  return found;
}

/** What `list` finds in each running cluster of these applications. */
export function* listInClusters(
  apps: Application[],
  { clusters }: Inventory,
  list: (cluster: ListedCluster) => Reads<Found[]>,
): Reads<Found[]> {
  const found: Found[] = [];
  for (const cluster of clusters.filter(
    ({ app, remote }) => apps.includes(app) && remote.status === 'RUNNING',
  )) {
    const parent = describeCluster(cluster);
    for (const one of yield* list(cluster))
      found.push({ ...one, what: `${one.what} of ${parent}`, needs: [parent] });
  }
  return found;
}
