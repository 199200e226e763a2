import { textIn } from '../../../data/json.ts';
import { loginSettings, type Imported, type Importer, type ImportSource } from '../../../sdk/importer.ts';
import type { Manifest } from '../../../sdk/kube/objects.ts';
import { SettingError, type Settings } from '../../../sdk/provider.ts';
import type { Reads } from '../../../sdk/requests.ts';
import { label } from '../broker/prerequisites.ts';
import { kinds } from '../kinds/index.ts';
import { BINDINGS, EXCHANGES, QUEUES } from '../resources.ts';
import type { ClusterReference } from '../schema.ts';
import { onlyIn, readDefinitions, type Definitions } from './definitions.ts';
import type { Draft } from './drafts/draft.ts';
import { draftsOf } from './drafts/index.ts';
import { isClustersOwn } from './drafts/users.ts';

export const importer: Importer = {
  settings: [
    { name: 'url', type: 'text', description: "the management API's address" },
    ...loginSettings('an administrator'),
    { name: 'connection-secret', type: 'text', description: 'the Secret that the manifests are to name' },
    { name: 'cluster', type: 'text', description: 'the RabbitmqCluster that the manifests are to name' },
    { name: 'vhost', type: 'text', description: 'only this vhost, and the users with permissions in it' },
  ],
  run,
};

function* run(source: ImportSource): Reads<Imported> {
  const { settings, includeSecrets } = source;
  const rabbitmqClusterReference = referenceIn(settings);
  const { definitions, broker, notes: ofSource } = yield* readDefinitions(source);
  const vhost = settings.text('vhost');
  const { drafts, notes: ofDrafts } = draftsOf(
    vhost === undefined ? definitions : onlyIn(vhost, definitions),
    {
      kinds: kinds(settings),
      rabbitmqClusterReference,
      manager: broker?.username,
    },
  );
  // Hawser logs in to a RabbitmqCluster as its default user, whoever made the import.
  const users = definitions.users.map(({ name }) => textIn(name));
  const clustersOwn = rabbitmqClusterReference.name ? users.find(isClustersOwn) : undefined;
  const login = clustersOwn ?? users.find((name) => name === broker?.username);
  const notes = [...ofDrafts, ...(login ? closedVhosts(login, definitions, drafts) : []), ...ofSource];

  const objects = drafts.map(manifestOf);
  const secrets = new Map(
    drafts.flatMap(({ secret }) => (secret ? [[secret.name, secret.data] as const] : [])),
  );
  if (!includeSecrets) {
    const names = [...secrets.keys()].join(', ');
    if (names)
      notes.push(`Some objects wait until these Secrets exist, which --include-secrets prints: ${names}`);
    return { manifests: objects, notes };
  }
  const connection = rabbitmqClusterReference.connectionSecret?.name;
  if (broker && connection)
    secrets.set(connection, { uri: broker.url, username: broker.username, password: broker.password });
  const printed = [...secrets].map(([name, stringData]) => ({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name },
    stringData,
  }));
  return { manifests: [...printed, ...objects], notes };
}

function manifestOf({ resource: { apiVersion, kind }, name, spec, onlyReported }: Draft): Manifest {
  const metadata = onlyReported ? { name, annotations: { 'hawser.dev/drift-policy': 'report' } } : { name };
  return { apiVersion, kind, metadata, spec };
}

/** An administrator can read a vhost without a permission in it, so nothing would tell until the first repair. */
function closedVhosts(login: string, { permissions }: Definitions, drafts: Draft[]): string[] {
  const usable = permissions.filter(
    ({ user, configure, write, read }) => user === login && configure && write && read,
  );
  const open = new Set(usable.map(({ vhost }) => vhost));
  const needed = drafts
    .filter(({ resource }) => [QUEUES, EXCHANGES, BINDINGS].includes(resource))
    .map(({ spec }) => textIn(spec.vhost));
  return [...new Set(needed)]
    .filter((vhost) => !open.has(vhost))
    .map(
      (vhost) =>
        `The ${label('login', login)} has no permission to configure, write and read in ${label('vhost', vhost)}. ` +
        'Grant it one, or Hawser cannot declare a queue, exchange or binding there',
    );
}

function referenceIn(settings: Settings): ClusterReference {
  const [secret, cluster] = [settings.text('connection-secret'), settings.text('cluster')];
  if (Boolean(secret) === Boolean(cluster)) {
    throw new SettingError(
      'Give either --connection-secret or --cluster, for the manifests to find the broker by',
    );
  }
  return secret ? { connectionSecret: { name: secret } } : { name: cluster };
}
