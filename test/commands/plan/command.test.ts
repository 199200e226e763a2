import { describe, expect, it } from 'vitest';
import { stringifyJson } from '../../../src/data/json.ts';
import { toYaml, toYamlStream } from '../../../src/manifests/yaml.ts';
import { named, secret } from '../../providers/rabbitmq/manifests.ts';
import { folderWith, hawser } from '../../support/cli.ts';
import { onPorts, QUEUE } from '../on-ports.ts';
import { kubeconfigOf, workload } from '../support.ts';

describe('the command', () => {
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

it.each([
  [['--prune', 'team=a'], '--prune needs -f'],
  [['-f', 'DIR', '--prune', ''], '--prune is empty'],
  [['-f', 'DIR', '--prune', 'team=a'], '--prune needs a cluster'],
])('plan %j is refused', async (args, fault) => {
  const folder = folderWith({});
  const { code, stdout, stderr } = await hawser(['plan', ...args.map((arg) => arg.replace('DIR', folder))]);
  expect({ code, stdout, stderr }).toEqual({ code: 1, stdout: '', stderr: expect.stringContaining(fault) });
});

it.each([['plan', '--base', 'DIR'], ['plan'], ['validate']])(
  '%s fails if --providers leaves out every object of the files',
  async (...args) => {
    const folder = folderWith({ 'queue.yaml': toYaml(named('Queue', 'q')) });
    const flags = [...args, '-f', 'DIR', '--providers', 'redpanda'].map((arg) => arg.replace('DIR', folder));
    expect(await hawser(flags)).toEqual({
      code: 1,
      stdout: '',
      stderr: 'hawser: Nothing would be checked: the files have queues, so add rabbitmq to --providers\n',
    });
  },
);
