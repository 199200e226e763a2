import { randomUUID } from 'node:crypto';
import Type from 'typebox';
import type { JsonObject } from '../../data/json.ts';
import type { Io } from './behaviour.ts';
import { found, type Call, type Routes } from './call.ts';
import type { FirewallRule } from './cluster.ts';

const NewRule = Type.Object({
  clusterId: Type.String(),
  type: Type.String({ pattern: '^[A-Z_]+$' }),
  network: Type.String({ pattern: '^(\\d+\\.){3}\\d+/\\d+$' }),
});

export const firewallRoutes: Routes = {
  'POST /resources/network-firewall-rules/v2'(call) {
    const { clusterId, type, network } = call.body(NewRule);
    const { firewallRules } = call.cluster(clusterId);
    if (firewallRules.some((rule) => isLive(rule) && rule.type === type && rule.network === network)) {
      // The one error of this API that is not wrapped in a list.
      return [409, { name: 'Conflict', message: 'The firewall rule exists' }];
    }
    const rule = { id: randomUUID(), type, network, createdAt: call.io.now() };
    firewallRules.push(rule);
    return [202, describe(clusterId, rule, call.io)];
  },

  'GET /resources/network-firewall-rules/v2/*': (call, id) => [200, describe(...locate(call, id), call.io)],

  'DELETE /resources/network-firewall-rules/v2/*'(call, id) {
    const [, rule] = locate(call, id);
    rule.deletedAt ??= call.io.now();
    return [204];
  },

  'GET /data-sources/cluster/*/network-firewall-rules/v2'(call, clusterId) {
    const rules = call.cluster(clusterId).firewallRules.filter((rule) => isVisible(rule, call.io));
    return [200, [{ clusterId, firewallRules: rules.map((rule) => describe(clusterId, rule, call.io)) }]];
  },
};

const isLive = (rule: FirewallRule): boolean => rule.deletedAt === undefined;

const isVisible = (rule: FirewallRule, io: Io): boolean =>
  io.now() < (rule.deletedAt ?? Infinity) + io.behaviour.deletedVisibleFor;

function locate(call: Call, id: string): [string, FirewallRule] {
  const owner = call.account.clusters.find(({ firewallRules }) =>
    firewallRules.some((rule) => rule.id === id),
  );
  const cluster = call.cluster(found(owner, 'Firewall rule').id);
  const rule = cluster.firewallRules.find((each) => each.id === id && isVisible(each, call.io));
  return [cluster.id, found(rule, 'Firewall rule')];
}

function describe(clusterId: string, rule: FirewallRule, io: Io): JsonObject {
  const settled = io.now() - rule.createdAt >= io.operationTime / 10;
  const status = !isLive(rule) ? 'DELETED' : settled ? 'RUNNING' : 'PROVISIONING';
  return { id: rule.id, clusterId, type: rule.type, network: rule.network, status, deferredReason: null };
}
