import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { withExportTimeout } from '../../src/commands/import.ts';
import { stringifyJson } from '../../src/data/json.ts';
import { runScript } from '../../src/engine/run-script.ts';
import { toYaml, toYamlStream } from '../../src/manifests/yaml.ts';
import { httpRead } from '../../src/sdk/requests.ts';
import { named, secret } from '../providers/rabbitmq/manifests.ts';
import { folderWith, hawser } from '../support/cli.ts';
import { parseManifests } from '../support/kube-api.ts';
import { BROKER, RABBITMQ } from './sites.ts';
import { install, kubeconfigOf, onLoopback, workload } from './support.ts';

const QUEUE = named('Queue', 'orders', { arguments: { 'x-max-length-bytes': 2n ** 62n + 1n } });

/** A simulated broker and API server where the built command can reach them. */
async function onPorts() {
  const { bed, broker } = RABBITMQ.start();
  const { url } = await onLoopback(broker);
  bed.upstreams[url] = broker;
  const connection = secret('rabbitmq', { uri: url, username: 'guest', password: 'guest' });
  return { bed, broker, url, connection, env: await kubeconfigOf(bed.api) };
}

describe('plan', () => {
  it('says how to reach a broker whose name only the cluster knows', async () => {
    // No label may be this long, so the lookup fails before any server is asked.
    const host = `${'x'.repeat(64)}.shop.svc`;
    const connection = secret('rabbitmq', {
      uri: `http://${host}:15672`,
      username: 'guest',
      password: 'guest',
    });
    const input = toYamlStream([QUEUE, connection]);
    expect(await hawser(['plan', '-f', '-'], { input, env: { no_proxy: '*', NO_PROXY: '*' } })).toMatchObject(
      {
        code: 1,
        stdout: expect.stringContaining(`--connect-to ${host}:15672:127.0.0.1:15672`),
      },
    );
  });

  it('exits with 2 on differences, in versioned JSON, and needs no cluster', async () => {
    const { broker, connection } = await onPorts();
    const input = toYamlStream([QUEUE, connection, workload('web', 'web:1')]);
    const { code, stdout, stderr } = await hawser(['plan', '-f', '-', '-o', 'json'], { input });
    const note = expect.stringContaining('Passed over other kinds: Deployment');
    expect([code, stderr, broker.writes]).toEqual([2, note, []]);
    expect(JSON.parse(stdout)).toEqual({
      version: 1,
      result: 'differences',
      summary: { create: 1, update: 0, delete: 0, drift: 0, blocked: 0, unknown: 0, skipped: 0, none: 0 },
      clusterRead: false,
      objects: [
        {
          apiVersion: 'rabbitmq.com/v1beta1',
          kind: 'Queue',
          namespace: 'default',
          name: 'orders',
          origin: 'standard input:2',
          action: 'create',
          steps: ['create queue "orders" in vhost "/"'],
          changes: expect.arrayContaining([
            {
              path: 'spec.arguments.x-max-length-bytes',
              desired: '4611686018427387905',
              observed: '(not set)',
              cause: 'edit',
              applied: true,
            },
          ]),
        },
      ],
      notes: [note],
    });
  });

  it("exits with 0 for the cluster's own objects in sync, and with 1 once it cannot tell", async () => {
    const { bed, connection, env } = await onPorts();
    await bed.apply(connection, QUEUE);
    expect(await hawser(['plan'], { env })).toEqual({ code: 0, stdout: 'Plan: 1 in sync.\n', stderr: '' });
    bed.cluster.delete(connection);
    expect(await hawser(['plan'], { env })).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('? Queue default/orders: unknown'),
    });
  });

  it("reads files as people save them, into the context's namespace", async () => {
    const { bed, connection } = await onPorts();
    const folder = folderWith({
      'a/b/connection.json': `\uFEFF${stringifyJson({ kind: 'List', items: [connection] })}`,
      'queue.yml': Buffer.from(
        `\uFEFF# orders\n---\n${toYaml(QUEUE)}---\n`.replaceAll('\n', '\r\n'),
        'utf16le',
      ),
      'kustomization.yaml': 'resources: [queue.yml]\n',
    });
    const env = await kubeconfigOf(bed.api, 'shop');
    const clean = await hawser(['plan', '-f', '-'], { env, input: toYamlStream([connection, QUEUE]) });
    expect(clean).toMatchObject({
      code: 2,
      stdout: expect.stringMatching(/^\+ Queue shop\/orders: create\n/),
    });
    expect(await hawser(['plan', '-f', folder], { env })).toEqual(clean);
  });

  it('places objects with -n, and says that --namespace does not', async () => {
    const { bed, connection, env } = await onPorts();
    await bed.apply(
      ...[connection, QUEUE].map((one) => ({ ...one, metadata: { ...one.metadata, namespace: 'c1' } })),
    );
    const run = (...flags) => hawser(['plan', '-f', '-', ...flags], { env, input: toYaml(QUEUE) });
    const [short, long, own] = await Promise.all([
      run('-n', 'c1'),
      run('--default-namespace=c1'),
      run('--namespace=c1'),
    ]);
    for (const result of [short, long])
      expect(result).toEqual({ code: 0, stdout: 'Plan: 1 in sync.\n', stderr: '' });
    expect(own.stdout).toContain('Queue default/orders');
    expect(own.stderr).toMatch(/--namespace is Hawser's own.* in default; -n chooses another/);
    expect((await hawser(['plan', '-n', 'other'], { env })).stderr).toContain('all namespaces are planned');
  });

  it("takes another project's files as kubectl does, and a key that one of its own repeats for a fault", async () => {
    const { connection } = await onPorts();
    const other =
      "apiVersion: example.com/v1\nkind: Thing\nmetadata:\n  name: a\n  name: b\nnote: 'one\ntwo'\n---\n";
    const input = other + toYamlStream([connection, QUEUE]);
    expect(await hawser(['plan', '-f', '-'], { input })).toMatchObject({ code: 2 });
    expect(await hawser(['plan', '-f', '-'], { input: `${input}  name: again\n` })).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('the key "name" is given twice'),
    });
  });

  it('reads a path with a comma as one file if there is such a file, and otherwise as a list', async () => {
    const { connection } = await onPorts();
    const folder = folderWith({
      'a,b.json': stringifyJson([connection, QUEUE]),
      'c.json': stringifyJson(connection),
      'd.json': stringifyJson(QUEUE),
    });
    for (const paths of [`${folder}/a,b.json`, `${folder}/c.json,${folder}/d.json`])
      expect(await hawser(['plan', '-f', paths])).toMatchObject({ code: 2, stderr: '' });
  });

  it('names the faults of all files, and plans nothing', async () => {
    const folder = folderWith({
      'a.yaml': 'a: [',
      'b.yaml': toYaml(named('Queue', 'q', { durable: 'yes' })),
    });
    const { code, stdout, stderr } = await hawser(['plan', '-f', folder]);
    expect([code, stdout, stderr.trim().split('\n')]).toEqual([
      1,
      '',
      [
        expect.stringContaining('a.yaml:1: not valid YAML'),
        `hawser: ${folder}/b.yaml:10: spec.durable must be boolean, not "yes"`,
      ],
    ]);
  });

  it.each([
    [['plan'], 'There is no kubeconfig; name manifests with -f'],
    [['plan', '-f', '-'], 'no object of a kind that Hawser serves'],
    [['plan', '-f', '-', '-n', 'My Shop'], 'no name of a namespace'],
    [['plan', '-o', 'yaml'], 'the choices are text, json'],
  ])('%j is refused', async (args, why) => {
    expect(await hawser(args)).toEqual({ code: 1, stdout: '', stderr: expect.stringContaining(why) });
  });
});

