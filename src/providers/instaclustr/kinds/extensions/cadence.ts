import type { JsonObject } from '../../../../data/json.ts';
import { setAt, valueAt } from '../../../../data/paths.ts';
import { field } from '../../../../sdk/fields.ts';
import type { Access, Action } from '../../../../sdk/kind.ts';
import { patchAction } from '../../../../sdk/kube/actions.ts';
import { create, get, remove } from '../../../../sdk/kube/client.ts';
import { nameOf, SECRETS, type Manifest, type Secret } from '../../../../sdk/kube/objects.ts';
import { requireKey, secretNotFound } from '../../../../sdk/kube/secrets.ts';
import { annotation } from '../../../../sdk/object-options.ts';
import { markSecret, remember, type Reads } from '../../../../sdk/requests.ts';
import { invalidSpec, stall, waiting } from '../../../../sdk/verdict.ts';
import { unreadable, type Api } from '../../api.ts';
import { provenId } from '../../ownership.ts';
import { CONTROLLED_BY_LABEL } from '../../resources.ts';
import { ARCHIVAL_KEYS, DEPENDENCIES, type CadenceSpec } from '../applications/cadence.ts';
import { KAFKA } from '../applications/kafka.ts';
import { OPENSEARCH } from '../applications/opensearch.ts';
import type { ClusterObject, Context, Extension, Preparation } from '../clusters/context.ts';
import { offeredVersions } from '../clusters/remote.ts';
import { creationFaults } from '../clusters/rules.ts';
import { getReferred } from '../consent.ts';
import { membersOf, PACKAGE, type Member } from './cadence-package.ts';
import { packagedSize } from './cadence-sizes.ts';

/** The keys for `spec.awsArchival`, and the clusters of `spec.packagedProvisioning`. */
export const CADENCE_EXTENSION: Extension = {
  access: PACKAGE.map(({ resource }): Access => ({
    resource,
    verbs: ['get', 'create', 'patch', 'delete'],
    related: true,
  })),
  related: (object) =>
    membersOf(object).map(({ app, name, namespace }) => ({
      resource: app.resource,
      namespace,
      names: [name],
    })),
  report: (object) => ({ packagedProvisioningClusterRefs: membersOf(object) }),
  readOnce: [
    ...['solutionSize', ...PACKAGE.map(bundledSpecOf)].map((key) => `packagedProvisioning[0].${key}`),
    'awsArchival[0].awsAccessKeySecretName',
  ],
  check(object) {
    for (const member of membersOf(object)) manifestOf(object, member, 'any');
  },
  *prepare(context, api) {
    return yield* preparePackage(context, api, yield* withArchivalKeys(context));
  },
  *maintain({ object }, _, remote) {
    const path = 'spec.packagedProvisioning[0].useAdvancedVisibility';
    const found = valueAt(remote, 'standardProvisioning[0].advancedVisibility[0]') !== undefined;
    return { fields: membersOf(object).length > 0 ? [field(path, valueAt(object, path), found)] : [] };
  },
  *remove(context, hadCluster) {
    // Otherwise they may carry a Cadence that this object never got to adopt.
    if (!hadCluster && !context.memory.facts.madePackage) return [];
    return (yield* ownMembers(context))
      .filter(({ found }) => !found.metadata.deletionTimestamp)
      .map(({ app, found }) => ({
        summary: `delete ${nameOf(found)} and its cluster`,
        affects: { object: found, deletes: true },
        run: () => remove(app.resource, found),
      }));
  },
  *retain(context) {
    const metadata = { annotations: { 'hawser.dev/deletion-policy': 'retain' } };
    return (yield* ownMembers(context))
      .filter(({ found }) => annotation(found, 'deletion-policy') !== 'retain')
      .map(({ app, found }) => patchAction(`retain ${nameOf(found)} too`, app.resource, found, { metadata }));
  },
};

