import { describe, expect, it } from 'vitest';
import { APPLICATIONS } from '../../../../src/providers/instaclustr/kinds/applications/all.ts';
import { COLLECTIONS } from '../../../../src/providers/instaclustr/kinds/keyed/all.ts';
import { mergePatch } from '../../../../src/sandbox/kubernetes/merge-patch.ts';
import { kafkaBody } from '../../../sandbox/instaclustr/vendor.ts';
import {
  BOTH_WAYS,
  control,
  copyOf,
  example,
  formerly,
  hostsOf,
  kafka,
  live,
  MEMORY,
  rule,
  scene,
  secret,
} from '../scene.ts';

const peering = example('awsvpcpeering');
const azure = example('azurevnetpeering');
const window = example('exclusionwindow');
const encryptionKey = example('awsencryptionkey');
const PEERINGS = '/resources/providers/aws/vpc-peers/v2';
const KINDS = COLLECTIONS.map(({ resource }) => resource.kind).filter((kind) => kind !== 'UserCertificate');

const posts = (vendor) => vendor.sent(/^POST (?!\S+\/clusters\/)/);
const byId = (make, cdcId, spec, metadata) => make({ clusterRef: null, cdcId, ...spec }, metadata);
const bodyOf = ({ spec: { clusterRef: _, ...spec } }, more) => ({ ...spec, ...more });

describe.each(BOTH_WAYS)('a keyed resource, the %s way', (_, behaviour) => {
  describe.each(KINDS)('%s', (kind) => {
    const manifest = example(kind.toLowerCase())();

    it('is created once though the reply is lost, rests, and goes with its object', async () => {
      const { bed, vendor, wait, skip, reason, status } = scene({ behaviour });
      vendor.loseReply(/^POST (?!\S+\/clusters\/)/);
      await bed.apply(manifest, ...hostsOf(manifest));
      await wait(3);
      await skip(10);
      await wait(2);
      expect([reason(manifest), status(manifest).id, posts(vendor).length]).toEqual([
        'InSync',
        live(vendor)[0].id,
        1,
      ]);

      const before = [bed.cluster.get(manifest), vendor.writes.length];
      await wait(3);
      expect([bed.cluster.get(manifest), vendor.writes.length]).toEqual(before);
      await bed.delete(manifest);
      await wait();
      expect([bed.cluster.find(manifest), live(vendor)]).toEqual([undefined, []]);
    });

    it('is taken over from the operator with no write, by its id or else by its key', async () => {
      const { bed, vendor, wait, skip, reason, status } = scene({ behaviour });
      await bed.apply(control(manifest, 'deletion-policy', 'retain'), ...hostsOf(manifest));
      await wait(3);
      await skip(10);
      await bed.delete(manifest);
      const [[{ id }], writes] = [live(vendor), vendor.writes.length];
      for (const left of [{ id }, {}]) {
        await bed.apply(control(formerly(manifest, left), 'deletion-policy', 'retain'));
        await wait();
        expect([reason(manifest), status(manifest).id, vendor.writes.length]).toEqual(['InSync', id, writes]);
        await bed.delete(manifest);
      }
    });
  });

  it('is made again after each deletion outside, but not under report', async () => {
    const { bed, vendor, clock, running, wait, reason, status } = scene({ behaviour });
    const egress = example('opensearchegressrules')();
    await running(...hostsOf(egress), egress);
    for (const total of [2, 3]) {
      live(vendor)[0].deletedAt = clock.now();
      await wait(2);
      expect([reason(egress), vendor.members().length]).toEqual(['InSync', total]);
    }
    await bed.apply(control(egress, 'drift-policy', 'report'));
    live(vendor)[0].deletedAt = clock.now();
    await wait(2);
    expect([reason(egress), status(egress).id, live(vendor)]).toEqual(['Missing', undefined, []]);
  });

  it('deletes what a lost create made, even after an edit of its key', async () => {
    const { bed, vendor, running, wait } = scene({ behaviour });
    await running(kafka());
    vendor.loseReply(/^POST/);
    let isDown = true;
    vendor.intercept(
      /^GET \S+exclusion/,
      (serve) => (live(vendor).length > 0 && isDown ? { status: 503 } : serve()),
      Infinity,
    );
    await bed.apply(window());
    await bed.apply(window({ startHour: 3 }));
    await bed.delete(window());
    isDown = false;
    await wait(12);
    expect([bed.cluster.find(window()), vendor.members().length, live(vendor)]).toEqual([undefined, 1, []]);
  });

  it('is created once for two objects that are applied together, and outlives either', async () => {
    const { bed, vendor, running, wait, reason } = scene({ behaviour });
    const twin = window({}, { name: 'twin' });
    await running(kafka(), twin, window());
    await wait(12);
    expect([reason(window()), reason(twin), vendor.members().length]).toEqual(['InSync', 'InSync', 1]);
    await bed.delete(window());
    expect(live(vendor)).toHaveLength(1);
    await bed.delete(twin);
    expect(live(vendor)).toEqual([]);
  });

  it('holds the deletion of a key that is in use', async () => {
    const { bed, vendor, wait, reason, status } = scene({ behaviour });
    await bed.apply(encryptionKey());
    const cluster = vendor.existing(
      kafkaBody({}, { awsSettings: [{ ebsEncryptionKey: status(encryptionKey()).id }] }),
    );
    await bed.delete(encryptionKey());
    await wait(3);
    expect([reason(encryptionKey()), vendor.sent(/^DELETE/)]).toEqual(['DeletionHeld', []]);
    cluster.delete();
    await wait(3);
    expect([bed.cluster.find(encryptionKey()), live(vendor)]).toEqual([undefined, []]);
  });
});

