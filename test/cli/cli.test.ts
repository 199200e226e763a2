import { describe, expect, it, onTestFinished } from 'vitest';
import { hawser, NO_CLUSTER } from '../support/cli.ts';
import { eventually } from '../support/eventually.ts';
import { CLI } from '../support/install.ts';
import { parseManifests } from '../support/kube-api.ts';
import { freePort, startProcess } from '../support/process.ts';

function start(args, env = {}) {
  const program = startProcess(process.execPath, [CLI, ...args], { env: { ...NO_CLUSTER, ...env } });
  onTestFinished(() => program.kill());
  return program;
}

describe('a wrong setting is named, with exit code 1', () => {
  it.each([
    [['serve', '--providers', 'kafka'], 'the choices are rabbitmq'],
    [['serve', '--interval', '60'], '--interval must be a duration such as 90s'],
    [['serve', '--listen', '8080'], '--listen must be HOST:PORT'],
    [['serve', '--default-deletion-policy', 'keep'], 'the choices are guarded, delete, retain'],
    [['serve', '--token-file', '/nonexistent'], '--token-file /nonexistent cannot be read'],
    [['manifests', 'controllers', '--shard', 'a'], '--shard needs a --selector'],
    [['rotate', '--wait', ''], '--wait is empty'],
    [['doctor'], 'there is no kubeconfig'],
  ])('%j', async (args, message) => {
    expect(await hawser(args)).toMatchObject({
      code: 1,
      stdout: '',
      stderr: expect.stringContaining(message),
    });
  });
});

it('serve takes its flags from the environment, logs JSON, and stops cleanly', async () => {
  const [hooks, probes] = [`127.0.0.1:${await freePort()}`, `127.0.0.1:${await freePort()}`];
  const program = start(['serve', '--probe-listen', probes], {
    HAWSER_LISTEN: hooks,
    HAWSER_PROVIDERS: 'rabbitmq',
  });
  await eventually(() => expect(program.log()).toContain('Listening'));
  const codeOf = async (url, method) => (await fetch(`http://${url}`, { method })).status;
  expect([await codeOf(`${hooks}/healthz`), await codeOf(`${probes}/metrics`)]).toEqual([200, 200]);
  expect(await codeOf(`${probes}/hooks/rabbitmq.com/queues/sync`, 'POST')).toBe(404);
  expect(await codeOf(`${hooks}/hooks/hawser.dev/redpandaconfigs/sync`, 'POST')).toBe(404);

  await program.stop(30_000);
  expect(await program.exited).toMatchObject({ code: 0 });
  const lines = program
    .log()
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(lines.at(-1)).toMatchObject({ level: 'info', msg: 'Stopping' });
});

it('manifests controllers follows its flags', async () => {
  const flags =
    '--providers rabbitmq --hook-url https://h/x?v=2 --interval 10s --selector a=b --shard b --no-finalizers';
  const controllers = parseManifests(
    (await hawser(['manifests', 'controllers', ...flags.split(' ')])).stdout,
  );
  const { spec } = controllers.find(({ metadata }) => metadata.name === 'hawser-rabbitmq-queues-b');
  expect(spec).toMatchObject({
    resyncPeriodSeconds: 10,
    resources: [{ labelSelector: { matchLabels: { a: 'b' } } }],
  });
  expect(Object.values(spec.hooks).map(({ webhook }) => webhook.url)).toEqual([
    'https://h/x/hooks/rabbitmq.com/queues/sync?v=2',
    'https://h/x/hooks/rabbitmq.com/queues/customize?v=2',
  ]);
});

it("the demo tells every provider's story", async () => {
  const { code, stdout, stderr } = await hawser(['demo']);
  expect([code, stderr]).toEqual([0, '']);
  expect(stdout.match(/^=+$/gm)).toHaveLength(4);
  expect(stdout).toMatch(/Ready=True[^]+DriftCorrected: Corrected spec.definition.max-length[^]+gone/);
  expect(stdout).not.toContain('InternalError');
});

it('the sandbox serves a simulator where it says', async () => {
  const program = start(['sandbox', '--providers', 'rabbitmq']);
  const url = await eventually(() => /http:\/\/127\.0\.0\.1:\d+/.exec(program.log())[0]);
  const reply = await fetch(`${url}/api/vhosts/%2F`, {
    headers: { authorization: `Basic ${btoa('guest:guest')}` },
  });
  expect(await reply.json()).toMatchObject({ name: '/' });
});
