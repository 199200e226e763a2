import { objectIn } from '../../../data/json.ts';
import { get, isInstalled, list, listAcross } from '../../../sdk/kube/client.ts';
import { nameOf, SECRETS, type AnyObject, type Secret } from '../../../sdk/kube/objects.ts';
import type { Settings } from '../../../sdk/provider.ts';
import { orProblem, type Reads } from '../../../sdk/requests.ts';
import { about, note, problem, type Finding } from '../../../sdk/tooling/findings.ts';
import type { Predecessor } from '../../../sdk/tooling/predecessor.ts';
import { Problem } from '../../../sdk/verdict.ts';
import { kinds } from '../kinds/index.ts';
import { examineMirroring } from '../kinds/queue-migration/findings.ts';
import { generatedName, hashFault } from '../kinds/users/credentials.ts';
import type { UserObject } from '../kinds/users/usernames.ts';
import { OLD_STATUS } from '../old-status.ts';
import { CLUSTERS, oldFinalizer, QUEUES, USERS } from '../resources.ts';
import { readOptions } from '../settings.ts';
import { handBack } from './hand-back.ts';
import { examineTenants } from './tenant-findings.ts';
import { examineVault } from './vault-findings.ts';

const COPIED = note(
  'CopiedCredentials',
  'These Users import a Secret, but their password is the one in <name>-user-credentials',
  'Keep that Secret: Hawser goes on using it. To switch to the imported password, delete it after the takeover.',
);

const SELF_DELETING = note(
  'SelfDeletingQueue',
  'These queues delete themselves, and Hawser will declare them again at each check',
  'If one is meant to stay gone, annotate it hawser.dev/drift-policy=report.',
);

const CRD_MISSING = problem(
  'ClusterCrdMissing',
  'These name a RabbitmqCluster, whose CRD is not installed',
  'Install the RabbitMQ Cluster Operator, or apply them anew with a connectionSecret.',
);

export const predecessor: Predecessor = {
  name: 'Messaging Topology Operator',
  image: /messaging-topology-operator/,
  isFinalizer: (name, resource) => name === oldFinalizer(resource),
  ...OLD_STATUS,
  examine,
  handBack,
};

function* examine(settings: Settings): Reads<Finding[]> {
  const queues = yield* list<AnyObject>(QUEUES);
  const users = yield* list<UserObject>(USERS);
  const copying = users.filter(
    (user) => user.spec?.importCredentialsSecret && user.status?.credentials?.name === generatedName(user),
  );
  const transient = queues.filter(
    ({ spec }) => spec?.autoDelete === true || 'x-expires' in objectIn(spec?.arguments),
  );
  const stranded = (yield* isInstalled(CLUSTERS)) ? [] : yield* namingClusters(settings);
  return [
    ...(yield* examineVault(settings)),
    ...(yield* examineTenants(settings)),
    ...(yield* examinePasswords(users)),
    ...(yield* examineMirroring(readOptions(settings))),
    ...about(copying.map(nameOf), COPIED),
    ...about(transient.map(nameOf), SELF_DELETING),
    ...about(stranded.map(nameOf), CRD_MISSING),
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
      return [...findings, note('NotChecked', message, 'Run again with the right to read Secrets.')];
    }
    const fault = secret && hashFault(secret);
    if (!fault) continue;
    const message = `${nameOf(user)} stalls, and its login stays as it is`;
    findings.push(problem('UnusablePassword', message, fault));
  }
  return findings;
}

function* namingClusters(settings: Settings): Reads<AnyObject[]> {
  const objects = yield* listAcross<AnyObject>(kinds(settings).map(({ resource }) => resource));
  return objects.filter(({ spec }) => objectIn(spec?.rabbitmqClusterReference).name);
}