it('import prints retained manifests whose plan is empty, and Secrets only when asked', async () => {
  const { bed, broker, url, connection } = await onPorts();
  await bed.apply(connection, QUEUE);
  broker.api('PUT', 'users/clerk', { tags: '', password: 'a-password' });
  const hash = broker.api('GET', 'users/clerk').body.password_hash;
  const password = join(folderWith({ password: '\uFEFFguest\r\n' }), 'password');
  const args = [
    'import',
    'rabbitmq',
    '--url',
    url,
    '--username=guest',
    '--password-file',
    password,
    '--connection-secret=rabbitmq',
    '-n',
    'shop',
  ];
  const [bare, whole] = await Promise.all([hawser(args), hawser([...args, '--include-secrets'])]);

  const metadata = { namespace: 'shop', annotations: { 'hawser.dev/deletion-policy': 'retain' } };
  expect(parseManifests(bare.stdout)).toMatchObject([
    { kind: 'Queue', metadata, spec: QUEUE.spec },
    { kind: 'User', metadata },
  ]);
  for (const hidden of ['guest', hash]) expect(bare.stdout + bare.stderr).not.toContain(hidden);
  expect(await hawser(['plan', '-f', '-'], { input: whole.stdout })).toEqual({
    code: 0,
    stdout: expect.stringMatching(/^No cluster was read.*\n\nPlan: 2 in sync.\n$/),
    stderr: '',
  });
});

