import { parseJson, stringifyJson } from '../../../src/data/json.ts';

/** Calls a simulated cluster or node as `curl` would. A string body is sent as it is. */
export function adminOf(simulator, { as = '', headers = {} } = {}) {
  const authorization = as ? `Basic ${Buffer.from(as).toString('base64')}` : undefined;
  function call(method, path, body = '') {
    const reply = simulator.handle({
      method,
      path,
      headers: { host: 'redpanda-0:9644', authorization, ...headers },
      body: typeof body === 'string' ? body : stringifyJson(body),
    });
    return { ...reply, body: reply.body && parseJson(reply.body) };
  }
  return {
    call,
    get: (path = '') => call('GET', `/v1/cluster_config${path}`).body,
    put: (upsert, remove = [], query = '') => call('PUT', `/v1/cluster_config${query}`, { upsert, remove }),
  };
}
