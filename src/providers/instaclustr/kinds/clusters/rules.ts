import type { Crd } from '../../../../sdk/kind.ts';
import type { Application } from './applications.ts';
import type { ClusterObject } from './context.ts';
import { wantedName } from './locate.ts';
import { valueAt } from './mapping.ts';
import type { ClusterSpec } from './spec.ts';

// These hold only for a cluster that is yet to be created. An existing one is whatever Instaclustr says,
// and its manifest must be free to follow: after an upgrade by the vendor's support, say.

interface CreationRule {
  message: string;
  holds(spec: ClusterSpec): boolean;
  /**
   * For the API server, where every real cluster passes, since it cannot tell a manifest that adopts
   * from one that creates. `spec` stands for the object's, and `centre` for its data centre.
   */
  cel?: string;
}

const CLOUDS = ['AWS_VPC', 'GCP', 'AZURE', 'AZURE_AZ', 'ONPREMISES'];
const CLOUD_SETTINGS = ['awsSettings', 'gcpSettings', 'azureSettings', 'cloudProviderSettings'];

const centre = (spec: ClusterSpec, key: string): unknown => valueAt(spec, `dataCentres[0].${key}`);
const racks = (spec: ClusterSpec): number =>
  Number(centre(spec, 'numberOfRacks') ?? centre(spec, 'replicationFactor'));
const RACKS = 'centre.?numberOfRacks.orValue(centre.?replicationFactor.orValue(0))';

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

const RULES: Record<Application['name'], CreationRule[]> = {
  kafka: [
    ...COMMON,
    {
      message: 'spec.replicationFactor must be 3 or 5',
      holds: ({ replicationFactor }) => replicationFactor === 3 || replicationFactor === 5,
    },
    {
      message: 'spec.dataCentres[0].nodesNumber must be a multiple of spec.replicationFactor',
      holds: (spec) => Number(centre(spec, 'nodesNumber')) % Number(spec.replicationFactor) === 0,
      cel: 'spec.replicationFactor > 0 && centre.nodesNumber % spec.replicationFactor == 0',
    },
    {
      message: 'spec.resizeSettings[0].concurrency can be at most 1',
      holds: ({ resizeSettings }) => (resizeSettings?.[0]?.concurrency ?? 1) <= 1,
    },
  ],
  opensearch: [
    ...COMMON,
    {
      message: 'spec.clusterManagerNodes is required, and a dedicatedManager needs spec.dataNodes',
      holds: ({ clusterManagerNodes: [manager] = [], dataNodes = [] }) =>
        manager !== undefined && (!manager.dedicatedManager || dataNodes.length > 0),
      cel: 'size(spec.?clusterManagerNodes.orValue([])) > 0 && (!spec.clusterManagerNodes[0].dedicatedManager || has(spec.dataNodes))',
    },
    {
      message:
        'spec.dataCentres[0].numberOfRacks must be from 2 to 5, and spec.dataNodes[0].nodesNumber a multiple of it',
      holds: (spec) =>
        racks(spec) >= 2 && racks(spec) <= 5 && (spec.dataNodes?.[0]?.nodesNumber ?? 0) % racks(spec) === 0,
      cel:
        `size(spec.?dataCentres.orValue([])) == 0 || ${RACKS} in [2, 3, 4, 5] && ` +
        `(size(spec.?dataNodes.orValue([])) == 0 || spec.dataNodes[0].nodesNumber % ${RACKS} == 0)`,
    },
  ],
};

/** Why the cluster cannot be created. */
export function creationFaults(app: Application, object: ClusterObject): string[] {
  const broken = object.spec.restoreFrom ? [] : RULES[app.name].filter((rule) => !rule.holds(object.spec));
  const faults = broken.map(({ message }) => message);
  if (/^[a-zA-Z0-9][\w-]{2,47}$/.test(wantedName(object))) return faults;
  return [
    "The cluster's name must be 3 to 48 letters, digits, - and _, and start with a letter or digit",
    ...faults,
  ];
}

export function admissionRules(app: Application): Crd['rules'] {
  const exempt = [
    'self.?status.?id.hasValue()',
    '!has(self.spec)',
    ...(app.name === 'opensearch' ? ['has(self.spec.restoreFrom)'] : []),
  ];
  return RULES[app.name].flatMap(({ cel, message }) => {
    const rule = cel?.replaceAll(/\bcentre\b/g, 'spec.dataCentres[0]').replaceAll(/\bspec\b/g, 'self.spec');
    return rule ? [{ cel: [...exempt, rule].join(' || '), message }] : [];
  });
}