it('goes to the data centre that it names, or else to the first in the manifest', async () => {
  const { bed, vendor, running, wait, status, reason } = scene();
  const to = (cdcName) =>
    peering(
      { clusterRef: { name: 'profiles', clusterKind: 'Cassandra', cdcName } },
      { name: cdcName ?? 'first' },
    );
  const cluster = await running(example('cassandra')(), to(), to('west'));
  await wait();
  expect([to(), to('west')].map((one) => status(one).cdcId)).toEqual(cluster.dataCentreIds);
  await bed.apply(mergePatch(to(), { spec: { clusterRef: { cdcName: 'west' } } }));
  expect([reason(to()), live(vendor).length]).toEqual(['Conflict', 2]);
});

it.each(APPLICATIONS.map(({ resource }) => resource.kind))(
  'opens the firewall of a %s by reference',
  async (clusterKind) => {
    const { bed, vendor, wait, reason, status } = scene();
    const host = example(clusterKind.toLowerCase())();
    const clusterRef = { name: host.metadata.name, clusterKind };
    const rules = [rule({ clusterRef }), example('awssecuritygroupfirewallrule')({ clusterRef })];
    await bed.apply(kafka(), host, ...rules);
    await wait(4);
    expect(rules.map((one) => [reason(one), status(one).clusterId])).toEqual(
      Array(2).fill(['InSync', status(host).id]),
    );
    expect(vendor.sent(/^POST \S+firewall/)).toHaveLength(2);
  },
);

it('sends a create that never arrived again only after 15 minutes', async () => {
  const { bed, vendor, running, wait, reason } = scene();
  await running(kafka());
  vendor.fail(/^POST/, 502, 1);
  await bed.apply(window());
  await wait(14);
  expect([reason(window()), posts(vendor).length]).toEqual(['AwaitingOutcome', 1]);
  await wait(3);
  expect([reason(window()), live(vendor).length]).toEqual(['InSync', 1]);
});

it('takes no 404 for a deletion while a new one may yet show, or from a wrong address', async () => {
  const { bed, vendor, running, wait, reason } = scene({ behaviour: { listingDelay: 10 * 60_000 } });
  await running(kafka());
  const show = vendor.fail(/^GET \S+resources\/exclusion/, 404);
  await bed.apply(window());
  await wait(5);
  expect(reason(window())).toBe('Confirming');
  show();
  await wait();
  vendor.fail(/exclusion/, 404);
  await bed.delete(window());
  await wait(2);
  expect([reason(window()), posts(vendor).length]).toEqual(['InstaclustrError', 1]);
});

it("takes a gateway's 404 for no deletion of one that it has seen, and that is too new to be listed", async () => {
  const { bed, vendor, running, wait } = scene({ behaviour: { listingDelay: 10 * 60_000 } });
  await running(kafka(), window());
  const gateway = () =>
    vendor.intercept(/^GET \S+resources\/exclusion/, () => ({ status: 404, body: 'Gateway' }));
  gateway();
  await wait(2);
  expect(posts(vendor)).toHaveLength(1);
  gateway();
  await bed.delete(window());
  await wait(2);
  expect([bed.cluster.find(window()), live(vendor)]).toEqual([undefined, []]);
});

it('names a second one, and deletes only its own', async () => {
  const { bed, vendor, running, wait, message } = scene();
  const { id: clusterId } = await running(kafka(), window());
  const { id } = vendor.console(
    'POST',
    '/resources/exclusion-windows/v2',
    bodyOf(window(), { clusterId }),
  ).body;
  await wait(11);
  expect(message(window())).toContain(id);
  await bed.delete(window());
  expect(live(vendor)).toMatchObject([{ id }]);
});

it.each([
  ['a key', azure, { peerResourceGroup: 'other' }],
  ['a fixed field', azure, { peerSubnets: ['10.9.0.0/16'] }],
  ['the cluster', window, { clusterRef: { name: 'other' } }],
])('refuses an edit of %s, and is well again once that is undone', async (_, make, edit) => {
  const { bed, vendor, running, reason } = scene();
  await running(kafka(), kafka({ name: 'other' }, { name: 'other' }), make());
  const writes = vendor.writes.length;
  await bed.apply(make(edit));
  expect(reason(make())).toBe('Conflict');
  await bed.apply(make());
  expect([reason(make()), vendor.writes.length]).toEqual(['InSync', writes]);
});

