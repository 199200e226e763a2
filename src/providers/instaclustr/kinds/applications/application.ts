import type { TObject } from 'typebox';
import type { JsonObject } from '../../../../data/json.ts';
import type { Resource } from '../../../../sdk/kube/objects.ts';
import { setAt, valueAt, writable, type Change, type Mapping } from '../clusters/mapping.ts';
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
  mappings: Mapping[];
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

const grown = (desired: unknown, observed: unknown): boolean => Number(desired) > Number(observed ?? 0);
export const REPLACE: Change = {
  by: 'resize',
  possible: (desired, observed) => desired !== undefined && observed !== undefined,
};
export const GROW: Change = { by: 'resize', possible: grown };
const EDIT: Change = { by: 'settings', possible: () => true };
/** Whoever can edit the manifest must not be able to choose who confirms its deletion. */
const PROTECT: Change = {
  by: 'settings',
  possible: (_desired, _observed, remote) => !remote.twoFactorDelete?.length,
};

type Traits = Omit<Mapping, 'spec' | 'api'>;
export const renamed = (spec: string, api: string, traits?: Traits): Mapping => ({ spec, api, ...traits });
export const same = (path: string, traits?: Traits): Mapping => renamed(path, path, traits);
export const within = (list: string, ...members: Mapping[]): Mapping[] =>
  members.map((member) => ({
    ...member,
    spec: `${list}[0].${member.spec}`,
    api: `${list}[0].${member.api}`,
    older: member.older && `${list}[0].${member.older}`,
  }));

export const IF_SET: Traits = { compared: 'if-set' };
export const OFF: Traits = { fallback: false };

const cloudSetting = (provider: RegExp, spec: string, older?: string, api = spec): Mapping =>
  renamed(spec, api, { ...IF_SET, provider, older: older && `cloudProviderSettings[0].${older}` });

export const COMMON_FIELDS: Mapping[] = [
  same('name', { fallback: ({ metadata }) => metadata.name }),
  same('slaTier'),
  renamed('privateNetwork', 'privateNetworkCluster', { ...OFF, older: 'privateNetworkCluster' }),
  renamed('pciCompliance', 'pciComplianceMode', OFF),
  same('bundledUseOnly', OFF),
  same('description', { change: EDIT }),
  ...within(
    'twoFactorDelete',
    renamed('email', 'confirmationEmail', { change: PROTECT }),
    renamed('phone', 'confirmationPhoneNumber', { change: PROTECT }),
  ),
  ...within(
    'dataCentres',
    same('name', { ...IF_SET, fallback: ({ spec }) => spec.dataCentres?.[0]?.region }),
    same('region'),
    same('cloudProvider'),
    same('network'),
    renamed('accountName', 'providerAccountName', { ...IF_SET, fallback: 'INSTACLUSTR' }),
    cloudSetting(
      /^AWS/,
      'awsSettings[0].encryptionKey',
      'diskEncryptionKey',
      'awsSettings[0].ebsEncryptionKey',
    ),
    cloudSetting(/^AWS/, 'awsSettings[0].customVirtualNetworkId', 'customVirtualNetworkId'),
    cloudSetting(/^AWS/, 'awsSettings[0].backupBucket'),
    cloudSetting(/^GCP/, 'gcpSettings[0].customVirtualNetworkId', 'customVirtualNetworkId'),
    same('gcpSettings[0].disableSnapshotAutoExpiry', { provider: /^GCP/, compared: 'never' }),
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
