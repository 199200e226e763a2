import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { serveSimulator } from '../../src/sandbox/simulator.ts';
import { conditionOf, edited, manifest, secret } from '../providers/rabbitmq/manifests.ts';
import { startBroker } from '../support/broker.ts';
import { breakVhosts } from '../support/broker-cluster.ts';
import { eventually } from '../support/eventually.ts';
import { lacks } from '../support/needs.ts';
import { livesThroughExamples } from './examples.ts';
import { HELD, openSite, SLOW_NEEDS, startHawser, VERSIONS, WAITING } from './site.ts';

const TYPES = ['classic', 'quorum', 'stream'];
const ALL = { configure: '.*', write: '.*', read: '.*' };
const DEFAULT_LIMITS = {
  'default_limits.vhosts.1.pattern': '^limited',
  'default_limits.vhosts.1.max_queues': 50,
};

/** From 4.2.9 on, a vhost in which the login has no permission is refused with this 404 and not with a 401. */
function refusingAsNewerVersions(url) {
  return serveSimulator({
    async handle({ method, path, headers: { authorization, accept }, body }) {
      const headers = { 'content-type': 'application/json' };
      const sent = { method, headers: { ...headers, authorization, accept }, body: body || undefined };
      const reply = await fetch(url + path, sent);
      const text = await reply.text();
      return reply.status === 401 && text.includes('not authorised to access virtual host')
        ? { status: 404, headers, body: '{"error":"not_found","reason":"Not Found"}' }
        : { status: reply.status, headers, body: text };
    },
  });
}