it('import says so when its namespace comes from HAWSER_NAMESPACE', async () => {
  const input = stringifyJson({ vhosts: [{ name: 'shop' }] });
  const run = (...more) =>
    hawser(['import', 'rabbitmq', '-f', '-', '--connection-secret=rabbitmq', ...more], {
      input,
      env: { HAWSER_NAMESPACE: 'ops' },
    });
  const [unnamed, told] = await Promise.all([run(), run('-n', 'shop')]);
  expect(unnamed.stderr).toContain('in namespace ops, from HAWSER_NAMESPACE');
  expect(told.stderr).not.toContain('HAWSER_NAMESPACE');
  expect(parseManifests(told.stdout)).toMatchObject([{ metadata: { namespace: 'shop' } }]);
});

it('import waits longer for an export than a hook would', async () => {
  const { bed } = RABBITMQ.start();
  const timeouts = [];
  bed.intercept = (request, deliver) => (timeouts.push(request.timeout), deliver());
  await runScript(httpRead({ url: `${BROKER}/api/definitions` }), withExportTimeout(bed.runtime.io));
  expect(timeouts).toEqual([60_000]);
});

it('doctor exits with 1 for a problem, and with 0 for notes alone', async () => {
  const { bed, env } = await onPorts();
  install(bed);
  expect(await hawser(['doctor'], { env })).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^note: [^]+No problems found.\n$/),
  });
  bed.cluster.apply(workload('operator', 'messaging-topology-operator:1'));
  const { code, stdout } = await hawser(['doctor', '--providers=rabbitmq', '-o', 'json'], { env });
  expect([code, JSON.parse(stdout)]).toMatchObject([
    1,
    { version: 1, findings: [{ severity: 'problem', code: 'OldOperatorRunning' }] },
  ]);
});

it('hand-back says what it would do, what holds it up, and what it did', async () => {
  const { bed, connection, env } = await onPorts();
  const exchange = named('Exchange', 'leaving');
  await bed.apply(connection, QUEUE, exchange);
  bed.cluster.delete(exchange);
  expect(await hawser(['hand-back', 'rabbitmq'], { env })).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(
      /Exchange default\/leaving: is being deleted.*\nhawser: Nothing was changed/,
    ),
  });
  await bed.settle();
  const dry = await hawser(['hand-back', 'rabbitmq', '--dry-run'], { env });
  expect(dry).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/Note: .* put spec.durable: true .*\nWould make 16 changes.\n$/),
  });
  expect(await hawser(['hand-back', 'rabbitmq'], { env })).toEqual({
    ...dry,
    stdout: dry.stdout.replace('Would make', 'Made'),
  });
});

it('hand-back offers only the flags that it acts on, and takes the others of serve with a note', async () => {
  const { stdout: help } = await hawser(['hand-back', '--help']);
  expect(help).toMatch(/--rabbitmq-vault-paths.*--armada-v1/s);
  expect(help).not.toMatch(/--armada-max-runs|--default-drift-policy|INSTACLUSTR/);

  const { env } = await onPorts();
  expect(
    await hawser(['hand-back', 'rabbitmq', '--dry-run', '--armada-max-runs', '2'], { env }),
  ).toMatchObject({
    code: 0,
    stderr: 'hawser: --armada-max-runs has no effect on hand-back\n',
  });
});
