import { textIn } from '../../../data/json.ts';
import { valueAt } from '../../../data/paths.ts';
import { list, listAcross } from '../../../sdk/kube/client.ts';
import { isA, nameOf, type KubeObject } from '../../../sdk/kube/objects.ts';
import type { Settings } from '../../../sdk/provider.ts';
import { orProblem, type Reads } from '../../../sdk/requests.ts';
import { about, givenOrInstalled, howToAllow, problem, type Finding } from '../../../sdk/tooling/findings.ts';
import { Problem } from '../../../sdk/verdict.ts';
import { APPLICATIONS } from '../kinds/applications/all.ts';
import type { Application } from '../kinds/applications/application.ts';
import type { ClusterObject } from '../kinds/clusters/context.ts';
import { requireLinkConsent, resolveLinks } from '../kinds/clusters/links.ts';
import { restoreOf } from '../kinds/clusters/spec.ts';
import {
  listClusterObjects,
  mayRefer,
  requireConsent as requireConsentForId,
  withholder,
} from '../kinds/consent.ts';
import { COLLECTIONS } from '../kinds/keyed/all.ts';
import { SOURCE_ID } from '../kinds/keyed/mirror.ts';
import { OPERATIONS } from '../kinds/operations/all.ts';
import type { Operation } from '../kinds/operations/operation.ts';
import { namedId } from '../ownership.ts';
import { BACKUPS, FIREWALL_RULES, KAFKA_ACLS, TOPICS } from '../resources.ts';
import { givenId, type ClusterChoice } from '../schema.ts';
import { mayUseDefaultAccount, NAMESPACES_SETTING, readOptions, type Options } from '../settings.ts';

type Holder = KubeObject<ClusterChoice | undefined>;

/** Names the objects that may not use their account or their cluster, with what would let them. */
export function* examineAccess(settings: Settings): Reads<Finding[]> {
  const clusters = yield* listClusterObjects(APPLICATIONS);
  const children = yield* listAcross<Holder>([
    TOPICS,
    KAFKA_ACLS,
    FIREWALL_RULES,
    BACKUPS,
    ...COLLECTIONS.map(({ resource }) => resource),
  ]);
  const byId = children.filter(({ spec }) => !spec?.clusterRef?.name);
  const unfinished: (Operation & { object: Holder })[] = [];
  for (const operation of OPERATIONS) {
    const objects = (yield* list<Holder>(operation.resource)).filter(
      (one) => operation.pending(one).length > 0,
    );
    unfinished.push(...objects.map((object) => ({ ...operation, object })));
  }
  if (clusters.length + children.length + unfinished.length === 0) return [];

  const options = {
    ...readOptions(settings),
    namespaces: yield* givenOrInstalled(settings, NAMESPACES_SETTING),
  };
  const findings = [
    ...withoutAccount(options, [...clusters, ...byId, ...unfinished.map(({ object }) => object)]),
    ...children.flatMap((child) => withoutConsent(options, child, clusters)),
  ];
  for (const { object, pending, requireConsent } of unfinished) {
    const checks = pending(object).map((id) => requireConsent(options, object, id));
    findings.push(...(yield* refusalOf(object, ...checks)));
  }
  // One that exists needs no other any more.
  for (const object of clusters.filter((one) => one.spec && !namedId(one))) {
    const app = APPLICATIONS.find(({ resource }) => isA(object, resource));
    if (app) findings.push(...(yield* refusalOf(object, requireSources(options, app, object))));
  }
  return findings;
}

function* requireSources(options: Options, app: Application, object: ClusterObject): Reads<void> {
  const restore = restoreOf(object.spec);
  if (restore) yield* requireConsentForId(options, [app], object, restore.clusterId);
  yield* requireLinkConsent({ options, app, object });
  const { obstacle } = yield* resolveLinks({ options, app, object });
  if (obstacle?.reason === 'ReferenceNotAllowed') throw new Problem(obstacle);
}

/** The first of the service's own checks that fails for want of consent. */
function* refusalOf(object: KubeObject, ...checks: Reads<void>[]): Reads<Finding[]> {
  for (const check of checks) {
    const outcome = yield* orProblem(check);
    if (!(outcome instanceof Problem)) continue;
    if (outcome.verdict.reason !== 'ReferenceNotAllowed') throw outcome;
    return [lackOfConsent(object, 'needs a cluster whose object is missing or does not consent')];
  }
  return [];
}

function withoutAccount(options: Options, holders: Holder[]): Finding[] {
  const refused = holders.filter(
    ({ metadata, spec }) =>
      spec && !spec.credentialsSecretRef && !mayUseDefaultAccount(options, metadata.namespace),
  );
  const namespaces = [...options.namespaces, ...refused.map(({ metadata }) => metadata.namespace)];
  const finding = problem(
    'NamespaceNotAllowed',
    'These may not use the default account, so they stop, as does whatever refers to them',
    `Check that each namespace should have the account. ${howToAllow('instaclustr', NAMESPACES_SETTING, namespaces)}`,
  );
  return about(refused.map(nameOf), finding, Infinity);
}

function withoutConsent(options: Options, child: Holder, clusters: ClusterObject[]): Finding[] {
  return [givenId(child.spec), textIn(valueAt(child.spec, SOURCE_ID))].flatMap((id) => {
    const owner = id && withholder(options, child.metadata.namespace, id, clusters);
    return owner ? lackOfConsent(child, `has the id of the cluster of ${nameOf(owner)}`) : [];
  });
}

export function consentFinding(options: Options, from: KubeObject, target: KubeObject): Finding[] {
  if (mayRefer(options, from.metadata.namespace, target)) return [];
  return [lackOfConsent(from, `refers to ${nameOf(target)}`)];
}

function lackOfConsent(from: KubeObject, reference: string): Finding {
  const remedy = `Add ${from.metadata.namespace} to the latter's annotation hawser.dev/allowed-namespaces, or give Hawser --instaclustr-allow-cross-namespace.`;
  return problem('ReferenceNotAllowed', `${nameOf(from)} ${reference}, in another namespace`, remedy);
}
