import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { toYamlStream } from '../../../src/manifests/yaml.ts';
import { edited, named, secret } from '../../providers/rabbitmq/manifests.ts';
import { BROKER_NEEDS, startBroker } from '../../support/broker.ts';
import { eventually } from '../../support/eventually.ts';
import { parseManifests } from '../../support/kube-api.ts';
import { blocksOf, pathWithHawser, read } from '../../support/manual.ts';
import { lacks } from '../../support/needs.ts';
import { run, temporaryFolder } from '../../support/process.ts';
import { STACK_NEEDS, startStack } from '../../support/stack.ts';
import { inNamespace, using, watching } from './support.ts';

const guide = (name, language) => blocksOf(`docs/guides/${name}.md`, { language });

describe.skipIf(lacks(...STACK_NEEDS, ...BROKER_NEEDS)).concurrent('The guides, as printed', () => {
  let stack, broker;

  beforeAll(async () => {
    [broker, stack] = await Promise.all([
      startBroker({ links: true }),
      startStack({ providers: 'rabbitmq' }),
    ]);
  });
  afterAll(() => Promise.all([stack?.stop(), broker?.stop()]));

  /** A reader with a shell, and a namespace that has a connection and is that of their kubeconfig. */
  async function readerIn(namespace) {
    const { cluster } = stack;
    const cwd = temporaryFolder('reader');
    const env = { PATH: pathWithHawser(), KUBECONFIG: join(cwd, 'config'), KUBECACHEDIR: join(cwd, 'cache') };
    async function sh(script, expected = 0) {
      const { code, stdout, stderr } = await run('sh', ['-ec', script], { cwd, env });
      expect(code, script + stdout + stderr).toBe(expected);
      return stdout;
    }
    const apply = (...objects) => cluster.apply(objects.map(inNamespace(namespace)));
    await cluster.createNamespace(namespace);
    await apply(secret('rabbitmq', { uri: broker.url, username: 'guest', password: 'guest' }));
    await sh(
      `cp ${cluster.kubeconfig} config; kubectl config set-context --current --namespace ${namespace}`,
    );
    const save = (file, ...objects) => writeFileSync(join(cwd, file), toYamlStream(objects));
    return { sh, apply, save, ...watching(cluster), ...using(broker) };
  }

  it('find out why a deletion is held, undo it, and then mean it', async () => {
    const {
      sh,
      apply,
      save,
      publish,
      expectReady,
      expectGone,
      expectOnBroker,
      read: onBroker,
    } = await readerIn('held');
    const [ask, undo, insist] = guide('held-deletion', 'sh');
    const queue = named('Queue', 'orders', { type: 'classic' });
    save('queue.yaml', queue);
    const applied = await apply(queue);
    await expectReady(applied);
    await publish('%2F', 'amq.default', 'orders', 'one');
    async function deleteAndAsk() {
      await sh('kubectl delete -f queue.yaml --wait=false');
      await eventually(
        async () => expect(await sh(ask)).toContain(guide('held-deletion', 'text')[0].trim()),
        { every: 1000 },
      );
    }

    await deleteAndAsk();
    await sh(undo);
    await expectReady(applied);
    await expectOnBroker('queues/%2F/orders', { messages: 1 });
    await deleteAndAsk();
    await sh(insist);
    await expectGone(applied);
    expect(await onBroker('queues/%2F/orders')).toBeUndefined();
  });

  it('move a queue to quorum', async () => {
    const { sh, apply, save, publish, take, expectReady, expectOnBroker } = await readerIn('moved');
    const [plan, migrate] = guide('move-a-queue', 'sh');
    const queue = named('Queue', 'orders', { vhost: 'moved', type: 'classic' });
    await expectReady(await apply(named('Vhost', 'moved'), queue));
    await publish('moved', 'amq.default', 'orders', 'one');
    const added = guide('move-a-queue', 'diff')[0].match(/(?<=^\+).*/gm);
    save('queue.yaml', edited(queue, parseManifests(added.join('\n'))[0]));

    expect(await sh(plan, 2)).toContain('spec.type: classic -> quorum');
    await sh(migrate);
    // At once: the page says that the consumers may start now.
    expect(await take('moved', 'orders')).toEqual(['one']);
    await expectOnBroker('queues/moved/orders', { type: 'quorum' });
  });

  it('share a broker between teams', async () => {
    const { sh, expectReady, expectState } = await readerIn('messaging');
    const { cluster } = stack;
    await Promise.all(['shop', 'billing'].map((name) => cluster.createNamespace(name)));
    await sh(guide('share-a-broker', 'sh')[0]);
    const [vhost] = parseManifests(guide('share-a-broker', 'yaml')[0]);
    await expectReady(
      await cluster.apply([vhost, ...parseManifests(read('examples/shared-broker/tenant.yaml')).slice(1)]),
    );
    await expectState(/OutOfScope/, await cluster.apply([inNamespace('billing')(vhost)]));
  });

  it("manage a user's password", async () => {
    const { sh, apply, logsIn, expectReady } = await readerIn('users');
    await expectReady((await apply(...parseManifests(guide('manage-users', 'yaml')[0]))).slice(1));
    expect(await logsIn({ username: 'checkout', password: 'change-me' })).toBe(true);
    await sh(guide('manage-users', 'sh')[0].replace('...', 'changed'));
    await eventually(async () =>
      expect(await logsIn({ username: 'checkout', password: 'changed' })).toBe(true),
    );
  });
});
