import { isInteger, isObject, stringifyJson, type Json, type JsonObject } from '../../data/json.ts';
import {
  found,
  invalid,
  isBefore,
  isRegExp,
  listRoutes,
  ok,
  remove,
  requireKeys,
  store,
  vhostOf,
  type Call,
  type Route,
} from './api.ts';

type Settings = Map<string, (value: Json | undefined) => boolean>;

const isText = (value: Json | undefined): boolean => typeof value === 'string';

const OPERATOR_SETTINGS: Settings = new Map([
  ['expires', isInteger],
  ['message-ttl', isInteger],
  ['max-length', isInteger],
  ['max-length-bytes', isInteger],
  ['delivery-limit', isInteger],
  ['target-group-size', isInteger],
  ['overflow', isText],
]);

const POLICY_SETTINGS: Settings = new Map([
  ...OPERATOR_SETTINGS,
  ['consumer-timeout', isInteger],
  ['alternate-exchange', isText],
  ['dead-letter-exchange', isText],
  ['dead-letter-routing-key', isText],
  ['dead-letter-strategy', isText],
  ['federation-upstream', isText],
  ['federation-upstream-set', isText],
  // RabbitMQ 4 refuses this one, and keeps what an earlier version has stored.
  ['ha-mode', isText],
  ['max-age', isText],
  ['queue-leader-locator', isText],
]);

function validPolicy(call: Call, settings: Settings): JsonObject {
  const { body } = call;
  requireKeys(body, 'definition', 'pattern');
  const { definition, pattern } = body;
  if (!isObject(definition) || Object.keys(definition).length === 0) throw invalid('no policy provided');
  if (!isRegExp(pattern)) throw invalid('pattern should be regular expression');
  for (const [key, value] of Object.entries(definition)) {
    const isValid = key === 'ha-mode' && !isBefore(call, '4') ? undefined : settings.get(key);
    if (!isValid)
      throw invalid(`[{<<"${key}">>,${stringifyJson(value)}}] are not recognised policy settings`);
    if (!isValid(value)) throw invalid(`${stringifyJson(value)} is not a valid ${key}`);
  }
  return { pattern, 'apply-to': body['apply-to'] ?? 'all', definition, priority: body.priority ?? 0 };
}

function routes(path: string, shelf: 'policies' | 'operatorPolicies', settings: Settings): Route[] {
  return [
    ...listRoutes(path, 'policymaker', (held, vhost) =>
      [...held[shelf]].map(([name, policy]) => ({ vhost, name, ...policy })),
    ),
    {
      path: `${path}/*/*`,
      tag: shelf === 'policies' ? 'policymaker' : 'administrator',
      methods: {
        GET: (call, vhost, name) => ok({ vhost, name, ...found(vhostOf(call, vhost)[shelf].get(name)) }),
        PUT: (call, vhost, name) => store(vhostOf(call, vhost)[shelf], name, validPolicy(call, settings)),
        DELETE: (call, vhost, name) => remove(vhostOf(call, vhost)[shelf], name),
      },
    },
  ];
}

export const policyRoutes: Route[] = [
  ...routes('policies', 'policies', POLICY_SETTINGS),
  ...routes('operator-policies', 'operatorPolicies', OPERATOR_SETTINGS),
];