function* withArchivalKeys({ options, object }: Context): Reads<CadenceSpec> {
  const spec = structuredClone(object.spec) as CadenceSpec;
  const { awsAccessKeySecretName: name, awsAccessKeySecretNamespace } = spec.awsArchival?.[0] ?? {};
  if (!name) return spec;
  const namespace = awsAccessKeySecretNamespace || object.metadata.namespace;
  const secret = yield* getReferred<Secret>(options, object, SECRETS, { name, namespace });
  if (!secret) throw secretNotFound(namespace, name);
  for (const key of ARCHIVAL_KEYS) {
    const value = requireKey(secret, key).trim();
    yield* markSecret(value);
    setAt(spec as JsonObject, `awsArchival[0].${key}`, value);
  }
  return spec;
}

function* preparePackage({ object }: Context, api: Api, spec: CadenceSpec): Reads<Preparation> {
  const actions: Action<never>[] = [];
  const awaited: string[] = [];
  for (const member of membersOf(object)) {
    const { resource } = member.app;
    const label = nameOf({ kind: resource.kind, metadata: member });
    const found = yield* get<ClusterObject>(resource, member.namespace, member.name);
    if (found && !belongsTo(found, object))
      throw stall(
        'NameTaken',
        `${label} exists, and is not labelled ${CONTROLLED_BY_LABEL}=${object.metadata.name}; rename the Cadence`,
      );
    if (!found) actions.push(yield* makeMember(api, object, member));
    const isUsable =
      found && provenId(found) && !found.metadata.deletionTimestamp && found.status?.state === 'RUNNING';
    const dependencyCdcId = isUsable && found.status?.dataCentres?.[0]?.id;
    if (!dependencyCdcId) awaited.push(label);
    else
      setAt(spec as JsonObject, DEPENDENCIES.get(resource) ?? '', {
        dependencyCdcId,
        dependencyVpcType: 'VPC_PEERED',
      });
  }
  if (awaited.length === 0) return { spec };
  return {
    spec,
    actions,
    obstacle: waiting('WaitingForCluster', `Waiting for the cluster of ${awaited.join(', ')} to run`),
  };
}

function* makeMember(api: Api, cadence: ClusterObject, member: Member): Reads<Action<never>> {
  const { app } = member;
  const offered = (yield* offeredVersions(api, app)).toSorted((a, b) =>
    a.localeCompare(b, 'en', { numeric: true }),
  );
  const version = offered.at(app === OPENSEARCH ? 0 : -1);
  if (!version) throw unreadable(`list the versions of ${app.resource.kind}`);
  const manifest = manifestOf(cadence, member, version);
  return {
    summary: `create ${nameOf(manifest)}, whose cluster is billed too`,
    event: 'Created',
    *run() {
      yield* remember({ facts: { madePackage: true } });
      yield* create(app.resource, manifest);
    },
  };
}

/** Throws for one that could not be created, so that none of the others is billed. */
function manifestOf(cadence: ClusterObject, { app, name, namespace }: Member, version: string): Manifest {
  const { apiVersion, kind } = app.resource;
  const metadata = { name, namespace, labels: { [CONTROLLED_BY_LABEL]: cadence.metadata.name } };
  const manifest = {
    apiVersion,
    kind,
    metadata,
    spec: { name, version, ...specFor(app, cadence.spec as CadenceSpec) },
  };
  const faults = creationFaults(app, manifest as unknown as ClusterObject);
  if (faults.length > 0)
    throw invalidSpec(`${nameOf(manifest)} of the package would not be valid: ${faults.join('; ')}`);
  return manifest;
}

function bundledSpecOf({ resource }: Member['app']): string {
  return `bundled${resource.kind}Spec`;
}

