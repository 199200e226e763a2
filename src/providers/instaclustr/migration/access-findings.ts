import { givenOrInstalled } from '../../../sdk/installed-settings.ts';
import { list } from '../../../sdk/kube/client.ts';
import { nameOf, type KubeObject } from '../../../sdk/kube/objects.ts';
import type { Finding } from '../../../sdk/predecessor.ts';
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
  const clusters: ClusterObject[] = [];
  for (const { resource } of APPLICATIONS) clusters.push(...(yield* list<ClusterObject>(resource)));
  const byId: Holder[] = [];
  for (const resource of [TOPICS, KAFKA_ACLS, FIREWALL_RULES, BACKUPS])
    byId.push(...(yield* list<Holder>(resource)).filter(({ spec }) => !spec?.clusterRef?.name));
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
  if (refused.length === 0) return [];
  const namespaces = new Set([...options.namespaces, ...refused.map(({ metadata }) => metadata.namespace)]);
  return [
    {
      severity: 'problem',
      code: 'NamespaceNotAllowed',
      message: `These may not use the default account, so they stop, as does whatever refers to them: ${refused.map(nameOf).join(', ')}`,
      remedy:
        `Check that each namespace should have the account, and put the value of --${NAMESPACES_SETTING}=${[...namespaces].sort().join(',')} ` +
        `into the chart's providers.instaclustr.settings.${NAMESPACES_SETTING}, as a list. ` +
        'If Hawser has the setting by other means, give it to this command in HAWSER_INSTACLUSTR_NAMESPACES.',
    },
  ];
}

function withoutConsent(options: Options, member: Holder, clusters: ClusterObject[]): Finding[] {
  const { namespace } = member.metadata;
  const id = member.spec?.clusterId;
  const owner = id && withholder(options, namespace, id, clusters);
  if (!owner) return [];
  return [
    {
      severity: 'problem',
      code: 'ReferenceNotAllowed',
      message: `${nameOf(member)} has the id of the cluster of ${nameOf(owner)}, in another namespace`,
      remedy: `Add ${namespace} to the latter's annotation hawser.dev/allowed-namespaces, or give Hawser --instaclustr-allow-cross-namespace.`,
    },
  ];
}
