import type { Crd } from '../../../../sdk/kind.ts';
import type { Application } from '../applications/application.ts';
import type { ClusterObject } from './context.ts';
import { forCentre, isOfCentre } from './data-centres.ts';
import { settingAt } from './fields.ts';
import { wantedName } from './locate.ts';
import { restoreOf, type ClusterSpec } from './spec.ts';

// These hold only for a cluster that is yet to be created. An existing one is whatever Instaclustr says,
// and its manifest must be free to follow: after an upgrade by the vendor's support, say.

export interface CreationRule<Spec = ClusterSpec> {
  /** If it names `dataCentres[0]`, the rule is for each data centre, and for one that is added later. */
  message: string;
  holds(spec: Spec): boolean;
  /**
   * For the API server, where every real cluster passes, since it cannot tell a manifest that adopts
   * from one that creates. `spec` stands for the object's, and `centre` for its data centre.
   */
  cel?: string;
}

const CLOUDS = ['AWS_VPC', 'GCP', 'AZURE', 'AZURE_AZ', 'ONPREMISES'];
const CLOUD_SETTINGS = ['awsSettings', 'gcpSettings', 'azureSettings', 'cloudProviderSettings'];

export const centre = (spec: ClusterSpec, key: string): unknown => settingAt(spec, `dataCentres[0].${key}`);

export const FILLS_RACKS: CreationRule = {
  message: 'spec.dataCentres[0].nodesNumber must be a multiple of its replicationFactor',
  holds: (spec) => Number(centre(spec, 'nodesNumber')) % Number(centre(spec, 'replicationFactor')) === 0,
};

export const HAS_NO_PCI: CreationRule = {
  message: 'spec.pciCompliance is not offered for this application',
  holds: ({ pciCompliance }) => !pciCompliance,
};

const COMMON: CreationRule[] = [
  { message: 'spec.version is required', holds: ({ version }) => Boolean(version), cel: 'has(spec.version)' },
  {
    message: 'spec.slaTier must be PRODUCTION or NON_PRODUCTION',
    holds: ({ slaTier = '' }) => /^(NON_)?PRODUCTION$/.test(slaTier),
    cel: 'spec.?slaTier.orValue("") in ["PRODUCTION", "NON_PRODUCTION"]',
  },
  {
    message: `spec.dataCentres[0].cloudProvider must be one of ${CLOUDS.join(', ')}`,
    holds: (spec) => CLOUDS.includes(String(centre(spec, 'cloudProvider'))),
    cel: `has(spec.dataCentres) && size(spec.dataCentres) > 0 && centre.cloudProvider in ${JSON.stringify(CLOUDS)}`,
  },
  {
    message: 'spec.dataCentres[0].network must be a private range such as 10.0.0.0/16',
    holds: (spec) =>
      centre(spec, 'cloudProvider') === 'ONPREMISES' ||
      /^(10|172|192)(\.\d{1,3}){3}\/(1[2-9]|2[0-8])$/.test(String(centre(spec, 'network'))),
  },
  {
    message: 'Cloud provider settings need spec.dataCentres[0].accountName to name an account of your own',
    holds: (spec) =>
      (centre(spec, 'accountName') ?? 'INSTACLUSTR') !== 'INSTACLUSTR' ||
      !CLOUD_SETTINGS.some((key) => centre(spec, `${key}[0]`)),
  },
  {
    message: 'spec.dataCentres[0].privateLink needs AWS_VPC and a private network',
    holds: (spec) =>
      !(centre(spec, 'privateLink') === true || centre(spec, 'privateLink[0]')) ||
      (centre(spec, 'cloudProvider') === 'AWS_VPC' &&
        Boolean(spec.privateNetwork ?? spec.privateNetworkCluster)),
  },
];

/** Why the cluster cannot be created. */
export function creationFaults(app: Application, object: ClusterObject): string[] {
  const { spec } = object;
  const faults = restoreOf(spec)
    ? []
    : [
        ...[...COMMON, ...app.rules].filter((rule) => !rule.holds(spec)).map(({ message }) => message),
        ...(spec.dataCentres ?? []).flatMap((_, index) => (index > 0 ? centreFaults(app, spec, index) : [])),
      ];
  if (/^[a-zA-Z0-9][\w-]{2,47}$/.test(wantedName(object))) return faults;
  return [
    "The cluster's name must be 3 to 48 letters, digits, - and _, and start with a letter or digit",
    ...faults,
  ];
}

export function centreFaults(app: Application, spec: ClusterSpec, index: number): string[] {
  const { dataCentres: all = [] } = spec;
  const withItFirst = { ...spec, dataCentres: [...all.slice(index), ...all.slice(0, index)] };
  return [...COMMON, ...app.rules]
    .filter((rule) => isOfCentre(rule.message) && !rule.holds(withItFirst))
    .map(({ message }) => forCentre(message, index));
}

export function admissionRules(app: Application): Crd['rules'] {
  if (!app.checksAtAdmission) return undefined;
  const exempt = [
    'self.?status.?id.hasValue()',
    '!has(self.spec)',
    ...(app.backups ? ['has(self.spec.restoreFrom)'] : []),
  ];
  return [...COMMON, ...app.rules].flatMap(({ cel, message }) => {
    const rule = cel?.replaceAll(/\bcentre\b/g, 'spec.dataCentres[0]').replaceAll(/\bspec\b/g, 'self.spec');
    return rule ? [{ cel: [...exempt, rule].join(' || '), message }] : [];
  });
}
