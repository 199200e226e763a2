import Type from 'typebox';
import type { Static } from 'typebox';
import { valueAt } from '../../../../data/paths.ts';
import {
  flag,
  integer,
  optionalFlag,
  optionalInteger,
  optionalList,
  optionalText,
} from '../../../../sdk/schema.ts';
import { OPENSEARCH_USERS } from '../../resources.ts';
import { centre } from '../clusters/rules.ts';
import {
  bundledUseOnly,
  clusterSchema,
  dataCentreSpec,
  nodeSize,
  resizeSettings,
  restoreBlock,
  restoreSpec,
  userRefs,
  type ClusterSpec,
} from '../clusters/spec.ts';
import { copied, statusSchema } from '../clusters/status.ts';
import {
  BUNDLED,
  COMMON_FIELDS,
  entry,
  GROW,
  IF_SET,
  OFF,
  PCI,
  renamed,
  REPLACE,
  resizeBody,
  same,
  snapshotsOf,
  type WithUsers,
  type Traits,
} from './application.ts';
import { IDENTITIES } from './identities.ts';

const OpenSearchSpec = clusterSchema('An OpenSearch cluster', {
  bundledUseOnly,
  resizeSettings,
  userRefs,
  dataCentres: optionalList(
    'Where the cluster runs. One entry.',
    Type.Object({
      ...dataCentreSpec,
      numberOfRacks: optionalInteger('From 2 to 5.'),
      replicationFactor: optionalInteger('The older spelling of `numberOfRacks`.'),
      privateLink: optionalFlag('AWS PrivateLink, for a private cluster.'),
    }),
  ),
  clusterManagerNodes: optionalList(
    'The nodes that manage the cluster. One entry.',
    Type.Object({ nodeSize, dedicatedManager: flag('Keeps data off them, which needs `dataNodes`.') }),
  ),
  dataNodes: optionalList(
    'The nodes that hold data. One entry, which can be added later.',
    Type.Object({ nodeSize, nodesNumber: integer('A multiple of the racks. Can grow.') }),
  ),
  ingestNodes: optionalList(
    'The nodes that run ingest pipelines. One entry, which can be added later.',
    Type.Object({ nodeSize, nodeCount: integer('How many. Can grow.') }),
  ),
  opensearchDashboards: optionalList(
    'OpenSearch Dashboards. One entry, which can be added later.',
    Type.Object({
      nodeSize,
      version: optionalText(
        'Such as `opensearch-dashboards:2.19.5`. Compared only if Instaclustr reports one.',
      ),
      oidcProvider: optionalText("Instaclustr's id of an OpenID Connect provider."),
    }),
  ),
  icuPlugin: optionalFlag('Unicode text analysis.'),
  asynchronousSearchPlugin: optionalFlag('Searches that run in the background.'),
  knnPlugin: optionalFlag('Nearest-neighbour search.'),
  reportingPlugin: optionalFlag('Reports.'),
  sqlPlugin: optionalFlag('SQL queries.'),
  notificationsPlugin: optionalFlag('Notifications. From 2.0 it goes together with `alertingPlugin`.'),
  anomalyDetectionPlugin: optionalFlag('Anomaly detection.'),
  indexManagementPlugin: optionalFlag('Index life cycles.'),
  alertingPlugin: optionalFlag('Alerts.'),
  loadBalancer: optionalFlag('A load balancer in front of the nodes.'),
  restoreFrom: restoreBlock({
    ...restoreSpec,
    indexNames: optionalText('The indices to restore, separated by commas. By default all.'),
  }),
});

const PLUGINS = [
  'icu',
  'asynchronousSearch',
  'knn',
  'reporting',
  'sql',
  'notifications',
  'anomalyDetection',
  'indexManagement',
  'alerting',
];

const ADD_OR_REPLACE: Traits = { update: 'resize', allows: (desired) => desired !== undefined };
const WITH_NEW_DASHBOARDS: Traits = {
  update: 'resize',
  allows: (_desired, _observed, remote) => valueAt(remote, 'opensearchDashboards[0]') === undefined,
};

const racks = (spec: ClusterSpec): number =>
  Number(centre(spec, 'numberOfRacks') ?? centre(spec, 'replicationFactor'));
const RACKS = 'centre.?numberOfRacks.orValue(centre.?replicationFactor.orValue(0))';

export const OPENSEARCH: WithUsers<Static<typeof OpenSearchSpec>> = {
  ...IDENTITIES.OpenSearch,
  users: OPENSEARCH_USERS,
  spec: OpenSearchSpec,
  status: statusSchema({
    cluster: copied(
      'publicEndpoint',
      'privateEndpoint',
      'loadBalancerConnectionURL',
      'ingestNodesLoadBalancerConnectionURL',
    ),
    dataCentre: copied('privateLinkEndpointServiceName', 'privateLinkRestApiUrl'),
    node: copied('publicEndpoint', 'privateEndpoint', 'privateLinkConnectionUrl'),
  }),
  backups: snapshotsOf(IDENTITIES.OpenSearch),
  port: 9200,
  defaultUsername: 'icopensearch',
  checksAtAdmission: true,
  fields: [
    ...COMMON_FIELDS,
    PCI,
    BUNDLED,
    renamed('version', 'opensearchVersion'),
    ...PLUGINS.map((name) => same(`${name}Plugin`, { ...OFF, ...IF_SET })),
    same('loadBalancer', OFF),
    ...entry('dataCentres', same('numberOfRacks', { older: 'replicationFactor' }), same('privateLink', OFF)),
    ...entry('clusterManagerNodes', same('nodeSize', REPLACE), same('dedicatedManager')),
    ...entry('dataNodes', same('nodeSize', ADD_OR_REPLACE), renamed('nodesNumber', 'nodeCount', GROW)),
    ...entry('ingestNodes', same('nodeSize', ADD_OR_REPLACE), same('nodeCount', GROW)),
    ...entry(
      'opensearchDashboards',
      same('nodeSize', ADD_OR_REPLACE),
      same('version', { compare: 'ifBothSet', ...WITH_NEW_DASHBOARDS }),
      same('oidcProvider', WITH_NEW_DASHBOARDS),
    ),
  ],
  rules: [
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
  resizable: (cluster) =>
    resizeBody(cluster, 'clusterManagerNodes', 'dataNodes', 'ingestNodes', 'opensearchDashboards'),
  clientRoles: [/^OPENSEARCH_(DATA|INGEST|COORDINATOR)/, /^OPENSEARCH_MASTER$/],
};
