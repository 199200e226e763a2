import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { parseJson, stringifyJson } from '../../src/engine/json.ts';
import { freePort, output, startProcess, temporaryFolder } from './process.ts';
import { restartable } from './service.ts';

/** For `describe.skipIf(lacks(...BROKER_NEEDS))`. */
export const BROKER_NEEDS = ['rabbitmq-server', 'epmd'];

/**
 * A real RabbitMQ on loopback, with the administrator guest/guest.
 *
 * - `tls`: a server certificate from `createAuthority`; adds `tlsUrl`.
 * - `pathPrefix`: such as `/rabbit`; it is part of `url` and `tlsUrl`.
 * - `links`: enables the shovel and federation plugins.
 */
export async function startBroker({ tls, pathPrefix = '', links = false } = {}) {
  const folder = temporaryFolder('broker');
  const [amqpPort, port, tlsPort, distributionPort, epmdPort] = await Promise.all(
    Array.from({ length: 5 }, freePort),
  );
  const settings = {
    'listeners.tcp.1': `127.0.0.1:${amqpPort}`,
    'distribution.listener.interface': '127.0.0.1',
    'management.tcp.ip': '127.0.0.1',
    'management.tcp.port': port,
    ...(pathPrefix && { 'management.path_prefix': pathPrefix }),
    ...(tls && {
      'management.ssl.ip': '127.0.0.1',
      'management.ssl.port': tlsPort,
      'management.ssl.certfile': tls.certFile,
      'management.ssl.keyfile': tls.keyFile,
    }),
  };
  const plugins = ['management', ...(links ? ['shovel_management', 'federation_management'] : [])];
  const env = {
    HOME: folder,
    ERL_EPMD_ADDRESS: '127.0.0.1',
    ERL_EPMD_PORT: String(epmdPort),
    RABBITMQ_NODENAME: 'rabbit@localhost',
    RABBITMQ_DIST_PORT: String(distributionPort),
    RABBITMQ_CONFIG_FILE: join(folder, 'rabbitmq.conf'),
    RABBITMQ_ENABLED_PLUGINS_FILE: join(folder, 'plugins'),
    RABBITMQ_MNESIA_BASE: join(folder, 'data'),
    RABBITMQ_LOG_BASE: join(folder, 'log'),
    // Idle schedulers spin by default, and would starve the other programs of a test.
    RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS: '+sbwt none +sbwtdcpu none +sbwtdio none',
  };
  const lines = Object.entries(settings).map(([key, value]) => `${key} = ${String(value)}\n`);
  writeFileSync(env.RABBITMQ_CONFIG_FILE, lines.join(''));
  writeFileSync(env.RABBITMQ_ENABLED_PLUGINS_FILE, `[${plugins.map((name) => `rabbitmq_${name}`).join()}].`);

  // Left to the broker, epmd would be started as a daemon and outlive the run.
  const epmd = startProcess('epmd', [], { env });
  await epmd.until(() => output('epmd', ['-names'], { env }));

  const url = `http://127.0.0.1:${port}${pathPrefix}`;
  const api = managementApi(url);
  const server = restartable(
    'rabbitmq-server',
    () => startProcess('rabbitmq-server', [], { env }),
    async () => {
      const { status } = await api('GET', 'health/checks/is-in-service');
      if (status !== 200) throw new Error(`its health check answered ${status}`);
    },
  );
  await server.start().catch(async (error) => {
    await epmd.kill();
    throw error;
  });

  return {
    url,
    port,
    tlsUrl: tls && `https://localhost:${tlsPort}${pathPrefix}`,
    tlsPort,
    api,
    apiAs: (username, password) => managementApi(url, `${username}:${password}`),
    amqpUri: (vhost, login = 'guest:guest') =>
      `amqp://${login}@127.0.0.1:${amqpPort}/${encodeURIComponent(vhost)}`,
    kill: () => server.kill(),
    start: () => server.start(),
    /** Kills it, and starts it on the same ports with an empty disk. */
    async wipe() {
      await server.kill();
      rmSync(env.RABBITMQ_MNESIA_BASE, { recursive: true });
      await server.start();
    },
    stop: () => Promise.all([server.dispose(), epmd.kill()]),
  };
}

/** `api(method, path below /api/, body, headers)` gives `{ status, body }`. The path is sent exactly as written. */
function managementApi(url, auth = 'guest:guest') {
  const { hostname, port, pathname } = new URL(url);
  return async (method, path, body, headers = {}) => {
    const call = request({
      hostname,
      port,
      auth,
      method,
      path: `${pathname.replace(/\/$/, '')}/api/${path}`,
      headers: { 'content-type': 'application/json', ...headers },
      agent: false,
    });
    const [response] = await once(call.end(body === undefined ? '' : stringifyJson(body)), 'response');
    const reply = await text(response);
    return { status: response.statusCode, body: reply === '' ? undefined : parseJson(reply) };
  };
}
