import { isObject, type JsonObject } from '../../data/json.ts';
import { ok, type Answer, type Call, type Route } from './api.ts';

/** The cluster-wide export, put together from what the other routes list. */
export function definitionsRoute(routes: Route[]): Route {
  function definitions(call: Call): Answer {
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
    return ok({
      users: list('users'),
      vhosts: list('vhosts').map(({ name, metadata }) => ({ name, metadata })),
      permissions: list('permissions'),
      topic_permissions: list('topic-permissions'),
      parameters: [
        ...limits,
        ...operatorPolicies,
        ...list('parameters/shovel'),
        ...list('parameters/federation-upstream'),
      ],
      global_parameters: list('global-parameters'),
      policies: list('policies'),
      queues: list('queues').filter(({ exclusive }) => !exclusive),
      exchanges: list('exchanges').filter(({ name }) => typeof name === 'string' && !/^(amq\.|$)/.test(name)),
      bindings: list('bindings').filter(({ source }) => source !== ''),
    });
  }
  return { path: 'definitions', tag: 'administrator', methods: { GET: definitions } };
}
