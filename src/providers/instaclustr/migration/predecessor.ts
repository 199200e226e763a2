import { objectIn, sameJson } from '../../../data/json.ts';
import { valueAt } from '../../../data/paths.ts';
import { listSome } from '../../../data/words.ts';
import { discover, get, list, listAcross } from '../../../sdk/kube/client.ts';
import { isA, nameOf, SECRETS, type KubeObject, type Resource } from '../../../sdk/kube/objects.ts';
import { MEMORY_ANNOTATION } from '../../../sdk/memory.ts';
import type { Reads } from '../../../sdk/requests.ts';
import { about, note, problem, type Finding } from '../../../sdk/tooling/findings.ts';
import type { Predecessor } from '../../../sdk/tooling/predecessor.ts';
import { kindsFor } from '../kinds/all.ts';
import { APPLICATIONS } from '../kinds/applications/all.ts';
import { COLLECTIONS } from '../kinds/keyed/all.ts';
import { saysDeleted } from '../kinds/keyed/remote.ts';
import { applicationOf } from '../kinds/resources/parent-cluster.ts';
import { accountsOf } from '../kinds/users/record.ts';
import { credentialsIn, oldUserFinalizer, secretOf } from '../kinds/users/secret.ts';
import type { UserSpec } from '../kinds/users/user-api.ts';
import { FIREWALL_RULES, isOldFinalizer, KAFKA_USERS, POSTGRESQL_USERS } from '../resources.ts';
import type { ClusterChoice, ObjectReference } from '../schema.ts';
import { readOptions, type Options } from '../settings.ts';
import { consentFinding } from './access-findings.ts';
import { examineClusters } from './cluster-findings.ts';
import { handBack } from './hand-back.ts';

const USERS = APPLICATIONS.flatMap(({ users }) => users ?? []);

export const predecessor: Predecessor = {
  name: 'Instaclustr operator',
  image: /instaclustr.*operator|(^|\/)icoperator\//,
  isFinalizer: isOldFinalizer,
  hasCreated: (status) => Boolean(valueAt(status, 'id') ?? valueAt(status, 'certId')),
  *examine(settings) {
    const options = readOptions(settings);
    const unserved = yield* orphanedKinds([
      ...kindsFor(options).map(({ resource }) => resource),
      POSTGRESQL_USERS,
    ]);
    return [
      ...unserved,
      ...(yield* examineRoles()),
      ...(yield* examineClusters(options)),
      ...(yield* examineUsers(options)),
      ...(yield* examineKeyed(options)),
    ];
  },
  handBack,
};

function* orphanedKinds(served: Resource[]): Reads<Finding[]> {
  const findings: Finding[] = [];
  for (const apiVersion of new Set(served.map((resource) => resource.apiVersion))) {
    for (const resource of yield* discover(apiVersion)) {
      if (served.some((one) => isA(resource, one))) continue;
      const objects = yield* list(resource, { metadataOnly: true });
      if (objects.length === 0) continue;
      findings.push(
        problem(
          'UnservedKind',
          `Hawser does not serve ${resource.kind}, and the operator cannot keep running for that alone: ${listSome(objects.map(nameOf))}`,
          'Manage these another way. Once the operator is stopped, remove their finalizers and delete the objects with kubectl delete --cascade=orphan, which leaves them at Instaclustr. Without that flag the Secrets that they own are deleted too, and one may hold the only copy of a private key or a password.',
        ),
      );
    }
  }
  return findings;
}

/** The API has no PostgreSQL users: the operator logged in to the database, and opened its firewall for that. */
function* examineRoles(): Reads<Finding[]> {
  const users = yield* list<KubeObject<UserSpec | undefined>>(POSTGRESQL_USERS);
  const held: string[] = [];
  for (const user of users) {
    for (const one of [user, yield* secretOf(user)])
      if (one?.metadata.finalizers?.includes(oldUserFinalizer(user)))
        held.push(`${oldUserFinalizer(user)} from ${nameOf(one)}`);
  }
  const rules = (yield* list<KubeObject<ClusterChoice | undefined>>(FIREWALL_RULES)).filter(
    ({ metadata, spec }) => metadata.name.startsWith(`firewall-rule-${spec?.clusterId}-`),
  );
  const release = held.length > 0 ? `Once the operator is stopped, remove ${held.join(', ')}. ` : '';
  const unserved = problem(
    'UnservedKind',
    'Hawser does not serve PostgreSQLUser, so these roles stay as they are, and their passwords no longer follow their Secrets',
    `${release}Delete the objects, and manage the roles with SQL.`,
  );
  const open = note(
    'NodeFirewallRules',
    "The operator opened PostgreSQL's firewall to each Kubernetes node. Hawser keeps these rules, and makes none for a new node",
    'Delete those that no client needs, and declare rules of your own for the rest.',
  );
  return [...about(users.map(nameOf), unserved, Infinity), ...about(rules.map(nameOf), open)];
}

function* examineKeyed(options: Options): Reads<Finding[]> {
  const findings: Finding[] = [];
  const objects = yield* listAcross([FIREWALL_RULES, ...COLLECTIONS.map(({ resource }) => resource)]);
  for (const object of objects) {
    const { apps = APPLICATIONS } = COLLECTIONS.find(({ resource }) => isA(object, resource)) ?? {};
    const cluster = applicationOf(apps, objectIn(object.spec))?.resource;
    for (const [field, resource] of Object.entries({
      clusterRef: cluster,
      userRef: KAFKA_USERS,
      secretRef: SECRETS,
    })) {
      const { name, namespace } = objectIn(valueAt(object, `spec.${field}`)) as Partial<ObjectReference>;
      const target = resource && name && namespace && (yield* get(resource, namespace, name));
      if (target) findings.push(...consentFinding(options, object, target));
    }
  }
  const gone = objects.filter((one) => !isA(one, FIREWALL_RULES) && saysDeleted(objectIn(one.status)));
  const stalls = note(
    'ExternalDeleted',
    'The operator found these deleted at Instaclustr, so they stall and are not made again',
    'Delete each, and apply it again if it is still wanted.',
  );
  return [...findings, ...about(gone.map(nameOf), stalls)];
}

function* examineUsers(options: Options): Reads<Finding[]> {
  const findings: Finding[] = [];
  for (const user of yield* listAcross<KubeObject<UserSpec | undefined>>(USERS)) {
    const secret = yield* secretOf(user);
    if (!secret) continue;
    findings.push(...consentFinding(options, user, secret));
    const clipped = credentialsIn(secret, true);
    const isOperators =
      user.metadata.finalizers?.includes(oldUserFinalizer(user)) &&
      !user.metadata.annotations?.[MEMORY_ANNOTATION];
    const wasClipped = isOperators || accountsOf(user).some((account) => account.clipped);
    if (!isA(user, KAFKA_USERS) || !wasClipped || sameJson(clipped, credentialsIn(secret))) continue;
    findings.push(
      note(
        'ClippedCredentials',
        `The operator dropped the last character of each value in ${nameOf(secret)}, so ${nameOf(user)} logs in as "${clipped.username}". Hawser keeps doing so`,
        'To end that, put the name and the password that clients really use in the Secret, each followed by a newline.',
      ),
    );
  }
  return findings;
}
