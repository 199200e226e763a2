import { about, givenOrInstalled, howToAllow, problem, type Finding } from '../../../sdk/findings.ts';
import { listAcross } from '../../../sdk/kube/client.ts';
import { nameOf, type KubeObject } from '../../../sdk/kube/objects.ts';
import type { Settings } from '../../../sdk/provider.ts';
import type { Reads } from '../../../sdk/requests.ts';
import { APPLICATIONS } from '../kinds/applications/all.ts';
import type { ClusterObject } from '../kinds/clusters/context.ts';
import { COLLECTIONS } from '../kinds/keyed/all.ts';
import { withholder } from '../ownership.ts';
import { BACKUPS, FIREWALL_RULES, KAFKA_ACLS, TOPICS } from '../resources.ts';
import { givenId, type ClusterChoice } from '../schema.ts';
import { mayUseDefaultAccount, NAMESPACES_SETTING, readOptions, type Options } from '../settings.ts';

type Holder = KubeObject<ClusterChoice | undefined>;

/** Names the objects that may not use their account or their cluster, with what would let them. */
export function* examineAccess(settings: Settings): Reads<Finding[]> {
  const clusters = yield* listAcross<ClusterObject>(APPLICATIONS.map(({ resource }) => resource));
  const children = yield* listAcross<Holder>([
    TOPICS,
    KAFKA_ACLS,
    FIREWALL_RULES,
    BACKUPS,
    ...COLLECTIONS.map(({ resource }) => resource),
  ]);
  const byId = children.filter(({ spec }) => !spec?.clusterRef?.name);
  if (clusters.length + byId.length === 0) return [];

  const options = {
    ...readOptions(settings),
    namespaces: yield* givenOrInstalled(settings, NAMESPACES_SETTING),
  };
  return [
    ...withoutAccount(options, [...clusters, ...byId]),
    ...byId.flatMap((child) => withoutConsent(options, child, clusters)),
  ];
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
  const id = givenId(child.spec);
  const owner = id && withholder(options, child.metadata.namespace, id, clusters);
  return owner ? [lackOfConsent(child, `has the id of the cluster of ${nameOf(owner)}`)] : [];
}

export function lackOfConsent(from: KubeObject, reference: string): Finding {
  const remedy = `Add ${from.metadata.namespace} to the latter's annotation hawser.dev/allowed-namespaces, or give Hawser --instaclustr-allow-cross-namespace.`;
  return problem('ReferenceNotAllowed', `${nameOf(from)} ${reference}, in another namespace`, remedy);
}
