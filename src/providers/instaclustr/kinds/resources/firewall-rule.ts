import Type from 'typebox';
import { field } from '../../../../sdk/fields.ts';
import type { Action } from '../../../../sdk/kind.ts';
import type { Reads } from '../../../../sdk/requests.ts';
import { immutable, optionalText, text } from '../../../../sdk/schema.ts';
import { ready, waiting } from '../../../../sdk/verdict.ts';
import { listed, path } from '../../api.ts';
import { FIREWALL_RULES } from '../../resources.ts';
import { ClusterChoice } from '../../schema.ts';
import { APPLICATIONS } from '../applications/all.ts';
import { memberKind } from './kind.ts';
import { KEEPS_ITS_CLUSTER, readList, type ParentCluster } from './parent-cluster.ts';

interface RuleStatus {
  id: string;
  clusterId: string;
  status: string;
  deferredReason: string;
}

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
    type: text('To what, such as `KAFKA`, `OPENSEARCH` or `OPENSEARCH_DASHBOARDS`.'),
  },
  { description: 'Lets a network through the firewall of a cluster at Instaclustr.' },
);

const RULES_PATH = '/resources/network-firewall-rules/v2/';

/** A cluster has at most one rule of a type for a network, and this outlasts a rule's own id. */
const keyOf = ({ type, network }: { type: string; network: string }): string => `${type}:${network}`;
const describe = (key: string): string => `firewall rule ${key}`;

export const firewallRuleKind = memberKind<typeof RuleSpec, RuleStatus, RemoteRule>(RuleSpec, {
  resource: FIREWALL_RULES,
  controllerSuffix: 'firewallrules',
  apps: APPLICATIONS,
  rules: [KEEPS_ITS_CLUSTER, immutable('network'), immutable('type')],
  crd: {
    status: Type.Object({
      id: optionalText("Instaclustr's id of the rule."),
      clusterId: optionalText('The id of its cluster.'),
      status: optionalText('`GENESIS`, `PROVISIONING` or `RUNNING`.'),
      deferredReason: optionalText('Why Instaclustr has put it off.'),
    }),
    columns: [
      { name: 'ID', type: 'string', jsonPath: '.status.id' },
      { name: 'Status', type: 'string', jsonPath: '.status.status' },
    ],
  },
  keyFields: ['spec.network', 'spec.type'],
  keyOf,
  describe,
  formerId({ spec, status }) {
    const clusterId = status?.clusterId || spec.clusterId;
    return status?.id && clusterId && `${clusterId}_${keyOf(spec)}`;
  },

  *read(parent, key) {
    return (yield* readRules(parent)).find((rule) => keyOf(rule) === key);
  },

  decide({ object: { spec } }, { parent, remote }) {
    const { type, network } = spec;
    const fields = [field('spec.network', network, remote?.network)];
    const pending = (why?: string) =>
      waiting('Provisioning', `The rule is not in force yet${why ? `: ${why}` : ''}`);
    if (remote) {
      const { id, status, deferredReason } = remote;
      return {
        verdict: status === 'RUNNING' ? ready() : pending(deferredReason),
        fields,
        status: {
          id,
          clusterId: parent.id,
          status: status ?? undefined,
          deferredReason: deferredReason || undefined,
        },
      };
    }
    const create: Action<never> = {
      summary: `create ${describe(keyOf(spec))}`,
      fixes: fields,
      event: 'Created',
      *run() {
        yield* parent.api.send(create.summary, 'POST', RULES_PATH, { clusterId: parent.id, type, network });
      },
    };
    return {
      verdict: pending(),
      fields,
      actions: [create],
      status: { status: undefined, deferredReason: undefined },
    };
  },

  remove: ({ api }, key, { id }) => api.delete(`delete ${describe(key)}`, RULES_PATH + path`${id}`),
});

export function* readRules(parent: ParentCluster): Reads<RemoteRule[]> {
  const { id } = parent;
  const purpose = `list the firewall rules of cluster ${id}`;
  const body = yield* readList(parent, purpose, path`/data-sources/cluster/${id}/network-firewall-rules/v2`);
  return listed<RemoteRule>(purpose, body, 'firewallRules').filter(({ status }) => status !== 'DELETED');
}
