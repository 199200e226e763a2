import type { JsonObject } from '../../../data/json.ts';
import { listSome } from '../../../data/words.ts';
import { get, isInstalled, list } from '../../../sdk/kube/client.ts';
import { nameOf, SECRETS, type KubeObject, type Secret } from '../../../sdk/kube/objects.ts';
import type { Finding, Predecessor } from '../../../sdk/predecessor.ts';
import type { Settings } from '../../../sdk/provider.ts';
import { orProblem, type Reads } from '../../../sdk/requests.ts';
import { Problem } from '../../../sdk/verdict.ts';
import { kinds } from '../kinds/index.ts';
import { generatedName, hashFault } from '../kinds/users/credentials.ts';
import type { UserObject } from '../kinds/users/user.ts';
import { CLUSTERS, oldFinalizer, QUEUES, USERS } from '../resources.ts';
import { table } from './definitions.ts';
import { handBack } from './hand-back.ts';
import { examineTenants } from './tenant-findings.ts';
import { examineVault } from './vault-findings.ts';

type Loose = KubeObject<JsonObject | undefined>;

const NAMED_IN_A_FINDING = 15;

export const predecessor: Predecessor = {
  name: 'Messaging Topology Operator',
  image: /messaging-topology-operator/,
  isFinalizer: (name, resource) => name === oldFinalizer(resource),
  examine,
  handBack,
};

function* examine(settings: Settings): Reads<Finding[]> {
  const queues = yield* list<Loose>(QUEUES);
  const users = yield* list<UserObject>(USERS);
  const hasClusters = yield* isInstalled(CLUSTERS);

  return [
    ...(yield* examineVault(settings)),
    ...(yield* examineTenants(settings)),
    ...(yield* examinePasswords(users)),
    ...about(
      users.filter(
        (user) =>
          user.spec?.importCredentialsSecret && user.status?.credentials?.name === generatedName(user),
      ),
      'CopiedCredentials',
      'These Users import a Secret, but their password is the one in <name>-user-credentials',
      'Keep that Secret: Hawser goes on using it. To switch to the imported password, delete it after the takeover.',
    ),
    ...about(
      queues.filter(({ spec }) => spec?.autoDelete === true || 'x-expires' in table(spec?.arguments)),
      'SelfDeletingQueue',
      'These queues delete themselves, and Hawser will declare them again at each check',
      'If one is meant to stay gone, annotate it hawser.dev/drift-policy=report.',
    ),
    ...about(
      hasClusters ? [] : yield* namingClusters(settings),
      'ClusterCrdMissing',
      'These name a RabbitmqCluster, whose CRD is not installed',
      'Install the RabbitMQ Cluster Operator, or apply them anew with a connectionSecret.',
    ).map((finding): Finding => ({ ...finding, severity: 'problem' })),
  ];
}

/** The operator would send such a hash without a word, and its User stalls. */
function* examinePasswords(users: UserObject[]): Reads<Finding[]> {
  const findings: Finding[] = [];
  for (const user of users) {
    const name = user.spec?.importCredentialsSecret?.name;
    if (!name || user.status?.credentials?.name === generatedName(user)) continue;
    const secret = yield* orProblem(get<Secret>(SECRETS, user.metadata.namespace, name));
    if (secret instanceof Problem) {
      const message = `Could not check the Users' password hashes. ${secret.message}`;
      const remedy = 'Run again with the right to read Secrets.';
      return [...findings, { severity: 'note', code: 'NotChecked', message, remedy }];
    }
    const fault = secret && hashFault(secret);
    if (!fault) continue;
    const message = `${nameOf(user)} stalls, and its login stays as it is`;
    findings.push({ severity: 'problem', code: 'UnusablePassword', message, remedy: fault });
  }
  return findings;
}

function* namingClusters(settings: Settings): Reads<Loose[]> {
  const objects: Loose[][] = [];
  for (const { resource } of kinds(settings)) objects.push(yield* list<Loose>(resource));
  return objects.flat().filter(({ spec }) => table(spec?.rabbitmqClusterReference).name);
}

function about(objects: KubeObject[], code: string, what: string, remedy: string): Finding[] {
  if (objects.length === 0) return [];
  const names = listSome(objects.map(nameOf), NAMED_IN_A_FINDING);
  return [{ severity: 'note', code, message: `${what}: ${names}`, remedy }];
}
