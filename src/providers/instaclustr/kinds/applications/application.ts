import type { TObject } from 'typebox';
import type { JsonObject } from '../../../../data/json.ts';
import { setAt, valueAt } from '../../../../data/paths.ts';
import { within } from '../../../../resource/field-map.ts';
import type { Loss } from '../../../../sdk/kind.ts';
import type { Resource } from '../../../../sdk/kube/objects.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import type { Api } from '../../api.ts';
import { writable, type ClusterField } from '../clusters/fields.ts';
import type { Link } from '../clusters/links.ts';
import type { RemoteCluster } from '../clusters/remote.ts';
import type { CreationRule } from '../clusters/rules.ts';
import type { ClusterSpec } from '../clusters/spec.ts';
import type { Identity } from './identities.ts';

/** All that differs between the kinds of cluster. A path into `dataCentres[0]` stands for each data centre. */
export interface Application<Spec = ClusterSpec> extends Identity {
  users?: Resource;
  spec: TObject;
  status: TObject;
  port: number;
  /** Of a default user whose password is in the cluster, where that does not say. */
  defaultUsername?: string;
  /** Only API v1 tells its default user. */
  hasDefaultUserInV1?: boolean;
  fields: ClusterField[];
  /** Beside those of all clusters. */
  rules: CreationRule<Spec>[];
  /** The API server applies the rules that have `cel`. */
  checksAtAdmission?: boolean;
  /** Without it there is one data centre. */
  dataCentres?: { atMost: number; canBeAdded: boolean };
  /** The other clusters that its spec may name. */
  links?: Link[];
  /** The spec, without what only seems to be stated. */
  normalize?(spec: Spec): Spec;
  /** A create's body for an API that refuses the usual one, if it has another form. */
  olderBody?(body: JsonObject): JsonObject | undefined;
  /** The part of a cluster that a resize takes, by default its data centres. What it leaves out of an entry may be reset. */
  resizable?(cluster: JsonObject, spec: Spec): JsonObject;
  /** Status fields that the API does not report under their own names. */
  report?(remote: RemoteCluster): object;
  /** The roles that serve clients. The first that any node has is taken. */
  clientRoles: RegExp[];
  /** What a deletion destroys beside the nodes, where the API can tell. */
  contents?(api: Api, id: string): Reads<Loss[]>;
  /** It can be backed up, and created from a backup. */
  backups?: Backups;
  /** By name, for one that Hawser can build machines for. */
  machinePorts?(remote: RemoteCluster): Record<string, number>;
  /** More of them, which the nodes do not use among themselves. */
  exposedPorts?: Record<string, number>;
}

export type WithUsers<Spec = ClusterSpec> = Application<Spec> & { users: Resource };

export interface Backups {
  /** The types of its backup events. The first starts the name of a mirror. */
  events: string[];
  /** Below `/operations/applications`. Each is tried only if the one before answers 404. */
  triggerPaths: string[];
  restorePaths: string[];
  /** Fields of a restore that manifests may have and the API does not. */
  notRestored?: string[];
}

export const snapshotsOf = ({ name }: Identity): Backups => ({
  events: ['snapshot-upload'],
  triggerPaths: [`${name}/clusters/v2/{id}/trigger-backup/v2`],
  restorePaths: [`${name}/restore/v2`],
});

export type Traits = Partial<ClusterField>;

export const REPLACE: Traits = {
  update: 'resize',
  allows: (desired, observed) => desired !== undefined && observed !== undefined,
};
export const GROW: Traits = {
  update: 'resize',
  allows: (desired, observed) => Number(desired) > Number(observed ?? 0),
};
/** Whoever can edit the manifest must not be able to choose who confirms its deletion. */
const PROTECT: Traits = {
  update: 'settings',
  allows: (_desired, _observed, remote) => !remote.twoFactorDelete?.length,
};
export const IF_SET: Traits = { compare: 'ifSet' };
export const OFF: Traits = { default: false };
export const SECRET: Traits = { compare: 'never', secret: true };

export const renamed = (spec: string, api: string, traits?: Traits): ClusterField => ({
  spec,
  api,
  ...traits,
});
export const same = (path: string, traits?: Traits): ClusterField => renamed(path, path, traits);
/** For a list that has at most one entry. */
export const entry = (list: string, ...fields: ClusterField[]): ClusterField[] =>
  within(`${list}[0]`, fields);

const cloudSetting = (provider: RegExp, spec: string, older?: string, api = spec): ClusterField =>
  renamed(spec, api, { ...IF_SET, provider, older: older && `cloudProviderSettings[0].${older}` });

export const PCI = renamed('pciCompliance', 'pciComplianceMode', OFF);
/** Where the API has no such setting, so that only `true` says anything. */
export const NO_PCI = renamed('pciCompliance', 'pciComplianceMode', {
  ...IF_SET,
  toApi: (wanted) => wanted || undefined,
});
export const BUNDLED = same('bundledUseOnly', OFF);

export const COMMON_FIELDS: ClusterField[] = [
  same('name', { defaultFor: ({ metadata }) => metadata.name }),
  same('slaTier'),
  renamed('privateNetwork', 'privateNetworkCluster', { ...OFF, older: 'privateNetworkCluster' }),
  same('description', { update: 'settings' }),
  ...entry(
    'twoFactorDelete',
    renamed('email', 'confirmationEmail', PROTECT),
    renamed('phone', 'confirmationPhoneNumber', PROTECT),
  ),
  ...entry(
    'dataCentres',
    same('name', { ...IF_SET, defaultFor: ({ spec }, centre) => spec.dataCentres?.[centre]?.region }),
    same('region'),
    same('cloudProvider'),
    same('network'),
    renamed('accountName', 'providerAccountName', { ...IF_SET, default: 'INSTACLUSTR' }),
    cloudSetting(
      /^AWS/,
      'awsSettings[0].encryptionKey',
      'diskEncryptionKey',
      'awsSettings[0].ebsEncryptionKey',
    ),
    cloudSetting(/^AWS/, 'awsSettings[0].customVirtualNetworkId', 'customVirtualNetworkId'),
    cloudSetting(/^AWS/, 'awsSettings[0].backupBucket'),
    cloudSetting(/^GCP/, 'gcpSettings[0].customVirtualNetworkId', 'customVirtualNetworkId'),
    same('gcpSettings[0].disableSnapshotAutoExpiry', { provider: /^GCP/, compare: 'never' }),
    cloudSetting(/^AZURE/, 'azureSettings[0].resourceGroup', 'resourceGroup'),
    cloudSetting(/^AZURE/, 'azureSettings[0].customVirtualNetworkId'),
    cloudSetting(/^AZURE/, 'azureSettings[0].storageNetwork'),
  ),
];

/** These parts of a cluster, and its settings: a resize takes those too, and so may clear them. */
export function resizeBody(cluster: JsonObject, ...paths: string[]): JsonObject {
  const body: JsonObject = {};
  for (const path of ['description', 'twoFactorDelete[0]', ...paths])
    setAt(body, path, writable(valueAt(cluster, path)));
  return body;
}
