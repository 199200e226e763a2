import type { TObject } from 'typebox';
import type { JsonObject } from '../../../../data/json.ts';
import { setAt, valueAt } from '../../../../data/paths.ts';
import { within } from '../../../../resource/field-map.ts';
import type { Resource } from '../../../../sdk/kube/objects.ts';
import { writable, type ClusterField } from '../clusters/fields.ts';
import type { RemoteCluster } from '../clusters/remote.ts';
import type { CreationRule } from '../clusters/rules.ts';
import type { ClusterSpec } from '../clusters/spec.ts';

/** All that differs between the kinds of cluster. */
export interface Application<Spec = ClusterSpec> {
  /** As in the API's paths. */
  name: string;
  resource: Resource;
  users: Resource;
  spec: TObject;
  status: TObject;
  port: number;
  /** Where the API does not say. */
  defaultUsername: string;
  fields: ClusterField[];
  /** Beside those of all clusters. */
  rules: CreationRule<Spec>[];
  /** The part of a cluster that a resize takes. What it leaves out of an entry may be reset. */
  resizable(cluster: JsonObject): JsonObject;
  /** The roles that serve clients. The first that any node has is taken. */
  clientRoles: RegExp[];
  /** It can be backed up, and created from a backup. */
  hasBackups?: boolean;
  /** By name, for one that Hawser can build machines for. */
  machinePorts?(remote: RemoteCluster): Record<string, number>;
}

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

export const COMMON_FIELDS: ClusterField[] = [
  same('name', { defaultFor: ({ metadata }) => metadata.name }),
  same('slaTier'),
  renamed('privateNetwork', 'privateNetworkCluster', { ...OFF, older: 'privateNetworkCluster' }),
  renamed('pciCompliance', 'pciComplianceMode', OFF),
  same('bundledUseOnly', OFF),
  same('description', { update: 'settings' }),
  ...entry(
    'twoFactorDelete',
    renamed('email', 'confirmationEmail', PROTECT),
    renamed('phone', 'confirmationPhoneNumber', PROTECT),
  ),
  ...entry(
    'dataCentres',
    same('name', { ...IF_SET, defaultFor: ({ spec }) => spec.dataCentres?.[0]?.region }),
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
