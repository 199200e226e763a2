import { parseJson, stringifyJson, textIn } from '../../../engine/json.ts';
import type { AnyKind } from '../../../engine/kind.ts';
import { byText } from '../../../engine/lists.ts';
import { loginSettings } from '../../../engine/migration.ts';
import type { Imported, Importer, ImportSource } from '../../../engine/migration.ts';
import { isA, type Manifest } from '../../../engine/objects.ts';
import { SettingError, type Settings } from '../../../engine/provider.ts';
import type { Reads } from '../../../engine/requests.ts';
import { checkSpec } from '../../../engine/validation.ts';
import { nameFault } from '../broker/api.ts';
import { kinds } from '../kinds/index.ts';
import { USERS, VHOSTS } from '../resources.ts';
import type { ClusterReference } from '../schema.ts';
import { readDefinitions, table } from './definitions.ts';
import { draftsOf, type Draft } from './drafts.ts';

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
  const { definitions, broker } = yield* readDefinitions(source);
  const served = kinds(settings);
  const place = (draft: Draft): number => served.findIndex(({ resource }) => isA(resource, draft.resource));
  const drafts = onlyIn(settings.text('vhost'), draftsOf(definitions, broker?.username))
    .map((draft) => ({ ...draft, spec: { ...draft.spec, rabbitmqClusterReference } }) as Draft)
    .sort(byText(({ name }) => name))
    .sort((a, b) => place(a) - place(b));

  const notes: string[] = [];
  const objects = new Map<string, Manifest>();
  const secrets = new Map<string, Record<string, string>>();
  for (const draft of drafts) {
    const { resource, name, spec, secret } = draft;
    const objection = draft.objection ?? faultIn(draft, served[place(draft)]);
    if (objection) {
      notes.push(`Left out the ${draft.what}: ${objection}`);
      continue;
    }
    const { apiVersion, kind } = resource;
    objects.set(`${kind} ${name}`, { apiVersion, kind, metadata: { name }, spec });
    if (secret) secrets.set(secret.name, secret.data);
  }

  if (!broker) notes.push('An export does not say which vhosts are traced; set spec.tracing where one is');
  if (!includeSecrets) {
    const names = [...secrets.keys()].join(', ');
    if (names)
      notes.push(`Some objects wait until these Secrets exist, which --include-secrets prints: ${names}`);
    return { manifests: [...objects.values()], notes };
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
  return { manifests: [...printed, ...objects.values()], notes };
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

function onlyIn(vhost: string | undefined, drafts: Draft[]): Draft[] {
  if (vhost === undefined) return drafts;
  const inside = drafts.filter(
    ({ resource, spec }) => (resource === VHOSTS ? spec.name : spec.vhost) === vhost,
  );
  if (inside.length === 0 && vhost !== '/')
    throw new SettingError(`There is no vhost ${JSON.stringify(vhost)} to import`);
  const grantees = new Set(inside.map(({ spec }) => spec.user));
  return [
    ...inside,
    ...drafts.filter(({ resource, secret }) => resource === USERS && grantees.has(secret?.data.username)),
  ];
}

/** A setting that a manifest cannot hold would be taken off the broker as soon as the manifest was applied. */
function faultIn({ spec, secret }: Draft, kind: AnyKind | undefined): string | undefined {
  const names = [
    spec.name,
    spec.vhost,
    spec.source,
    spec.destination,
    spec.user,
    table(spec.permissions).exchange,
  ];
  const unaddressable = [...names, secret?.data.username]
    .map((name) => (name === undefined ? undefined : nameFault(textIn(name))))
    .find(Boolean);
  if (unaddressable) return `a name ${unaddressable}`;
  return kind && checkSpec(kind, parseJson(stringifyJson(spec))).faults[0]?.message;
}
