import type { Action } from '../../engine/kind.ts';
import { discover, get, list, patch } from '../../engine/kube.ts';
import { MEMORY_ANNOTATION } from '../../engine/memory.ts';
import type { Finding, HandBack, Predecessor } from '../../engine/migration.ts';
import { isA, nameOf, SECRETS } from '../../engine/objects.ts';
import type { AnyObject, KubeObject, Resource, Secret } from '../../engine/objects.ts';
import type { Reads } from '../../engine/requests.ts';
import { sameJson } from '../../engine/json.ts';
import type { Config } from './api.ts';
import { APPLICATIONS } from './clusters/applications.ts';
import type { ClusterObject, Facts } from './clusters/context.ts';
import { MARKER_TAG, valueAt } from './clusters/mapping.ts';
import { mayRefer, memoryOf, ownedId } from './ownership.ts';
import { BACKUPS, FIREWALL_RULES, KAFKA_ACLS, KAFKA_USERS, OLD_FINALIZER, TOPICS } from './resources.ts';
import { readConfig } from './settings.ts';
import type { Account } from './users/account.ts';
import type { UserSpec } from './users/directories.ts';
import { credentialsIn, oldUserFinalizer } from './users/secret.ts';

const USERS = APPLICATIONS.map(({ users }) => users);
const SERVED = [
  ...APPLICATIONS.map(({ resource }) => resource),
  ...USERS,
  TOPICS,
  KAFKA_ACLS,
  FIREWALL_RULES,
  BACKUPS,
];
/** A Kubernetes finalizer's name, after its prefix. */
const MAX_FINALIZER_NAME = 63;

export const predecessor: Predecessor = {
  name: 'the Instaclustr operator',
  image: /instaclustr.*operator|(^|\/)icoperator\//,
  *examine(settings) {
    const config = readConfig(settings);
    return [
      ...(yield* orphanedKinds()),
      ...(yield* examineClusters(config)),
      ...(yield* examineUsers(config)),
    ];
  },
  handBack,
};

function* orphanedKinds(): Reads<Finding[]> {
  const findings: Finding[] = [];
  for (const apiVersion of new Set(SERVED.map((resource) => resource.apiVersion))) {
    for (const resource of yield* discover(apiVersion)) {
      if (SERVED.some((served) => isA(resource, served))) continue;
      const objects = yield* list(resource, { metadataOnly: true });
      if (objects.length === 0) continue;
      findings.push({
        severity: 'problem',
        code: 'UnservedKind',
        message: `Hawser does not serve ${resource.kind}, and the operator cannot keep running for that alone: ${objects.slice(0, 5).map(nameOf).join(', ')}`,
        remedy:
          'Manage these another way. Once the operator is stopped, remove their finalizers and delete the objects, which leaves them at Instaclustr.',
      });
    }
  }
  return findings;
}

function* examineClusters(config: Config): Reads<Finding[]> {
  const findings: Finding[] = [];
  for (const app of APPLICATIONS) {
    for (const cluster of yield* list<ClusterObject>(app.resource)) {
      if (valueAt(cluster, 'spec.onPremisesSpec.enableAutomation') && !config.kubevirt) {
        const remedy = 'Give --kubevirt to serve, to manifests and to this command.';
        findings.push({
          severity: 'problem',
          code: 'KubeVirtDisabled',
          message: `${nameOf(cluster)} runs on KubeVirt machines`,
          remedy,
        });
      }
      for (const { name, namespace } of (valueAt(cluster, 'spec.userRefs') ?? []) as {
        name: string;
        namespace: string;
      }[]) {
        const user =
          namespace === cluster.metadata.namespace ? undefined : yield* get(app.users, namespace, name);
        if (user) findings.push(...consentFinding(config, cluster, user));
      }
    }
  }
  return findings;
}

function* examineUsers(config: Config): Reads<Finding[]> {
  const findings: Finding[] = [];
  for (const resource of USERS) {
    for (const user of yield* list<KubeObject<UserSpec | undefined>>(resource)) {
      const secret = yield* secretOf(user);
      if (!secret) continue;
      findings.push(...consentFinding(config, user, secret));
      const clipped = credentialsIn(secret, true);
      const isOperators =
        user.metadata.finalizers?.includes(oldUserFinalizer(user)) &&
        !user.metadata.annotations?.[MEMORY_ANNOTATION];
      const wasClipped = isOperators || accountsOf(user).some((account) => account.clipped);
      if (resource !== KAFKA_USERS || !wasClipped || sameJson(clipped, credentialsIn(secret))) continue;
      findings.push({
        severity: 'note',
        code: 'ClippedCredentials',
        message: `The operator dropped the last character of each value in ${nameOf(secret)}, so ${nameOf(user)} logs in as "${clipped.username}". Hawser keeps doing so`,
        remedy:
          'To end that, put the name and the password that clients really use in the Secret, each followed by a newline.',
      });
    }
  }
  return findings;
}

