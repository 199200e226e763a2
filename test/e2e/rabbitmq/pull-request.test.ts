import { chmodSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { toYamlStream } from '../../../src/manifests/yaml.ts';
import { mergePatch } from '../../../src/sandbox/kubernetes/merge-patch.ts';
import { annotated, manifest, named, secret } from '../../providers/rabbitmq/manifests.ts';
import { BROKER_CLUSTER_NEEDS, consume } from '../../support/broker-cluster.ts';
import { startBroker } from '../../support/broker.ts';
import { folderWith } from '../../support/cli.ts';
import { eventually } from '../../support/eventually.ts';
import { parseManifests } from '../../support/kube-api.ts';
import { blocksOf, pathWithHawser } from '../../support/manual.ts';
import { lacks } from '../../support/needs.ts';
import { run, temporaryFolder } from '../../support/process.ts';
import { STACK_NEEDS, startStack } from '../../support/stack.ts';
import { inNamespace, using, watching } from './support.ts';

const listing = (language, heading) => blocksOf('docs/guides/pull-requests.md', { language, heading })[0];
const [workflow] = parseManifests(listing('yaml'));

function writeProgram(path, text) {
  writeFileSync(path, text);
  chmodSync(path, 0o755);
}

/** A repository with the manual's hook, and a machine on which `hawser` is installed. */
async function repositoryWith(files) {
  const [cwd, bin] = [folderWith(files), temporaryFolder('bin')];
  writeProgram(join(bin, 'gh'), '#!/bin/sh\ncp "$5" "$RUNNER_TEMP/comment-$3"\n');
  const env = {
    PATH: bin + delimiter + pathWithHawser(),
    KUBECONFIG: '/nonexistent',
    GIT_CONFIG_GLOBAL: '/dev/null',
  };
  const git = (...args) =>
    run('git', ['-c', 'user.name=Test', '-c', 'user.email=test@example.com', ...args], { cwd, env });
  async function commit() {
    await git('add', '--all');
    return git('commit', '--message', 'Change the topology');
  }
  await git('init', '--initial-branch=main');
  mkdirSync(join(cwd, '.git/hooks'), { recursive: true });
  writeProgram(join(cwd, '.git/hooks/pre-commit'), listing('sh', 'Check before each commit'));
  expect(await commit()).toMatchObject({ code: 0 });
  await git('switch', '--create', 'change');

  /** Runs a job's commands as GitHub does, on the branch merged into main. */
  async function runJob(name, values = {}, folder = workflow.env.FOLDER) {
    const temporary = temporaryFolder('runner');
    await git('switch', '--detach', 'main');
    await git('merge', '--no-ff', '--no-edit', 'change');
    const failures = [];
    for (const step of workflow.jobs[name].steps.filter((one) => one.run && one.name !== 'Install Hawser')) {
      if (failures.length > 0 && !step.if) continue;
      const own = Object.fromEntries(Object.keys(step.env ?? {}).map((key) => [key, values[key] ?? '']));
      const paths = { RUNNER_TEMP: temporary, GITHUB_STEP_SUMMARY: join(temporary, 'summary') };
      const result = await run('bash', ['-eo', 'pipefail', '-c', step.run], {
        cwd,
        env: { ...env, ...workflow.env, FOLDER: folder, ...paths, ...own },
      });
      if (result.code !== 0) failures.push(`${step.name}: ${result.stdout}${result.stderr}`);
    }
    await git('switch', 'change');
    return { failures, read: (file) => readFileSync(join(temporary, file), 'utf8') };
  }
  function write(path, ...objects) {
    mkdirSync(dirname(join(cwd, path)), { recursive: true });
    writeFileSync(join(cwd, path), toYamlStream(objects));
  }
  return { commit, runJob, write, remove: (path) => rmSync(join(cwd, path), { recursive: true }) };
}

it('the plan of a pull request runs only behind an approval, and never for a fork', () => {
  const { validate, plan } = workflow.jobs;
  expect(plan).toMatchObject({
    environment: 'hawser-plan',
    if: expect.stringContaining('head.repo.full_name == github.repository'),
  });
  expect(JSON.stringify([workflow.env, validate])).not.toContain('secrets.');
  expect(listing('yaml')).toContain('\non: pull_request\n');
});

it.skipIf(lacks('git'))(
  'a new folder is checked, and one that neither revision has fails the job',
  async () => {
    const repository = await repositoryWith({ 'README.md': '' });
    repository.write('topology/orders.yaml', named('Queue', 'orders', { durable: true }));
    expect(await repository.commit()).toMatchObject({ code: 0 });
    expect((await repository.runJob('validate')).failures).toEqual([]);
    expect((await repository.runJob('validate', {}, 'topolgy')).failures).toEqual([
      expect.stringContaining('topolgy'),
    ]);
    expect(workflow.jobs.plan.needs).toBe('validate');
  },
);

describe.skipIf(lacks(...STACK_NEEDS, ...BROKER_CLUSTER_NEEDS, 'git'))(
  "The manual's page on pull requests",
  () => {
    let stack, broker;
    beforeAll(async () => {
      [broker, stack] = await Promise.all([startBroker(), startStack({ providers: 'rabbitmq' })]);
    });
    afterAll(() => Promise.all([stack?.stop(), broker?.stop()]));
    const connection = () => secret('rabbitmq', { uri: broker.url, username: 'guest', password: 'guest' });

    it('a prune counts what goes with a vhost, a quorum queue, an exchange and a user', async () => {
      const { cluster } = stack;
      const { publish, expectOnBroker } = using(broker);
      const inDepot = inNamespace(await cluster.createNamespace('depot'));
      const vhost = 'depot';
      const objects = [
        named('Vhost', vhost),
        named('Queue', 'parcels', { vhost, type: 'quorum' }),
        named('Exchange', 'in', { vhost, type: 'fanout' }),
        manifest('Binding', 'in', { vhost, source: 'in', destination: 'parcels', destinationType: 'queue' }),
        manifest('User', 'porter'),
        manifest('Permission', 'porter', { vhost, userReference: { name: 'porter' }, permissions: {} }),
      ]
        .map((one) => inDepot(annotated(one, 'deletion-policy', 'delete')))
        .map((one) => mergePatch(one, { metadata: { labels: { team: 'depot' } } }));
      await cluster.apply([inDepot(connection()), ...objects]);
      await watching(cluster).expectReady(objects);
      for (const payload of ['one', 'two']) await publish(vhost, 'in', '', payload);
      await consume(broker, vhost, 'parcels');
      await expectOnBroker('queues/depot/parcels', { messages: 2, consumers: 1 });

      const { code, stdout } = await stack.cli(['plan', '-f', folderWith({}), '--prune', 'team=depot']);
      const losses = [...stdout.matchAll(/^- (\w+) .*\n.*\n +goes with it: (.*)$/gm)];
      expect([code, Object.fromEntries(losses.map(([, kind, text]) => [kind, text]))]).toEqual([
        2,
        {
          Vhost: '1 queue (parcels), 2 messages, 1 consumer, 1 exchange, 1 binding',
          Queue: '2 messages, 1 consumer, 1 binding',
          Exchange: '1 binding',
          User: '1 permission',
        },
      ]);
    });

    it('refuses a misspelt commit, and comments what a merge then really destroys', async () => {
      const { cluster } = stack;
      const { expectReady, expectGone, expectState } = watching(cluster);
      const { publish, read, take } = using(broker);
      const inShop = inNamespace(await cluster.createNamespace('shop'));
      const events = inShop(named('Exchange', 'events', { type: 'fanout' }));
      const bound = (name) =>
        inShop(manifest('Binding', name, { source: 'events', destination: name, destinationType: 'queue' }));
      const queue = (name) => inShop(named('Queue', name, { durable: true }));
      const [orders, logs, audit] = [
        queue('orders'),
        annotated(queue('logs'), 'deletion-policy', 'delete'),
        queue('audit'),
      ];
      const files = {
        events: [events],
        orders: [orders],
        logs: [logs, bound('logs')],
        audit: [audit, bound('audit')],
      };
      await cluster.apply([inShop(connection()), ...Object.values(files).flat()]);
      await expectReady(...Object.values(files));
      for (const payload of ['one', 'two']) await publish('%2F', 'events', '', payload);
      await publish('%2F', 'amq.default', 'orders', 'three');
      await eventually(async () => expect((await read('queues/%2F/logs')).messages).toBe(2));

      const repository = await repositoryWith(
        Object.fromEntries(
          Object.entries(files).map(([name, objects]) => [`topology/${name}.yaml`, toYamlStream(objects)]),
        ),
      );
      repository.write(
        'topology/refunds.yaml',
        inShop(named('Queue', 'refunds', { durable: true, type: 'quorom' })),
      );
      expect(await repository.commit()).toMatchObject({
        code: 1,
        stderr: expect.stringMatching(/topology\/refunds\.yaml:\d+: .*quorum/),
      });

      const renamed = { ...audit, metadata: { ...audit.metadata, name: 'audit-trail' } };
      repository.write('topology/refunds.yaml', queue('refunds'));
      repository.write('topology/audit.yaml', renamed, bound('audit'));
      repository.remove('topology/orders.yaml');
      repository.remove('topology/logs.yaml');
      expect(await repository.commit()).toMatchObject({ code: 0 });

      const validation = await repository.runJob('validate');
      expect(validation.failures).toEqual([]);
      expect(validation.read('summary')).toMatch(/^```mermaid\n.*refunds.*\n```\n$/s);

      const roles = await stack.cli(['manifests', 'rbac', '--read-only', '--providers', 'rabbitmq']);
      await cluster.apply(parseManifests(roles.stdout));
      const KUBECONFIG_TEXT = readFileSync(
        await cluster.kubeconfigFor('hawser-system', 'hawser-read-only'),
        'utf8',
      );
      const planning = await repository.runJob('plan', { KUBECONFIG_TEXT, NUMBER: '7' });
      expect(planning.failures).toEqual([]);
      const comment = planning.read('comment-7');
      expect(comment).toMatch(
        /^### Hawser plan: 1 to create, 2 to delete, 1 blocked, 1 removed without a deletion, 3 in sync\n/,
      );
      expect(comment).toMatch(
        /- Queue shop\/logs: delete \(removed\)\n.*\n +goes with it: 2 messages, 1 binding\n/,
      );
      expect(comment).toMatch(/! Queue shop\/orders: blocked \(removed\)\n +at stake: 1 message\n/);
      expect(comment).toMatch(/> Queue shop\/audit: .*\n.*Queue shop\/audit-trail names the same/);
      expect(comment).not.toContain('guest');

      await cluster.apply([renamed, queue('refunds')]);
      for (const object of [orders, logs, bound('logs'), audit]) await cluster.delete(object);
      await expectGone(logs, bound('logs'), audit);
      await expectState(/^DeletionHeld/, orders);
      expect([
        await read('queues/%2F/logs'),
        await take('%2F', 'audit'),
        await take('%2F', 'orders'),
      ]).toEqual([undefined, ['one', 'two'], ['three']]);

      repository.remove('topology');
      expect(await repository.commit()).toMatchObject({ code: 0 });
      expect((await repository.runJob('validate')).failures).toEqual([]);
      const blind = await repository.runJob('plan', { NUMBER: '7' });
      expect([blind.failures, blind.read('comment-7')]).toEqual([
        [expect.stringMatching(/\/kubeconfig has no usable cluster/)],
        expect.stringMatching(/incomplete|No plan could be made/),
      ]);
    });
  },
);
