import { isObject, type JsonObject } from '../../data/json.ts';
import { ok, vhostOf, type Answer, type Call, type Route } from './api.ts';

/** The exports, put together from what the other routes list. */
export function definitionsRoutes(routes: Route[]): Route[] {
  function definitions(call: Call): Record<string, JsonObject[]> {
    const list = (path: string): JsonObject[] => {
      const body = routes.find((route) => route.path === path)?.methods.GET?.(call).body;
      return Array.isArray(body) ? body.filter(isObject) : [];
    };
    const limits = list('vhost-limits').map((entry) => ({
      ...entry,
      component: 'vhost-limits',
      name: 'limits',
    }));
    const operatorPolicies = list('operator-policies').map(({ vhost, name, ...value }) => ({
      vhost,
      component: 'operator_policy',
      name,
      value,
    }));
    return {
      users: list('users'),
      vhosts: list('vhosts').map(({ name, metadata }) => ({ name, metadata })),
      permissions: list('permissions'),
      topic_permissions: list('topic-permissions'),
      parameters: [
        ...limits,
        ...operatorPolicies,
        ...list('parameters/shovel'),
        ...list('parameters/federation-upstream'),
        ...list('parameters/federation-upstream-set'),
      ],
      global_parameters: list('global-parameters'),
      policies: list('policies'),
      queues: list('queues').filter(({ exclusive }) => !exclusive),
      exchanges: list('exchanges').filter(({ name }) => typeof name === 'string' && !/^(amq\.|$)/.test(name)),
      bindings: list('bindings').filter(({ source }) => source !== ''),
    };
  }

  /** Its entries do not name the vhost. */
  function ofVhost(call: Call, name: string): Answer {
    vhostOf(call, name);
    const all = definitions(call);
    const inside = (section: string): JsonObject[] =>
      (all[section] ?? []).filter(({ vhost }) => vhost === name).map(({ vhost: _, ...entry }) => entry);
    const sections = ['parameters', 'policies', 'queues', 'exchanges', 'bindings'];
    return ok(Object.fromEntries(sections.map((section) => [section, inside(section)])));
  }
  return [
    { path: 'definitions', tag: 'administrator', methods: { GET: (call) => ok(definitions(call)) } },
    { path: 'definitions/*', tag: 'administrator', methods: { GET: ofVhost } },
    { path: 'parameters', tag: 'policymaker', methods: { GET: (call) => ok(definitions(call).parameters) } },
  ];
}
