import { about, givenOrInstalled, howToAllow, problem, type Finding } from '../../../sdk/findings.ts';
import { listAcross } from '../../../sdk/kube/client.ts';
import { nameOf, type KubeObject } from '../../../sdk/kube/objects.ts';
import type { Settings } from '../../../sdk/provider.ts';
import type { Reads } from '../../../sdk/requests.ts';
import { APPLICATIONS } from '../kinds/applications/all.ts';
import type { ClusterObject } from '../kinds/clusters/context.ts';
import { withholder } from '../ownership.ts';
import { BACKUPS, FIREWALL_RULES, KAFKA_ACLS, TOPICS } from '../resources.ts';
import type { ClusterChoice } from '../schema.ts';
import { mayUseDefaultAccount, NAMESPACES_SETTING, readOptions, type Options } from '../settings.ts';

type Holder = KubeObject<ClusterChoice | undefined>;

/** Names the objects that may not use their account or their cluster, with what would let them. */
export function* examineAccess(settings: Settings): Reads<Finding[]> {
  const clusters = yield* listAcross<ClusterObject>(APPLICATIONS.map(({ resource }) => resource));
  const members = yield* listAcross<Holder>([TOPICS, KAFKA_ACLS, FIREWALL_RULES, BACKUPS]);
  const byId = members.filter(({ spec }) => !spec?.clusterRef?.name);
  if (clusters.length + byId.length === 0) return [];

  const options = {
    ...readOptions(settings),
    namespaces: yield* givenOrInstalled(settings, NAMESPACES_SETTING),
  };
  return [
    ...withoutAccount(options, [...clusters, ...byId]),
    ...byId.flatMap((member) => withoutConsent(options, member, clusters)),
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

function withoutConsent(options: Options, member: Holder, clusters: ClusterObject[]): Finding[] {
  const { namespace } = member.metadata;
  const id = member.spec?.clusterId;
  const owner = id && withholder(options, namespace, id, clusters);
  if (!owner) return [];
  return [
    problem(
      'ReferenceNotAllowed',
      `${nameOf(member)} has the id of the cluster of ${nameOf(owner)}, in another namespace`,
      `Add ${namespace} to the latter's annotation hawser.dev/allowed-namespaces, or give Hawser --instaclustr-allow-cross-namespace.`,
    ),
  ];
}
