import { byText, unlessEmpty } from '../../../data/lists.ts';
import { objectName, type Imported, type Importer } from '../../../sdk/importer.ts';
import type { Manifest, Resource } from '../../../sdk/kube/objects.ts';
import { SettingError } from '../../../sdk/provider.ts';
import type { Reads } from '../../../sdk/requests.ts';
import { Api } from '../api.ts';
import { APPLICATIONS } from '../kinds/applications/all.ts';
import type { Application } from '../kinds/applications/application.ts';
import { KAFKA } from '../kinds/applications/kafka.ts';
import { settingsLeftOut, specOf } from '../kinds/clusters/mapping.ts';
import { searchClusters, type RemoteCluster } from '../kinds/clusters/remote.ts';
import { entryOf, listAcls } from '../kinds/resources/acl.ts';
import { readRules } from '../kinds/resources/firewall-rule.ts';
import type { ParentCluster } from '../kinds/resources/parent-cluster.ts';
import { listTopics, readTopic } from '../kinds/resources/topic.ts';
import { FIREWALL_RULES, KAFKA_ACLS, TOPICS } from '../resources.ts';
import { readOptions } from '../settings.ts';

/** Kafka's own topics, the add-ons', and Instaclustr's. */
const BUILT_IN_TOPIC = /^(__|_schemas$|instaclustr-)/;

export const importer: Importer = {
  settings: [],
  *run({ settings }) {
    const options = readOptions(settings);
    if (!options.defaultAccount) {
      throw new SettingError(
        'Set HAWSER_INSTACLUSTR_USERNAME and HAWSER_INSTACLUSTR_API_KEY; a read-only key will do',
      );
    }
    const api = new Api(options, options.defaultAccount);
    const imported: Imported = {
      manifests: [],
      notes: ['Users are left out, since their passwords cannot be read.'],
    };
    for (const app of APPLICATIONS) {
      const clusters = yield* searchClusters(api, app, ['']);
      for (const cluster of clusters.toSorted(byText(({ name, id }) => `${name} ${id}`))) {
        if (cluster.status === 'DELETING') continue;
        const isUnique = clusters.filter(({ name }) => name === cluster.name).length === 1;
        const name = isUnique ? objectName(cluster.name) : objectName(cluster.name, cluster.id);
        imported.manifests.push(clusterManifest(app, cluster, name));
        for (const setting of settingsLeftOut(app.mappings, cluster)) {
          imported.notes.push(
            `Cluster "${cluster.name}" has the setting ${setting}, which its manifest does not hold. It keeps it, but a cluster created from the manifest would lack it.`,
          );
        }
        if (cluster.status === 'RUNNING')
          imported.manifests.push(...(yield* membersOf(app, { id: cluster.id, api }, name)));
        else
          imported.notes.push(
            `Cluster "${cluster.name}" is ${cluster.status}, so what is in it is left out.`,
          );
      }
    }
    return imported;
  },
};

function clusterManifest(app: Application, cluster: RemoteCluster, name: string): Manifest {
  const { apiVersion, kind } = app.resource;
  const metadata = { name, annotations: { 'hawser.dev/adopt': cluster.id } };
  return { apiVersion, kind, metadata, spec: specOf(app.mappings, cluster) };
}

function* membersOf(app: Application, parent: ParentCluster, clusterName: string): Reads<Manifest[]> {
  const manifests: Manifest[] = [];
  const add = ({ apiVersion, kind }: Resource, parts: string[], spec: object): void => {
    manifests.push({
      apiVersion,
      kind,
      metadata: { name: objectName(clusterName, ...parts) },
      spec: { clusterId: parent.id, ...spec },
    });
  };
  for (const { type, network } of yield* readRules(parent))
    add(FIREWALL_RULES, [app.name, type, network], { type, network });

  if (app === KAFKA) {
    for (const topic of (yield* listTopics(parent)).filter((name) => !BUILT_IN_TOPIC.test(name))) {
      const found = yield* readTopic(parent, topic);
      if (found)
        add(TOPICS, [topic], {
          topic,
          partitions: found.partitions,
          replicationFactor: found.replicationFactor,
          ...(unlessEmpty(found.configs) && { configs: found.configs }),
        });
    }
    for (const [userQuery, acls] of yield* listAcls(parent)) {
      if (userQuery !== app.defaultUsername)
        add(KAFKA_ACLS, [userQuery], { userQuery, acls: acls.map(entryOf) });
    }
  }
  const rank = ({ kind, metadata }: Manifest): string => `${kind} ${metadata.name}`;
  return manifests.sort(byText(rank));
}