function specFor(app: Member['app'], cadence: CadenceSpec): object {
  const { slaTier, pciCompliance, twoFactorDelete, credentialsSecretRef, dataCentres: [own] = [] } = cadence;
  const {
    region,
    cloudProvider = '',
    accountName,
    network: ownNetwork = '',
    clientEncryption = false,
  } = own ?? {};
  const privateNetwork = cadence.privateNetwork ?? cadence.privateNetworkCluster ?? false;
  const [packaged] = cadence.packagedProvisioning ?? [];
  const place = PACKAGE.indexOf(app);
  const { nodeSize, network, replicationFactor, nodesNumber, ...more } = {
    nodeSize: packagedSize(cloudProvider, app.name, packaged?.solutionSize),
    network: ownNetwork.replace(/(?<=^\d+\.)\d+/, (octet) => String(Number(octet) + place + 1)),
    replicationFactor: 3,
    nodesNumber: 3,
    partitionsNumber: 3,
    passwordAndUserAuth: true,
    privateIPBroadcastForDiscovery: privateNetwork,
    ...[packaged?.bundledCassandraSpec, packaged?.bundledKafkaSpec, packaged?.bundledOpenSearchSpec][place],
  };
  const bundled = bundledSpecOf(app);
  if (!nodeSize)
    throw invalidSpec(`spec.packagedProvisioning[0] needs ${bundled}, or in a cloud a solutionSize`);
  if (!isBeside(ownNetwork, network))
    throw invalidSpec(
      `The package's network ${network} must be a private range beside the Cadence's; set it in ${bundled}`,
    );

  const shared = {
    slaTier,
    privateNetwork,
    pciCompliance,
    twoFactorDelete,
    credentialsSecretRef,
    bundledUseOnly: true,
  };
  const centre = { name: `${app.name}-cadence-dc`, region, cloudProvider, accountName, network };
  if (app === OPENSEARCH) {
    const clusterManagerNodes = [{ nodeSize, dedicatedManager: false }];
    return { ...shared, dataCentres: [{ ...centre, numberOfRacks: replicationFactor }], clusterManagerNodes };
  }
  if (app === KAFKA) {
    const topics = {
      replicationFactor,
      partitionsNumber: more.partitionsNumber,
      allowDeleteTopics: true,
      autoCreateTopics: true,
    };
    const dataCentres = [{ ...centre, nodeSize, nodesNumber }];
    return { ...shared, ...topics, clientToClusterEncryption: clientEncryption, dataCentres };
  }
  const flags = {
    privateIpBroadcastForDiscovery: more.privateIPBroadcastForDiscovery,
    clientToClusterEncryption: false,
    continuousBackup: false,
  };
  const dataCentres = [{ ...centre, ...flags, nodeSize, nodesNumber, replicationFactor }];
  return { ...shared, passwordAndUserAuth: more.passwordAndUserAuth, dataCentres };
}

/** Whether `other` is a private range that does not overlap `own`. */
function isBeside(own: string, other: string): boolean {
  const prefixOf = (range: string): string => {
    const [a, b, c, d, length] = range.split(/[./]/).map(Number);
    return [a, b, c, d]
      .map((octet = 0) => octet.toString(2).padStart(8, '0'))
      .join('')
      .slice(0, length);
  };
  const isPrivate = /^(10\.(1?\d?\d|2[0-4]\d|25[0-5])|172\.(1[6-9]|2\d|3[01])|192\.168)\./.test(other);
  return (
    isPrivate && !prefixOf(own).startsWith(prefixOf(other)) && !prefixOf(other).startsWith(prefixOf(own))
  );
}

const belongsTo = (member: ClusterObject, cadence: ClusterObject): boolean =>
  member.metadata.labels?.[CONTROLLED_BY_LABEL] === cadence.metadata.name;

function* ownMembers({ object }: Context): Reads<(Member & { found: ClusterObject })[]> {
  const own: (Member & { found: ClusterObject })[] = [];
  for (const member of membersOf(object, true)) {
    const found = yield* get<ClusterObject>(member.app.resource, member.namespace, member.name, {
      live: true,
    });
    if (found && belongsTo(found, object)) own.push({ ...member, found });
  }
  return own;
}
