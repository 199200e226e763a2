import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { CONTRARY } from '../../../src/sandbox/instaclustr/behaviour.ts';
import { copyOf, kafka, MEMORY, openSearch, topic } from '../../providers/instaclustr/scene.ts';
import { MINUTE } from '../../sandbox/instaclustr/vendor.ts';
import { ref } from '../../support/cluster.ts';
import { installFromManifests } from '../../support/install.ts';
import { lacks } from '../../support/needs.ts';
import { STACK_NEEDS } from '../../support/stack.ts';
import { readyMessage, startSite, startVendor } from './site.ts';

const named = (name) => kafka({}, { name });
const creating = (name) => new RegExp(`^POST .*"name":"${name}"`);

// The vendor lists a new cluster only ten minutes later, so that no search can hide a repeated create.
describe.skipIf(lacks(...STACK_NEEDS))('a billed create, under two replicas', () => {
  let vendor, site, cluster;

  beforeAll(async () => {
    vendor = await startVendor({ ...CONTRARY, searchTerms: 'all-must-match' });
    // Without the chart's token and TLS, so that the test can call the hooks as Metacontroller does.
    site = await startSite(vendor, { replicas: 2, install: installFromManifests });
    cluster = site.cluster;
  });
  afterAll(() => Promise.all([site?.stop(), vendor?.close()]));

  /** Holds a request, before or after the vendor acts on it, until it is released. */
  function hold(pattern, { served }) {
    let release;
    const released = new Promise((resolve) => (release = resolve));
    const reached = new Promise((resolve) => {
      vendor.intercept(pattern, async (serve) => {
        const reply = served && serve();
        resolve();
        await released;
        if (!reply) throw new Error('The request never arrived');
        return reply;
      });
    });
    return { reached, release };
  }

  function list(name) {
    for (const each of vendor.named(name)) each.createdAt -= CONTRARY.listingDelay;
  }

  /** The quarter of an hour that an unknown outcome takes, played by moving the claim back. */
  async function letTimePass(manifest) {
    const memory = JSON.parse((await cluster.get(manifest)).metadata.annotations[MEMORY]);
    memory.claims.create.at -= 15 * MINUTE;
    await cluster.patch(manifest, { metadata: { annotations: { [MEMORY]: JSON.stringify(memory) } } });
  }

  async function expectOne(name) {
    const { status } = await site.expectReason(named(name), 'Running');
    expect(vendor.named(name).map(({ id }) => id)).toEqual([status.id]);
  }

  /** Sends each replica, at once, the call that Metacontroller would make for this version of the object. */
  async function replay(parent) {
    const controller = await cluster.get(
      ref('metacontroller.k8s.io/v1alpha1', 'CompositeController', 'hawser-instaclustr-kafkas'),
    );
    const body = JSON.stringify({ controller, parent, children: {}, related: {}, finalizing: false });
    const post = ({ url }) =>
      fetch(`${url}/hooks/clusters.instaclustr.com/kafkas/sync`, {
        method: 'POST',
        headers: { 'content-type': 'application/json' },
        body,
      });
    expect((await Promise.all(site.replicas.map(post))).map(({ status }) => status)).toEqual([200, 200]);
  }

  it.concurrent('whose response is lost ends with one cluster', async () => {
    vendor.loseReply(creating('lost'));
    await cluster.apply(named('lost'));
    await site.expectReason(named('lost'), 'AwaitingOutcome');
    list('lost');
    await expectOne('lost');
  });

  it.concurrent('that outlasts its hook is not repeated by the other replica', async () => {
    const { reached, release } = hold(creating('slow'), { served: true });
    await cluster.apply(named('slow'));
    await reached;
    await site.expectReason(named('slow'), 'AwaitingOutcome');
    release();
    await expectOne('slow');
  });

  it.concurrent('is sent once when both replicas get one snapshot, and not again for a stale one', async () => {
    const heal = vendor.fail(/search=name%3Astale/, 503);
    await cluster.apply(named('stale'));
    const snapshot = await site.expectReason(named('stale'), 'InstaclustrError');
    heal();
    await replay(snapshot);
    await expectOne('stale');
    await replay(snapshot);
    await cluster.patchStatus(snapshot, { id: null, state: null, conditions: null });
    await expectOne('stale');
  });

  it.concurrent.each([
    ['answered', true, 1],
    ['unanswered', true, 1],
    ['undelivered', false, 0],
  ])('raced by a deletion leaves no cluster, when it is %s', async (name, served, created) => {
    const { reached, release } = hold(creating(name), { served });
    await cluster.apply(named(name));
    await reached;
    await cluster.delete(named(name));
    if (name !== 'unanswered') release();
    if (name !== 'answered') {
      await site.expectReason(named(name), 'AwaitingOutcome');
      if (served) list(name);
      else await letTimePass(named(name));
    }
    await site.expectGone(named(name));
    release();
    expect(vendor.named(name).map(({ state }) => state)).toEqual(Array(created).fill('DELETED'));
  });

  it.each([
    ['searching', () => /search=name%3Asearching/, false, 'known'],
    ['claimed', () => creating('claimed'), false, 'unknown'],
    ['accepted', () => creating('accepted'), true, 'unknown'],
    [
      'recorded',
      () => ({ test: (line) => vendor.named('recorded').some(({ id }) => line.includes(id)) }),
      false,
      'known',
    ],
  ])(
    'ends with one cluster when every replica is killed while it is %s',
    async (name, step, served, outcome) => {
      const { reached, release } = hold(step(), { served });
      await cluster.apply(named(name));
      await reached;
      await Promise.all(site.replicas.map((replica) => replica.kill()));
      release();
      await Promise.all(site.replicas.map((replica) => replica.start()));
      if (outcome === 'unknown') {
        await site.expectReason(named(name), 'AwaitingOutcome');
        list(name);
        if (!served) await letTimePass(named(name));
      }
      await expectOne(name);
      expect(vendor.sent(creating(name))).toHaveLength(name === 'claimed' ? 2 : 1);
    },
  );

  it('is not sent from a blank Kubernetes cluster, where deleting a restored copy deletes nothing', async () => {
    const manifests = [named('orders'), openSearch(), topic()];
    await cluster.apply(manifests);
    const originals = [
      await site.expectReason(manifests[0], 'Running'),
      await site.expectReason(manifests[1], 'Running'),
      await site.expectReason(topic(), 'InSync'),
    ];
    for (const name of ['orders', 'catalogue']) list(name);
    await site.stop();
    const writes = vendor.writes.length;
    site = await startSite(vendor, { install: installFromManifests });
    cluster = site.cluster;

    await cluster.apply(originals.map((original) => copyOf({ ...original, status: undefined })));
    for (const copy of manifests.slice(0, 2)) await site.expectReason(copy, 'AdoptionRequired');
    for (const copy of manifests) await cluster.delete(copy);
    await site.expectGone(...manifests);

    await cluster.apply(manifests);
    for (const [index, manifest] of manifests.slice(0, 2).entries()) {
      const [, command] = /run: kubectl (.*)$/.exec(
        readyMessage(await site.expectReason(manifest, 'AdoptionRequired')),
      );
      await cluster.kubectl(command.split(' '));
      expect((await site.expectReason(manifest, 'Running')).status.id).toBe(originals[index].status.id);
    }
    await site.expectReason(topic(), 'InSync');
    expect([vendor.writes.length, vendor.violations]).toEqual([writes, []]);
  });
});
