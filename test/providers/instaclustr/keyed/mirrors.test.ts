import { describe, expect, it } from 'vitest';
import { BOTH_WAYS, control, example, formerly, hostsOf, kafka, live, scene } from '../scene.ts';

const PASSWORD = 'source/pass word';
const properties = `sasl.jaas.config=Module required username="a" password="${PASSWORD}";\n`;
const mirror = (spec, metadata) =>
  example('mirror')(
    {
      sourceCluster: [{ alias: 'legacy', externalCluster: [{ sourceConnectionProperties: properties }] }],
      ...spec,
    },
    metadata,
  );
const CREATE = /^POST \S+mirrors/;

async function withConnect(behaviour) {
  const site = scene({ behaviour });
  await site.bed.apply(...hostsOf(mirror()));
  await site.wait(3);
  const shown = () =>
    JSON.stringify([site.bed.logs, site.bed.cluster.list().map(({ spec: _, ...rest }) => rest)]);
  return { ...site, shown };
}

describe.each(BOTH_WAYS)('a mirror, the %s way', (_, behaviour) => {
  it("takes a new latency and no other edit, and shows its source's password nowhere", async () => {
    const { bed, vendor, wait, reason, status, shown } = await withConnect(behaviour);
    await bed.apply(mirror());
    await bed.apply(mirror({ targetLatency: 5000 }));
    await wait();
    expect(vendor.sent(/^PUT \S+mirrors/).map(({ body }) => body)).toEqual(['{"targetLatency":5000}']);
    expect(status(mirror())).toMatchObject({
      targetLatency: 5000,
      status: behaviour.mirrorStatus,
      connectors: [{ status: 'RUNNING' }],
    });
    await bed.apply(mirror({ targetLatency: 5000, maxTasks: 9 }));
    expect([reason(mirror()), live(vendor).length]).toEqual(['Conflict', 1]);
    expect(shown()).not.toContain(PASSWORD);
  });

  it('is not made again after a deletion outside, and keeps its object', async () => {
    const { bed, vendor, clock, wait, reason } = await withConnect(behaviour);
    await bed.apply(mirror());
    live(vendor)[0].deletedAt = clock.now();
    await wait(20);
    expect([reason(mirror()), vendor.sent(CREATE).length]).toEqual(['ExternalDeleted', 1]);
  });
});

it('refreshes its averages once an hour', async () => {
  const { bed, wait, skip, status } = await withConnect();
  await bed.apply(mirror());
  const { mirroredTopics } = status(mirror());
  expect(mirroredTopics[0].averageLatency).toMatch(/^2\d(\.\d+)?$/);
  await skip(55);
  expect(status(mirror()).mirroredTopics).toEqual(mirroredTopics);
  await wait(7);
  expect(status(mirror()).mirroredTopics).not.toEqual(mirroredTopics);
});

it('masks a password that a refusal quotes', async () => {
  const { bed, vendor, message, shown } = await withConnect();
  vendor.intercept(CREATE, () => ({
    status: 400,
    body: JSON.stringify({ message: `Login with ${PASSWORD} failed` }),
  }));
  await bed.apply(mirror());
  expect(message(mirror())).toContain('Login with [redacted] failed');
  expect(shown()).not.toContain(PASSWORD);
});

it("takes the operator's copy of the connectors' config out of the status", async () => {
  const { bed, vendor, reason, shown } = await withConnect();
  await bed.apply(control(mirror(), 'deletion-policy', 'retain'));
  await bed.delete(mirror());
  const [{ id, body }] = live(vendor);
  const spec = { clusterRef: null, kafkaConnectClusterId: body.kafkaConnectClusterId };
  await bed.apply(
    formerly(mirror(spec), { id, connectors: [{ name: 'a', status: 'RUNNING', config: properties }] }),
  );
  expect([reason(mirror()), vendor.sent(CREATE).length]).toEqual(['InSync', 1]);
  expect(shown()).not.toContain(PASSWORD);
});

it("copies another namespace's cluster only with its consent", async () => {
  const { bed, vendor, running, wait, reason } = await withConnect();
  const theirs = kafka({ name: 'theirs' }, { namespace: 'team' });
  const { id: sourceKafkaClusterId } = await running(theirs);
  await bed.apply(
    mirror({
      sourceCluster: [{ alias: 'team', managedCluster: [{ sourceKafkaClusterId, usePrivateIps: false }] }],
    }),
  );
  expect([reason(mirror()), live(vendor)]).toEqual(['ReferenceNotAllowed', []]);
  await bed.apply(control(theirs, 'allowed-namespaces', 'default'));
  await wait(2);
  expect(reason(mirror())).toBe('InSync');
});

it.each([
  [{ targetLatency: 999 }, /at least 1000/],
  [{ sourceCluster: [{ alias: 'none' }] }, /one managedCluster or externalCluster/],
])('refuses %j before a create', async (spec, why) => {
  const { bed, vendor, message } = await withConnect();
  await bed.apply(mirror(spec));
  expect([message(mirror()), vendor.sent(CREATE)]).toEqual([expect.stringMatching(why), []]);
});
