import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { realpathSync, rmSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { delimiter, dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { parseJson, stringifyJson } from '../../src/data/json.ts';
import { programPath } from './needs.ts';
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
 * - `settings`: further lines of rabbitmq.conf, by key.
 * - `programs`: the folder of another version's programs, in place of those on PATH.
 */
export async function startBroker({ programs = '', ...options } = {}) {
  const erlang = await startErlang(programs);
  const node = await createNode('rabbit@localhost', erlang, options);
  const stop = () => Promise.all([node.dispose(), erlang.stop()]);
  await node.start().catch(async (error) => {
    await stop();
    throw error;
  });
  return { ...node, stop };
}

/** What the nodes of one cluster share: their programs, their cookie, and the daemon that finds them by name. */
export async function startErlang(programs) {
  const env = {
    PATH: [programs, process.env.PATH].filter(Boolean).join(delimiter),
    ERL_EPMD_ADDRESS: '127.0.0.1',
    ERL_EPMD_PORT: String(await freePort()),
  };
  // Left to the broker, epmd would be started as a daemon and outlive the run.
  const epmd = startProcess('epmd', [], { env });
  await epmd.until(() => output('epmd', ['-names'], { env }));
  // It is installed beside `erl`, but is not linked into PATH as that is.
  const caller = () =>
    join(dirname(realpathSync(programs ? join(programs, 'erl') : programPath('erl'))), 'erl_call');
  return { env, caller, cookie: randomUUID(), stop: () => epmd.kill() };
}

/** A node that is ready to `start`. */
export async function createNode(name, erlang, { tls, pathPrefix = '', links = false, settings = {} }) {
  const folder = temporaryFolder('broker');
  const [amqpPort, port, tlsPort, distributionPort] = await Promise.all(Array.from({ length: 4 }, freePort));
  const lines = Object.entries({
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
    ...settings,
  }).map(([key, value]) => `${key} = ${String(value)}\n`);
  const plugins = ['management', ...(links ? ['shovel_management', 'federation_management'] : [])];
  const env = {
    ...erlang.env,
    HOME: folder,
    RABBITMQ_NODENAME: name,
    RABBITMQ_DIST_PORT: String(distributionPort),
    RABBITMQ_CONFIG_FILE: join(folder, 'rabbitmq.conf'),
    RABBITMQ_ENABLED_PLUGINS_FILE: join(folder, 'plugins'),
    RABBITMQ_MNESIA_BASE: join(folder, 'data'),
    RABBITMQ_LOG_BASE: join(folder, 'log'),
    // Idle schedulers spin by default, and would starve the other programs of a test.
    RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS: '+sbwt none +sbwtdcpu none +sbwtdio none',
  };
  writeFileSync(join(folder, '.erlang.cookie'), erlang.cookie, { mode: 0o400 });
  writeFileSync(env.RABBITMQ_CONFIG_FILE, lines.join(''));
  writeFileSync(env.RABBITMQ_ENABLED_PLUGINS_FILE, `[${plugins.map((each) => `rabbitmq_${each}`).join()}].`);

  const url = `http://127.0.0.1:${port}${pathPrefix}`;
  const api = managementApi(url);
  let life;
  const server = restartable(
    name,
    () => (life = startProcess('rabbitmq-server', [], { env })),
    async () => {
      // A node answers requests before it has finished starting, and 3.13 has no health check that tells.
      if (!life.log().includes('completed with')) throw new Error('it is still starting');
      await api('GET', 'whoami');
    },
  );

  return {
    name,
    url,
    port,
    tlsUrl: tls && `https://localhost:${tlsPort}${pathPrefix}`,
    tlsPort,
    dataFolder: join(env.RABBITMQ_MNESIA_BASE, name),
    api,
    apiAs: (username, password) => managementApi(url, `${username}:${password}`),
    amqpUri: (vhost, login = 'guest:guest') =>
      `amqp://${login}@127.0.0.1:${amqpPort}/${encodeURIComponent(vhost)}`,
    /** Evaluates an Erlang expression in the node, and gives its value as Erlang prints it. */
    async evaluate(expression) {
      const args = ['-address', `127.0.0.1:${distributionPort}`, '-c', erlang.cookie, '-R', '-e'];
      const printed = await output(erlang.caller(), args, { env, input: `${expression}.\n` });
      const [, value] = /^\{ok, (.*)\}\s*$/s.exec(printed) ?? [];
      if (value === undefined) throw new Error(`${name} could not evaluate ${expression}: ${printed}`);
      return value;
    },
    running: () => server.running(),
    kill: () => server.kill(),
    /** Stops it cleanly, as a rolling restart does. */
    shutDown: () => life.stop(120_000),
    start: () => server.start(),
    /** Kills it, and starts it on the same ports with an empty disk. */
    async wipe() {
      await server.kill();
      rmSync(env.RABBITMQ_MNESIA_BASE, { recursive: true });
      await server.start();
    },
    dispose: () => server.dispose(),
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
