import { textIn } from '../../../data/json.ts';
import { listAll, manifestsOf, secretManifest } from '../../../resource/import.ts';
import { isA, type Manifest } from '../../../sdk/kube/objects.ts';
import { SettingError, type Settings } from '../../../sdk/provider.ts';
import type { Reads } from '../../../sdk/requests.ts';
import {
  loginSettings,
  type Imported,
  type Importer,
  type ImportSource,
} from '../../../sdk/tooling/importer.ts';
import type { Definitions, Export } from '../broker/definitions.ts';
import { kinds } from '../kinds/index.ts';
import { withoutParts } from '../kinds/queue-migration/parts.ts';
import { isClustersOwn } from '../kinds/users/export.ts';
import { label } from '../label.ts';
import { CHANNEL_KINDS } from '../resources.ts';
import type { ClusterReference, InVhost } from '../schema.ts';
import { omissions } from './omissions.ts';
import { onlyIn, readDefinitions } from './source.ts';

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
  const reference = referenceIn(settings);
  const { definitions, broker, notes: ofSource } = yield* readDefinitions(source);
  const vhost = settings.text('vhost');
  const chosen = vhost === undefined ? definitions : onlyIn(vhost, definitions);
  const listed = yield* listAll(kinds(settings), {
    ...chosen,
    reference,
    manager: broker?.username,
  } satisfies Export);
  const { manifests, notes } = manifestsOf(withoutParts(listed), includeSecrets);

  // Hawser logs in to a RabbitmqCluster as its default user, whoever made the import.
  const users = definitions.users.map(({ name }) => textIn(name));
  const clustersOwn = reference.name ? users.find(isClustersOwn) : undefined;
  const login = clustersOwn ?? users.find((name) => name === broker?.username);
  const connection = includeSecrets && reference.connectionSecret?.name;
  if (broker && connection) {
    const { url: uri, username, password } = broker;
    manifests.unshift(secretManifest(connection, { uri, username, password }));
  }
  const closed = login ? closedVhosts(login, definitions, manifests) : [];
  return { manifests, notes: [...notes, ...omissions(chosen), ...closed, ...ofSource] };
}

/** An administrator can read a vhost without a permission in it, so nothing would tell until the first repair. */
function closedVhosts(login: string, { permissions }: Definitions, manifests: Manifest[]): string[] {
  const usable = permissions.filter(
    ({ user, configure, write, read }) => user === login && configure && write && read,
  );
  const open = new Set(usable.map(({ vhost }) => vhost));
  const needed = manifests
    .filter((one) => CHANNEL_KINDS.some((resource) => isA(one, resource)))
    .map(({ spec }) => (spec as InVhost).vhost);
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
