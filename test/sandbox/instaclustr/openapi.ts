import { existsSync, readFileSync } from 'node:fs';
import { Ajv } from 'ajv';
import { upstream } from '../../support/needs.ts';

export const DOCUMENT = upstream('instaclustr', 'instaclustr_openapi_v2.json');
const V2 = '/cluster-management/v2';
const text = { type: 'string' };
const named = (name) => ({ $ref: `#/components/schemas/${name}` });
const json = (schema) => ({ content: { 'application/json': { schema } } });

/** Every way in which the traffic departs from the vendor's document of 2023, and why. */
const EXCEPTIONS = {
  'The version lists, the list of v1 users and reset-password came later; only their path is checked'({
    paths,
  }) {
    paths[`${V2}/data-sources/applications/{app}/versions/v2`] = { get: { responses: { 200: json({}) } } };
    paths['/provisioning/v1/{clusterId}/{bundle}/users'].get = { responses: { 200: json({}) } };
    paths['/provisioning/v1/{clusterId}/{bundle}/users/reset-password'] = {
      post: {
        requestBody: json(named('BundleUserCreateRequest')),
        responses: { 200: json(named('GenericResponse')) },
      },
    };
  },
  'It has the schemas of v3 Kafka users but not their paths'({ paths }) {
    const summary = json(named('KafkaUserSummaryV2'));
    paths[`${V2}/resources/applications/kafka/users/v3`] = {
      post: { requestBody: json(named('KafkaUserV3')), responses: { 202: json(named('KafkaUserV3')) } },
    };
    paths[`${V2}/resources/applications/kafka/users/v3/{id}`] = {
      get: { responses: { 200: summary } },
      put: { requestBody: json(named('KafkaUserUpdateV3')), responses: { 202: summary } },
      delete: { responses: { 204: {} } },
    };
  },
  'The operator expects 202 from modify-configs, and accepts it from a cluster DELETE'({ paths }) {
    const { responses } =
      paths[`${V2}/operations/applications/kafka/topics/v2/{kafkaTopicId}/modify-configs/v2`].put;
    responses[202] = responses[200];
    for (const path of Object.keys(paths).filter((each) =>
      /\/resources\/.*\/clusters\/v2\/\{clusterId}\/?$/.test(each),
    ))
      paths[path].delete.responses[202] = {};
  },
  'The operator of 2024 sends provider settings and MTLS users that the document predates'({ schemas }) {
    schemas.ProviderAwsSettingsV2.properties.backupBucket = text;
    schemas.ProviderGcpSettingsV2.properties.disableSnapshotAutoExpiry = { type: 'boolean' };
    Object.assign(schemas.ProviderAzureSettingsV2.properties, {
      customVirtualNetworkId: text,
      storageNetwork: text,
    });
    schemas.KafkaAuthMechanismsEnumV2.enum.push('MTLS');
  },
  "The operator of 2024 reads OpenSearch's endpoints, which the document predates"({ schemas }) {
    const ingest = 'ingestNodesLoadBalancerConnection';
    for (const name of [
      'publicEndpoint',
      'privateEndpoint',
      'loadBalancerConnectionUrl',
      `${ingest}Url`,
      `${ingest}URL`,
    ]) {
      schemas.OpenSearchClusterV2.properties[name] = text;
    }
    schemas.OpenSearchDataCentreV2.properties.privateLinkEndpointServiceName = text;
  },
  "The document of 2026 has more members, raises a topic's partitions, and needs no dashboards version"({
    paths,
    schemas,
  }) {
    const [flag, anyList] = [{ type: 'boolean' }, { type: 'array' }];
    Object.assign(schemas.KafkaDataCentreV2.properties, {
      customSubjectAlternativeNames: { type: 'array', items: text },
      zeroInboundAccess: flag,
      tagManagementEnabled: flag,
    });
    schemas.ProviderAwsSettingsV2.properties.storageNetwork = text;
    Object.assign(schemas.KafkaClusterV2.properties, {
      tieredStorage: anyList,
      dedicatedKraftController: anyList,
    });
    schemas.KafkaClusterUpdateV2.properties.dedicatedKraftController = anyList;
    schemas.ResizeSettingsV2.properties.downsizeAcknowledged = flag;
    schemas.OpenSearchDashboardV2.required = ['nodeSize'];
    const { configs, partitions } = schemas.KafkaTopicV2.properties;
    schemas.KafkaTopicUpdateV3 = {
      type: 'object',
      required: ['configs'],
      properties: { configs, partitions },
    };
    paths[`${V2}/resources/applications/kafka/topics/v3/{id}`] = {
      put: {
        requestBody: json(named('KafkaTopicUpdateV3')),
        responses: { 202: json(named('KafkaTopicV2')) },
      },
    };
  },
  'Its example replies have a node role that its list lacks, and the list lacks KRaft controllers'({
    schemas,
  }) {
    const { items } = schemas.NodeDetailsV2.properties.nodeRoles;
    const roles = items.$ref ? schemas[items.$ref.split('/').at(-1)] : items;
    roles.enum.push('OPENSEARCH', 'KAFKA_DEDICATED_KRAFT_CONTROLLER');
  },
  'pointInTime is a string in the schema, but a number in its examples and in the operator'({ schemas }) {
    for (const app of ['OpenSearch', 'Cassandra', ''])
      schemas[`${app}ClusterRestoreV2`].properties.pointInTime = { type: ['string', 'integer'] };
  },
  "The operator and the Terraform provider have settings, Redis's list of backups and v1's cluster, which it lacks"({
    paths,
    schemas,
  }) {
    const listOf = (...names) => ({
      type: 'array',
      items: {
        type: 'object',
        additionalProperties: false,
        required: names,
        properties: Object.fromEntries(names.map((name) => [name, text])),
      },
    });
    Object.assign(schemas.CassandraDataCentreV2.properties, {
      debezium: listOf('kafkaVpcType', 'kafkaTopicPrefix', 'kafkaCdcId', 'version'),
      shotoverProxy: listOf('nodeSize'),
    });
    schemas.CadenceClusterV2.properties.useHttpApi = { type: 'boolean' };
    schemas.PostgresqlClusterV2.properties.extensions = { type: 'array' };
    const backups = (app) => `${V2}/data-sources/applications/${app}/clusters/v2/{clusterId}/list-backups/v2`;
    paths[backups('redis')] = paths[backups('cassandra')];
    paths['/provisioning/v1/{clusterId}'] = { get: { responses: { 202: json({}) } } };
  },
  "The document of 2026 has moved PostgreSQL's backup and restore"({ paths }) {
    const root = `${V2}/operations/applications`;
    paths[`${root}/postgresql/restore/v3`] = paths[`${root}/postgres/restore/v2`];
    paths[`${root}/postgresql/clusters/{clusterId}/trigger-backup/v3`] =
      paths[`${root}/postgres/clusters/v2/{clusterId}/trigger-backup/v2/`];
  },
  "A reply may leave out a connector's secrets"({ schemas }) {
    schemas.KafkaConnectCustomConnectorsAzureV2.required = ['storageContainerName', 'storageAccountName'];
    schemas.KafkaConnectCustomConnectorsGcpV2.required = [
      'clientId',
      'clientEmail',
      'projectId',
      'storageBucketName',
      'privateKeyId',
    ];
  },
  'The service answers null for what has no value yet'({ schemas }) {
    const { ebsEncryptionKey, customVirtualNetworkId } = schemas.ProviderAwsSettingsV2.properties;
    const { end } = schemas.CommonClusterBackupEventNodeEventV2.properties;
    const { completed } = schemas.ResizeOperationInfoV2.properties;
    const { deferredReason } = schemas.ClusterNetworkFirewallRuleV2.properties;
    for (const field of [ebsEncryptionKey, customVirtualNetworkId, end, completed, deferredReason])
      field.nullable = true;
  },
  'The document of 2026 marks the peerings that Instaclustr made for itself'({ schemas }) {
    for (const name of ['AwsVpcPeerV2', 'AwsVpcPeerSummaryV2'])
      schemas[name].properties.isManagedByInstaclustr = { type: 'boolean' };
  },
  'It lists almost no errors, so each is held to the error body of its API version, which a missing topic or ACL may lack'({
    paths,
  }) {
    for (const [path, methods] of Object.entries(paths)) {
      const body = json(named(path.startsWith(V2) ? 'ErrorListResponseV2' : 'ErrorMessage'));
      for (const { responses } of Object.values(methods).filter((each) => each.responses)) {
        for (const status of [400, 401, 403, 404, 409, 415, 422, 429]) {
          if (!responses[status]?.content) responses[status] = body;
        }
        if (/kafka\/(topics|acls)\//.test(path)) responses[404] = { ...body, mayBeEmpty: true };
      }
    }
  },
};

function load() {
  const { paths, components } = JSON.parse(readFileSync(DOCUMENT, 'utf8'));
  for (const apply of Object.values(EXCEPTIONS)) apply({ paths, schemas: components.schemas });
  // The document allows unknown members, which would let a misspelt optional one pass.
  for (const schema of Object.values(components.schemas))
    if (schema.properties) schema.additionalProperties = false;

  const ajv = new Ajv({ strict: false, validateFormats: false, validateSchema: false });
  ajv.addSchema({ components }, 'api');
  const validators = new Map();
  const problem = (part, body) => {
    const schema = part?.content?.['application/json']?.schema;
    if (!body && part?.mayBeEmpty) return undefined;
    if (!schema) return body ? 'has a body, but the document gives none' : undefined;
    if (!validators.has(schema)) {
      validators.set(schema, ajv.compile(JSON.parse(JSON.stringify(schema).replaceAll('"#/', '"api#/'))));
    }
    const validate = validators.get(schema);
    if (validate(JSON.parse(body || 'null'))) return undefined;
    const [{ instancePath, message, params }] = validate.errors;
    return `${instancePath} ${message} ${JSON.stringify(params)}`;
  };
  const routes = Object.entries(paths).map(([path, methods]) => ({
    pattern: new RegExp(`^${path.replace(/\/$/, '').replaceAll(/\{\w+\}/g, '[^/]+')}/?(\\?.*)?$`),
    methods,
  }));
  return { routes, problem };
}

let document;

/** What the document has against one exchange. Without the upstream files there is nothing to hold it to. */
export function violations(request, reply) {
  if (!existsSync(DOCUMENT)) return [];
  document ??= load();
  const operation = document.routes
    .filter(({ pattern }) => pattern.test(request.path))
    .map(({ methods }) => methods[request.method.toLowerCase()])
    .find(Boolean);
  const response = operation?.responses[reply.status];
  const problems = operation
    ? {
        request: document.problem(operation.requestBody, request.body),
        reply: response ? document.problem(response, reply.body) : `has the unlisted status ${reply.status}`,
      }
    : { path: 'is not in the document' };
  return Object.entries(problems)
    .filter(([, problem]) => problem)
    .map(([part, problem]) => `${request.method} ${request.path}: ${part} ${problem}`);
}