function consentFinding(config: Config, from: KubeObject, target: KubeObject): Finding[] {
  if (mayRefer(config, from.metadata.namespace, target)) return [];
  return [
    {
      severity: 'problem',
      code: 'ReferenceNotAllowed',
      message: `${nameOf(from)} refers to ${nameOf(target)}, in another namespace`,
      remedy: `Annotate the latter hawser.dev/allowed-namespaces=${from.metadata.namespace}, or give Hawser --instaclustr-allow-cross-namespace.`,
    },
  ];
}

function* handBack(object: AnyObject): Reads<HandBack> {
  const notes = valueAt(object, 'spec.credentialsSecretRef')
    ? ['The operator has one account: remove spec.credentialsSecretRef, and give it this one.']
    : [];
  const app = APPLICATIONS.find(({ resource }) => isA(object, resource));
  if (app) {
    const cluster = handBackCluster(app.resource, object as KubeObject as ClusterObject);
    return { ...cluster, notes: [...notes, ...(cluster.notes ?? [])] };
  }
  if (USERS.some((resource) => isA(object, resource)))
    return yield* handBackUser(object as KubeObject as KubeObject<UserSpec>);
  if ([TOPICS, KAFKA_ACLS].some((resource) => isA(object, resource)) && !valueAt(object, 'spec.clusterId')) {
    notes.push(
      `The operator knows no spec.clusterRef here: set spec.clusterId to ${memoryOf(object).id?.split('_')[0] ?? "the cluster's id"}.`,
    );
  }
  return { finalizers: [OLD_FINALIZER], notes };
}

function handBackCluster(resource: Resource, cluster: ClusterObject): HandBack {
  const { claims, facts, inherited } = memoryOf(cluster);
  const id = ownedId(cluster);
  if (id === undefined) {
    const risk = inherited || claims.create?.state === 'open' ? ', though one may exist' : '';
    return {
      finalizers: [],
      notes: [
        `It has no cluster, so the operator will create one${risk}. Delete the object first if it should not.`,
      ],
    };
  }
  const actions: Action<object>[] = [];
  // Without the id in the status, the operator would create the cluster again.
  if (cluster.status?.id !== id) {
    actions.push({
      summary: `write ${id} to status.id`,
      *run() {
        yield* patch(resource, cluster, { status: { id } }, { subresource: 'status' });
      },
    });
  }
  const { marker } = facts as Facts;
  const tag = `${MARKER_TAG}: ${marker}`;
  const notes =
    marker && valueAt(cluster, `spec.dataCentres[0].tags.${MARKER_TAG}`) !== marker
      ? [
          `Add the tag "${tag}" to spec.dataCentres[0].tags, or the operator will take it for an external change.`,
        ]
      : [];
  return { finalizers: [OLD_FINALIZER], actions, notes };
}

function* handBackUser(user: KubeObject<UserSpec>): Reads<HandBack> {
  const secret = yield* secretOf(user);
  const accounts = accountsOf(user);
  const wouldClip =
    isA(user, KAFKA_USERS) && secret && !sameJson(credentialsIn(secret, true), credentialsIn(secret));
  const notes =
    wouldClip && accounts.some(({ clipped }) => !clipped)
      ? [
          `End both values of ${nameOf(secret)} with a newline, since the operator drops the last character of each.`,
        ]
      : [];
  const finalizer = oldUserFinalizer(user);
  const isValid = finalizer.length - finalizer.indexOf('/') - 1 <= MAX_FINALIZER_NAME;
  if (!isValid)
    notes.push('The operator cannot serve a user whose namespace and name exceed 44 characters together.');
  return { finalizers: isValid ? [finalizer] : [], notes };
}

function* secretOf({ spec }: KubeObject<UserSpec | undefined>): Reads<Secret | undefined> {
  return spec && (yield* get<Secret>(SECRETS, spec.secretRef.namespace, spec.secretRef.name));
}

const accountsOf = (user: KubeObject): Account[] =>
  Object.values(memoryOf(user).facts).filter(Boolean) as Account[];
