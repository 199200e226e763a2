import { describe, expect, it } from 'vitest';
import { BACKUPS } from '../../../src/providers/instaclustr/resources.ts';
import { MINUTE, openSearchBody } from '../../sandbox/instaclustr/vendor.ts';
import { backup, copyOf, formerly, openSearch, scene } from './scene.ts';

const TRIGGER = /trigger-backup/;
const starts = (bed) =>
  Object.fromEntries(bed.cluster.list(BACKUPS).map(({ metadata, status }) => [metadata.name, status.start]));

it('mirrors each backup to its own object, which can be deleted and goes with the cluster', async () => {
  const { bed, vendor, clock, running, wait, status, reason } = scene();
  const cluster = await running(openSearch());
  const [first, second] = [clock.now() - 90 * MINUTE, clock.now() - 30 * MINUTE];
  cluster.backups.push({ start: first }, { start: second, fails: true });
  await wait(4);
  const mirror = (start) => backup({}, { name: `snapshot-upload-${cluster.id}-${start}` });
  expect(status(mirror(first))).toMatchObject({
    start: first,
    end: first + vendor.operationTime,
    progress: '1.000000',
    operationStatus: 'COMPLETED',
  });
  expect(reason(mirror(second))).toBe('BackupFailed');

  await bed.delete(mirror(first));
  await wait(8);
  expect([Object.values(starts(bed)), vendor.sent(TRIGGER)]).toEqual([[second], []]);
  await bed.delete(openSearch());
  await wait();
  expect(starts(bed)).toEqual({});
});

it('backs up a cluster that is named only by its id', async () => {
  const { bed, vendor, wait, reason } = scene();
  const cluster = vendor.existing(openSearchBody());
  await bed.apply(backup({ clusterRef: null, clusterId: cluster.id }));
  await wait(2);
  expect([reason(backup()), cluster.backups.length]).toEqual(['Completed', 1]);
});

it('takes one backup on demand, which is neither an old one nor mirrored too', async () => {
  const { bed, vendor, clock, running, wait, skip, status, reason } = scene();
  const cluster = await running(openSearch());
  const old = clock.now() - 1000;
  cluster.backups.push({ start: old });
  await bed.apply(backup());
  await wait(0.25);
  expect(status(backup())).toMatchObject({
    operationStatus: 'ACTIVE',
    progress: expect.stringMatching(/^0\.\d{6}$/),
  });
  await wait(8);
  expect(starts(bed)).toEqual({
    'before-reindex': cluster.backups[1].start,
    [`snapshot-upload-${cluster.id}-${old}`]: old,
  });

  bed.driver.post = bed.replica();
  await bed.apply({ ...copyOf(bed.cluster.get(backup()), { name: 'copy' }), status: undefined });
  await skip(8 * 24 * 60);
  expect([vendor.sent(TRIGGER).length, reason(backup())]).toEqual([1, 'Completed']);
});

it.each([
  ['arrived', (vendor) => vendor.loseReply(TRIGGER), 'Completed', 'Completed'],
  ['never arrived', (vendor) => vendor.fail(TRIGGER, 502, 1), 'OutcomeUnknown', 'BackupNotSeen'],
])('never repeats a request of unknown outcome that %s', async (_, disturb, soon, later) => {
  const { bed, vendor, clock, running, wait, skip, reason } = scene();
  const cluster = await running(openSearch());
  disturb(vendor);
  await bed.apply(backup());
  await wait(2);
  expect(reason(backup())).toBe(soon);
  cluster.backups.push({ start: clock.now() + 40 * MINUTE });
  await skip(45);
  expect([reason(backup()), vendor.sent(TRIGGER).length]).toEqual([later, 1]);
});

it("finishes the operator's request without sending it again", async () => {
  const { bed, vendor, clock, running, wait, reason } = scene();
  const cluster = await running(openSearch());
  cluster.backups.push({ start: clock.now() + 1000 });
  clock.advance(500);
  await bed.apply(formerly(backup(), { clusterId: cluster.id }));
  await wait();
  expect([reason(backup()), vendor.sent(TRIGGER), bed.cluster.get(backup()).metadata.finalizers]).toEqual([
    'Completed',
    [],
    undefined,
  ]);
});

it('says which kinds have backups', async () => {
  const { bed, vendor, reason } = scene();
  await bed.apply(backup({ clusterId: 'abc', clusterRef: { name: null, clusterKind: 'Kafka' } }));
  expect([reason(backup()), vendor.calls]).toEqual(['UnsupportedCluster', []]);
});

describe("a requested backup whose nodes' uploads start apart", () => {
  async function requested(uploads) {
    const io = scene({ behaviour: { uploadStagger: 40 } });
    const cluster = await io.running(openSearch());
    io.vendor.intercept(TRIGGER, (serve) => {
      const reply = serve();
      cluster.backups[0].uploads = uploads;
      return reply;
    });
    await io.bed.apply(backup());
    await io.wait();
    return { ...io, cluster };
  }

  it('has failed when one has', async () => {
    const { bed, wait, reason } = await requested({ 1: { fails: true }, 2: { takes: 60 * MINUTE } });
    await wait(8);
    expect([reason(backup()), Object.keys(starts(bed))]).toEqual(['BackupFailed', ['before-reindex']]);
  });

  it.each([
    ['runs longer', { takes: 2 * MINUTE }],
    ['starts after the others have ended', { delay: 1.5 * MINUTE }],
  ])('waits for one that %s', async (_, upload) => {
    const { bed, wait, reason } = await requested({ 2: upload });
    expect(reason(backup())).toBe('BackupRunning');
    await wait(8);
    expect([reason(backup()), Object.keys(starts(bed))]).toEqual(['Completed', ['before-reindex']]);
  });

  it("leaves a later backup to mirrors with the operator's names", async () => {
    const { bed, clock, wait, cluster } = await requested({});
    const start = clock.now();
    cluster.backups.push({ start });
    await wait(8);
    expect(Object.keys(starts(bed)).slice(1)).toEqual(
      cluster.nodes.map((_, place) => `snapshot-upload-${cluster.id}-${start + 40 * place}`),
    );
  });
});
