import { isInteger, isObject, sameJson, type JsonObject } from '../../data/json.ts';
import {
  found,
  invalid,
  listRoutes,
  ok,
  remove,
  requireKeys,
  store,
  text,
  vhostOf,
  type Answer,
  type Call,
  type Route,
} from './api.ts';
import { restartLinks } from './links.ts';

function requireUris(value: JsonObject, key: string): void {
  if (value[key] === undefined) throw invalid(`Key "${key}" not found`);
  for (const uri of [value[key]].flat().map((entry) => text(entry))) {
    // The broker really does quote the password.
    if (!/^amqps?:\/\//.test(uri))
      throw invalid(`"${uri}" not a valid URI: {unexpected_uri_scheme,"${uri}"}`);
  }
}

function validateShovel(value: JsonObject): void {
  requireUris(value, 'src-uri');
  requireUris(value, 'dest-uri');
  const sources = ['src-queue', 'src-exchange'].filter((key) => key in value).length;
  if (value['src-protocol'] !== 'amqp10' && sources === 0) {
    throw invalid("Must specify 'src-exchange' or 'src-queue'");
  }
  if (sources === 2) throw invalid("Cannot specify 'src-exchange' and 'src-queue'");
  for (const key of ['src-delete-after', 'delete-after']) {
    const after = value[key] ?? 'never';
    if (after !== 'never' && after !== 'queue-length' && !isInteger(after)) {
      throw invalid(`${key} should be a number greater than or equal to 0, "never" or "queue-length"`);
    }
  }
}

function routes(
  component: string,
  shelf: 'shovels' | 'upstreams',
  validate: (value: JsonObject) => void,
): Route[] {
  function validValue({ body }: Call): JsonObject {
    requireKeys(body, 'value');
    const value = isObject(body.value) ? body.value : {};
    validate(value);
    return value;
  }
  return [
    ...listRoutes(`parameters/${component}`, 'policymaker', (held, vhost) =>
      [...held[shelf]].map(([name, value]) => ({ vhost, component, name, value })),
    ),
    {
      path: `parameters/${component}/*/*`,
      tag: 'policymaker',
      methods: {
        GET: (call, vhost, name) =>
          ok({ vhost, component, name, value: found(vhostOf(call, vhost)[shelf].get(name)) }),
        PUT(call, vhost, name) {
          const [held, value] = [vhostOf(call, vhost)[shelf], validValue(call)];
          // The broker goes by the name alone, whatever the vhost.
          if (shelf === 'upstreams' && !sameJson(held.get(name), value)) restartLinks(call.state, name);
          return store(held, name, value);
        },
        DELETE: (call, vhost, name) => remove(vhostOf(call, vhost)[shelf], name),
      },
    },
  ];
}

const SET = 'federation-upstream-set';

function membersIn({ body }: Call): JsonObject[] {
  requireKeys(body, 'value');
  const members = [body.value].flat().filter(isObject);
  if (members.some(({ upstream }) => upstream === undefined)) throw invalid('Key "upstream" not found');
  return members;
}

/** Any change of a set restarts the federation links of every vhost. */
function restartingLinks({ state }: Call, answer: Answer): Answer {
  restartLinks(state);
  return answer;
}

export const linkParameterRoutes: Route[] = [
  ...listRoutes(`parameters/${SET}`, 'policymaker', ({ upstreamSets }, vhost) =>
    [...upstreamSets].map(([name, value]) => ({ vhost, component: SET, name, value })),
  ),
  {
    path: `parameters/${SET}/*/*`,
    tag: 'policymaker',
    methods: {
      GET: (call, vhost, name) =>
        ok({ vhost, component: SET, name, value: found(vhostOf(call, vhost).upstreamSets.get(name)) }),
      PUT: (call, vhost, name) =>
        restartingLinks(call, store(vhostOf(call, vhost).upstreamSets, name, membersIn(call))),
      DELETE: (call, vhost, name) => restartingLinks(call, remove(vhostOf(call, vhost).upstreamSets, name)),
    },
  },
  ...routes('shovel', 'shovels', validateShovel),
  ...routes('federation-upstream', 'upstreams', (value) => requireUris(value, 'uri')),
];

export const parameterRoutes: Route[] = [
  {
    path: 'parameters/*/*/*',
    tag: 'policymaker',
    methods: {
      GET: () => ok(found(undefined)),
      DELETE: () => ok(found(undefined)),
      PUT(call, component, vhost) {
        vhostOf(call, vhost);
        throw invalid(`component ${component} not found`);
      },
    },
  },
  {
    path: 'global-parameters',
    tag: 'policymaker',
    methods: {
      GET: ({ state }) => ok([...state.globalParameters].map(([name, value]) => ({ name, value }))),
    },
  },
  {
    path: 'global-parameters/*',
    tag: 'policymaker',
    methods: {
      GET: ({ state }, name) => ok({ name, value: found(state.globalParameters.get(name)) }),
      PUT({ state, body }, name) {
        requireKeys(body, 'value');
        return store(state.globalParameters, name, sameJson(body.value, {}) ? [] : (body.value ?? null));
      },
      DELETE: ({ state }, name) => remove(state.globalParameters, name),
    },
  },
];