describe.skipIf(lacks(...SLOW_NEEDS))('one node', () => {
  let stack;
  beforeAll(async () => {
    stack = await startHawser();
  });
  afterAll(() => stack?.stop());

  for (const { version, needs, programs } of VERSIONS) {
    describe.skipIf(lacks(...needs))(`of RabbitMQ ${version}`, () => {
      let node, site;

      beforeAll(async () => {
        node = await startBroker({ programs: programs(), links: true, settings: DEFAULT_LIMITS });
        site = await openSite(stack, node, `rabbitmq-${version.replaceAll('.', '-')}`);
        expect((await site.read('overview')).rabbitmq_version).toMatch(version);
      });
      afterAll(async () => {
        if (site)
          await stack.cluster.delete({
            apiVersion: 'v1',
            kind: 'Namespace',
            metadata: { name: site.connection.metadata.namespace },
          });
        await Promise.all([node?.stop(), site?.recorder.close()]);
      });

      /** A Shovel that runs as the user `mover`, between two queues of its own. */
      async function shovel(vhost, name, spec = {}) {
        await node.api('PUT', 'users/mover', { tags: '', password: 'p' });
        await node.api('PUT', `permissions/${vhost}/mover`, ALL);
        const uri = node.amqpUri(vhost, 'mover:p');
        await stack.cluster.apply(site.place(secret(`${vhost}-uris`, { srcUri: uri, destUri: uri })));
        const ends = { uriSecret: { name: `${vhost}-uris` }, srcQueue: `${name}-a`, destQueue: `${name}-b` };
        return site.object('Shovel', vhost, name, { ...ends, ...spec });
      }

      describe('the examples', () => {
        livesThroughExamples(() => site);
      });

      describe.concurrent('by itself', () => {
        it('has a Shovel Ready that it runs, but does not show to an administrator without permission', async () => {
          await node.api('PUT', 'vhosts/foreign', {});
          await node.api('DELETE', 'permissions/foreign/guest');
          await site.establish(await shovel('foreign', 'unseen'));
          expect(await site.read('shovels/foreign')).toEqual([]);
          await site.expectOnBroker('queues/foreign/unseen-a', { consumers: 1 });
        });

        it('keeps the default limits that it gives a vhost', async () => {
          await site.establish(site.object('Vhost', 'limited', undefined, { limits: { connections: 500 } }));
          await site.untilChecked('limited');
          const value = { 'max-connections': 500, 'max-queues': 50 };
          expect(await site.read('vhost-limits/limited')).toEqual([{ vhost: 'limited', value }]);
        });

        it('is not sent a tag again and again that it gives back garbled', async () => {
          const login = site.place(secret('tagged', { username: 'tagged', password: 'p' }));
          const user = site.place(
            manifest('User', 'tagged', { tags: ['é'], importCredentialsSecret: { name: 'tagged' } }),
          );
          await site.establish(site.object('Vhost', 'witness'));
          await stack.cluster.apply([login, user]);
          await site.expectState(/^(Ready|InvalidSpec)/, user);
          await site.untilChecked('witness');
          expect(
            site.recorder.writes().filter((write) => write.endsWith('users/tagged')).length,
          ).toBeLessThan(2);
          expect(await site.reasons(user)).not.toContain('DriftCorrected');
        });

        it('has its reasons shown as plain text', async () => {
          await node.api('PUT', 'vhosts/quoted', {});
          const policy = site.object('Policy', 'quoted', 'p', { pattern: 'a', definition: { odd: 'a&b' } });
          await stack.cluster.apply(policy);
          await site.expectState(/^Rejected: .*<<"odd">>,<<"a&b">>/, policy);
        });
      });

      describe('with full queues whose objects and Vhosts are deleted', () => {
        let held, spared;
        const expectAllKept = () =>
          Promise.all(
            TYPES.flatMap((type) => [`full-${type}`, `unowned-${type}`]).map((vhost) =>
              site.expectDepth(vhost, 'q', 3),
            ),
          );

        beforeAll(async () => {
          held = [];
          for (const type of TYPES) {
            await site.fill(node, `unowned-${type}`, 'q', { type });
            held.push(
              site.object('Vhost', `unowned-${type}`),
              await site.fill(node, `full-${type}`, 'q', { type }),
            );
          }
          await site.establish(held);
          await site.remove(held);
        });

        it('keeps them through a crash', async () => {
          await site.expectState(/holds messages/, held);
          await node.kill();
          await node.start();
          await Promise.all(held.map((object) => site.expectWaiting(HELD, object)));
          await expectAllKept();
        });

        it('keeps them while a vhost fails to start, and has what is in that vhost not Ready', async () => {
          const doomed = [site.object('Vhost', 'broken')];
          for (const type of ['classic', 'quorum'])
            doomed.push(await site.fill(node, 'broken', type, { type }));
          await site.fill(node, 'broken-unowned', 'q');
          doomed.push(site.object('Vhost', 'broken-unowned'));
          spared = [site.object('Vhost', 'broken-used'), await site.fill(node, 'broken-used', 'q')];
          await site.establish(doomed, spared);
          const writes = site.recorder.writes().length;

          const mend = await breakVhosts(node, 'broken', 'broken-unowned', 'broken-used');
          await site.remove(doomed);
          await site.expectState(/^(VhostStopped|QueueDown): /, spared);
          await Promise.all(doomed.map((object) => site.expectWaiting(WAITING, object)));
          await mend();

          await site.expectReady(spared);
          for (const type of ['classic', 'quorum']) await site.expectDepth('broken', type, 3);
          await site.expectDepth('broken-unowned', 'q', 3);
          await expectAllKept();
          expect(
            site.recorder
              .writes()
              .slice(writes)
              .filter((write) => write.includes('/broken')),
          ).toEqual([]);
        });

        it.runIf(version === '4.2')(
          'keeps them under a memory and a disk alarm, and declares and deletes as usual',
          async () => {
            await node.evaluate('vm_memory_monitor:set_vm_memory_high_watermark({absolute, 1})');
            await node.evaluate('rabbit_disk_monitor:set_disk_free_limit(1 bsl 60)');
            onTestFinished(() => node.kill().then(node.start));
            await eventually(async () =>
              expect(await node.evaluate('length(rabbit_alarm:get_alarms())')).toBe('2'),
            );
            const fresh = TYPES.map((type) => site.object('Queue', 'alarmed', type, { type, durable: true }));
            fresh.push(site.object('Vhost', 'alarmed'));
            await site.establish(fresh);
            await site.remove(fresh);
            await site.expectGone(fresh);
            expect(await site.read('vhosts/alarmed')).toBeUndefined();
            await site.expectState(HELD, held);
            await expectAllKept();
          },
        );
      });

      it.runIf(version === '4.2')('does not have a refusal of 4.2.9 taken for "absent"', async () => {
        const proxy = await refusingAsNewerVersions(site.recorder.url);
        onTestFinished(() => proxy.close());
        await node.api('PUT', 'vhosts/shared', {});
        await node.api('PUT', 'users/tenant', { tags: 'policymaker,monitoring', password: 'p' });
        await node.api('PUT', 'permissions/shared/tenant', ALL);
        await stack.cluster.apply(
          site.place(secret('tenant', { uri: proxy.url, username: 'tenant', password: 'p' })),
        );
        const [oneShot, ...doomed] = [
          await shovel('shared', 'once', { srcDeleteAfter: '1000' }),
          await shovel('shared', 'always'),
          site.object('Queue', 'shared', 'q', { durable: true }),
          site.object('Policy', 'shared', 'p', { pattern: 'a', definition: { 'max-length': 1 } }),
        ].map((object) =>
          edited(object, { rabbitmqClusterReference: { connectionSecret: { name: 'tenant' } } }),
        );
        await stack.cluster.apply(oneShot);
        await site.establish(doomed);
        await site.expectOnBroker('parameters/shovel/shared/once', { name: 'once' });

        await node.api('DELETE', 'permissions/shared/tenant');
        for (const object of await site.expectState(/^AccessRefused: /, oneShot, doomed)) {
          expect(conditionOf(object, 'Drifted')?.status).not.toBe('True');
        }
        await site.remove(doomed);
        await Promise.all(doomed.map((object) => site.expectWaiting(/^AccessRefused: /, object)));

        await node.api('PUT', 'permissions/shared/tenant', ALL);
        await site.expectGone(doomed);
        expect(await site.read('parameters/shovel/shared')).toMatchObject([{ name: 'once' }]);
        expect(await site.read('policies/shared')).toEqual([]);
        expect(await site.read('queues/shared/q')).toBeUndefined();
      });
    });
  }
});