it.each([
  [peering({ peerRegion: null }), /peerRegion is required/],
  [window({ durationInHours: 0 }), /at least 1/],
  [peering({ clusterRef: { cdcName: 'nowhere' } }), /cdcName is nowhere, but .* has only US_EAST_1/],
])('checks before a create: %#', async (manifest, why) => {
  const { vendor, running, message } = scene();
  await running(kafka(), manifest);
  expect([message(manifest), posts(vendor)]).toEqual([expect.stringMatching(why), []]);
});

describe('a peering', () => {
  it('has a set of subnets, which can change', async () => {
    const { bed, vendor, running, reason } = scene();
    await running(kafka(), peering());
    await bed.apply(peering({ peerSubnets: peering().spec.peerSubnets.toReversed() }));
    expect(vendor.sent(/^PUT/)).toEqual([]);
    await bed.apply(peering({ peerSubnets: ['10.9.0.0/16'] }));
    expect([reason(peering()), vendor.sent(/^PUT/).map(({ body }) => body)]).toEqual([
      'InSync',
      ['{"peerSubnets":["10.9.0.0/16"]}'],
    ]);
  });

  it('waits for the other side, and is not requested again once that has refused', async () => {
    const { bed, vendor, running, wait, reason } = scene();
    await running(kafka());
    await bed.apply(peering());
    expect(reason(peering())).toBe('PeeringPending');
    live(vendor)[0].body.statusCode = 'rejected';
    await wait(20);
    expect([reason(peering()), posts(vendor).length]).toEqual(['PeeringFailed', 1]);
  });

  it("is left alone if it is Instaclustr's own, or someone else's that does not fit", async () => {
    const { bed, vendor, wait, reason } = scene();
    const { dataCentreId: cdcId } = vendor.existing(kafkaBody());
    vendor.console('POST', PEERINGS, bodyOf(peering(), { cdcId, isManagedByInstaclustr: true }));
    vendor.console(
      'POST',
      '/resources/providers/azure/vnet-peers/v2',
      bodyOf(azure(), { cdcId, peerSubnets: [] }),
    );
    const both = [peering, azure].map((make) => byId(make, cdcId));
    await bed.apply(...both);
    await wait();
    expect(both.map(reason)).toEqual(['Conflict', 'Conflict']);
    await bed.delete(...both);
    expect([both.map((one) => bed.cluster.find(one)), vendor.writes]).toEqual([[undefined, undefined], []]);
  });

  it('that the operator found missing is not created', async () => {
    const { bed, vendor, wait, reason } = scene();
    const { dataCentreId: cdcId } = vendor.existing(kafkaBody());
    await bed.apply(formerly(byId(peering, cdcId), { id: 'gone', cdcId, statusCode: 'DELETED' }));
    await wait(3);
    expect(reason(peering())).toBe('ExternalDeleted');
    await bed.delete(peering());
    expect([bed.cluster.find(peering()), vendor.writes]).toEqual([undefined, []]);
  });

  it("needs consent for the data centre of another namespace's cluster, whatever its memory says", async () => {
    const { bed, vendor, running, wait, reason } = scene();
    const { dataCentreId: cdcId } = await running(kafka(), peering());
    const [{ id }] = live(vendor);
    const foreign = byId(peering, cdcId, { peerVpcId: 'vpc-theirs' }, { namespace: 'team' });
    await bed.apply(foreign);
    expect(reason(foreign)).toBe('ReferenceNotAllowed');

    const own = vendor.existing(kafkaBody({ name: 'theirs' })).dataCentreId;
    const memory = { version: 1, uid: bed.cluster.get(foreign).metadata.uid, id: `${own}_${id}` };
    bed.cluster.patch(foreign, {
      spec: { cdcId: own },
      metadata: { annotations: { [MEMORY]: JSON.stringify(memory) } },
    });
    bed.cluster.delete(foreign);
    await wait();
    expect([bed.cluster.find(foreign), live(vendor).length]).toEqual([undefined, 1]);
  });

  it("shares its cluster's fate", async () => {
    const { bed, vendor, running, wait } = scene();
    const host = kafka({ twoFactorDelete: [{ email: 'ops@example.com' }] });
    await running(host, peering());
    await bed.delete(host, peering());
    await wait();
    expect([bed.cluster.find(peering()), live(vendor).length]).toEqual([undefined, 1]);
  });

  it('is only observed by a restored copy', async () => {
    const { bed, vendor, running, reason } = scene();
    await running(kafka(), peering());
    const copy = copyOf(bed.cluster.get(peering()), { name: 'copy' });
    await bed.apply(mergePatch(copy, { spec: { peerSubnets: [] } }));
    expect(reason(copy)).toBe('AdoptionRequired');
    await bed.delete(copy);
    expect(vendor.sent(/^(PUT|DELETE)/)).toEqual([]);
  });
});

it("takes another account's 404 for no deletion of a key", async () => {
  const { bed, vendor, reason } = scene();
  await bed.apply(encryptionKey());
  vendor.addAccount({ username: 'other', apiKey: 'other-key' });
  await bed.apply(
    secret('account', { username: 'other', apiKey: 'other-key' }),
    encryptionKey({ credentialsSecretRef: { name: 'account' } }),
  );
  expect([reason(encryptionKey()), vendor.members('other')]).toEqual(['AccountChanged', []]);
});
