import Type from 'typebox';
import type { Static } from 'typebox';
import { textIn } from '../../../../data/json.ts';
import { defineResource } from '../../../../resource/define.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import { immutable, optionalText, text } from '../../../../sdk/schema.ts';
import { objectName } from '../../../../sdk/tooling/importer.ts';
import { ready, waiting, type Verdict } from '../../../../sdk/verdict.ts';
import { listed, path } from '../../api.ts';
import { FIREWALL_RULES } from '../../resources.ts';
import { ClusterChoice, ID_COLUMN } from '../../schema.ts';
import { APPLICATIONS } from '../applications/all.ts';
import type { ListedCluster } from '../inventory.ts';
import { clusterResourceKind } from './kind.ts';
import { KEEPS_ITS_CLUSTER, readList, type ParentCluster } from './parent-cluster.ts';
import type { InCluster } from './scope.ts';

interface RemoteRule {
  id: string;
  type: string;
  network: string;
  status?: string;
  deferredReason?: string;
}

const RuleSpec = Type.Object(
  {
    ...ClusterChoice.properties,
    network: text('Who is let in, such as `192.0.2.0/24`.'),
    type: text('To what, such as `KAFKA`, `REDIS` or `OPENSEARCH_DASHBOARDS`.'),
  },
  { description: 'Lets a network through the firewall of a cluster at Instaclustr.' },
);

const RULES_PATH = '/resources/network-firewall-rules/v2/';

/** A cluster has at most one rule of a type for a network, and this outlasts a rule's own id. */
const keyOf = ({ type, network }: { type: string; network: string }): string => `${type}:${network}`;
const describe = (key: string): string => `firewall rule ${key}`;

export const RULE_STATUS = {
  status: optionalText('`GENESIS`, `PROVISIONING` or `RUNNING`.'),
  deferredReason: optionalText('Why Instaclustr has put it off.'),
};

export function untilInForce({ status, deferredReason }: Record<string, unknown>): Verdict | undefined {
  const why = textIn(deferredReason);
  return status === 'RUNNING'
    ? undefined
    : waiting('Provisioning', `The rule is not in force yet${why && `: ${why}`}`);
}

const handlers = defineResource<InCluster<Static<typeof RuleSpec>>, RemoteRule, ListedCluster>({
  fields: [{ spec: 'type', compare: 'key' }, { spec: 'network' }],
  describe: (spec) => describe(keyOf(spec)),
  *get({ parent, key }) {
    return (yield* readRules(parent)).find((rule) => keyOf(rule) === key);
  },
  *create({ parent, key }, body) {
    yield* parent.api.send(`create ${describe(key)}`, 'POST', RULES_PATH, { clusterId: parent.id, ...body });
  },
  *report({ parent }, { id, status, deferredReason: why }) {
    return {
      verdict: untilInForce({ status, deferredReason: why }) ?? ready(),
      status: { id, clusterId: parent.id, status: status ?? undefined, deferredReason: why || undefined },
    };
  },
  delete: ({ parent, key }, { id }) => parent.api.delete(`delete ${describe(key)}`, RULES_PATH + path`${id}`),
  list: readRules,
  identify: ({ type, network }, { id, name, app }) => ({
    name: objectName(name, app.name, type, network),
    spec: { clusterId: id },
  }),
});

export const firewallRuleKind = clusterResourceKind<Static<typeof RuleSpec>>({
  spec: RuleSpec,
  resource: FIREWALL_RULES,
  controllerSuffix: 'firewallrules',
  apps: APPLICATIONS,
  rules: [KEEPS_ITS_CLUSTER, immutable('network'), immutable('type')],
  crd: {
    status: Type.Object({
      id: optionalText("Instaclustr's id of the rule."),
      clusterId: optionalText('The id of its cluster.'),
      ...RULE_STATUS,
    }),
    columns: [ID_COLUMN, { name: 'Status', type: 'string', jsonPath: '.status.status' }],
  },
  keyFields: ['spec.network', 'spec.type'],
  keyOf,
  describe,
  formerId({ spec, status }) {
    const clusterId = status?.clusterId || spec.clusterId;
    return status?.id && clusterId && `${clusterId}_${keyOf(spec)}`;
  },
  whileMissing: { status: undefined, deferredReason: undefined },
  handlers,
});

function* readRules(parent: ParentCluster): Reads<RemoteRule[]> {
  const { id } = parent;
  const purpose = `list the firewall rules of cluster ${id}`;
  const body = yield* readList(parent, purpose, path`/data-sources/cluster/${id}/network-firewall-rules/v2`);
  return listed<RemoteRule>(purpose, body, 'firewallRules').filter(({ status }) => status !== 'DELETED');
}
