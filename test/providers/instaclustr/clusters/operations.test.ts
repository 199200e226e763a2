import { describe, expect, it } from 'vitest';
import { mergePatch } from '../../../../src/sandbox/kubernetes/merge-patch.ts';
import { postgresqlBody } from '../../../sandbox/instaclustr/vendor.ts';
import { BOTH_WAYS, copyOf, maintenance, nodeReload, postgresql, scene } from '../scene.ts';

const RELOAD = /^POST \S+\/reload/;
const listed = (...ids) => ids.map((nodeID) => ({ nodeID }));

describe.each(BOTH_WAYS)('a NodeReload, the %s way', (_, behaviour) => {
  function withNodes() {
    const at = scene({ behaviour });
    const cluster = at.vendor.existing(postgresqlBody());
    return {
      ...at,
      cluster,
      ids: cluster.nodes.map(({ id }) => id),
      reloaded: () => cluster.reloads.map(({ nodeId }) => nodeId),
    };
  }

  it('reloads one node at a time, once each though a reply is lost, and not again as a copy', async () => {
    const { bed, vendor, wait, status, reason, ids, reloaded } = withNodes();
    vendor.loseReply(RELOAD);
    await bed.apply(nodeReload({ nodes: listed(ids[1], ids[0]) }));
    await wait(0.3);
    expect(status(nodeReload())).toMatchObject({
      nodeInProgress: { nodeID: ids[1] },
      currentOperationStatus: { status: 'RUNNING' },
      pendingNodes: listed(ids[0]),
    });
    await wait(3);
    expect([reason(nodeReload()), status(nodeReload()).completedNodes]).toEqual([
      'Completed',
      listed(ids[1], ids[0]),
    ]);
    const copy = { ...copyOf(bed.cluster.get(nodeReload()), { name: 'copy' }), status: undefined };
    await bed.apply(copy);
    await wait();
    expect([reason(copy), reloaded()]).toEqual(['Completed', [ids[1], ids[0]]]);
  });

  it('does not take an earlier reload for its own, when its request never arrived', async () => {
    const { bed, vendor, wait, reason, ids, reloaded } = withNodes();
    vendor.console('POST', `/operations/applications/postgresql/nodes/v2/${ids[0]}/reload`);
    await wait();
    vendor.fail(RELOAD, 504, 1);
    await bed.apply(nodeReload({ nodes: listed(ids[0]) }));
    await wait(4);
    expect([reason(nodeReload()), reloaded().length]).toEqual(['Reloading', 1]);
    await wait(4);
    expect([reason(nodeReload()), reloaded().length]).toEqual(['Completed', 2]);
  });

  it('goes on after a missing node and a failure, and then stalls', async () => {
    const { bed, wait, status, reason, cluster, ids } = withNodes();
    cluster.failNextReload = true;
    await bed.apply(nodeReload({ nodes: listed('missing', ...ids) }));
    await wait(35);
    expect(status(nodeReload())).toMatchObject({
      failedNodes: listed('missing', ids[0]),
      completedNodes: listed(ids[1]),
    });
    expect([reason(nodeReload()), cluster.reloads.length]).toEqual(['ReloadFailed', 2]);
  });

  it("goes on from the operator's status", async () => {
    const { bed, vendor, wait, status, ids, reloaded } = withNodes();
    vendor.console('POST', `/operations/applications/postgresql/nodes/v2/${ids[0]}/reload`);
    const left = {
      completedNodes: listed('done'),
      nodeInProgress: { nodeID: ids[0] },
      pendingNodes: listed(ids[1]),
    };
    await bed.apply(mergePatch(nodeReload({ nodes: listed('done', ...ids) }), { status: left }));
    await wait(3);
    expect([status(nodeReload()).completedNodes, reloaded()]).toEqual([listed('done', ...ids), ids]);
  });
});

const MOVE = /reschedule-maintenance-event/;
const planned = (id) => ({
  id,
  description: 'Patching',
  start: Date.UTC(2030, 0),
  end: Date.UTC(2030, 0, 2),
});
const moving = (times, metadata) =>
  maintenance(
    {
      maintenanceEventsReschedule: Object.entries(times).map(([maintenanceEventId, scheduledStartTime]) => ({
        maintenanceEventId,
        scheduledStartTime,
      })),
    },
    metadata,
  );
const [MARCH, APRIL] = ['2030-03-01T00:00:00Z', '2030-04-01T00:00:00Z'];

it('moves each maintenance event once for each time, and a refusal holds up no other', async () => {
  const { bed, vendor, wait, condition, status } = scene();
  const event = planned('a');
  vendor.existing(postgresqlBody()).maintenance.push(event);
  await bed.apply(moving({ gone: MARCH, local: '2030-03-01 00:00', a: MARCH }));
  await wait(2);
  expect([
    condition(maintenance(), 'Stalled')?.reason,
    event.start,
    vendor.sent(/events\/a\//).length,
  ]).toEqual(['Refused', Date.parse(MARCH), 1]);

  vendor.fail(MOVE, 504, 1);
  for (const time of [APRIL, MARCH]) {
    await bed.apply(moving({ a: time }));
    await wait(3);
    expect([condition(maintenance()).reason, event.start]).toEqual(['Completed', Date.parse(time)]);
  }
  expect(status(maintenance()).currentRescheduledEvent).toEqual({
    maintenanceEventId: 'a',
    scheduledStartTime: MARCH,
  });
  const before = vendor.calls.length;
  await bed.apply(copyOf(bed.cluster.get(maintenance()), { name: 'copy' }));
  await bed.delete(maintenance());
  await wait(2);
  expect(vendor.calls).toHaveLength(before);
});

it("neither touches another namespace's cluster without consent", async () => {
  const { bed, vendor, running, wait, reason } = scene();
  const cluster = await running(postgresql());
  cluster.maintenance.push(planned('a'));
  await wait(11);
  const strangers = [
    moving({ a: MARCH }, { namespace: 'team' }),
    nodeReload({ nodes: listed(cluster.nodes[0].id) }, { namespace: 'team' }),
  ];
  await bed.apply(...strangers);
  expect([strangers.map(reason), vendor.sent(MOVE), cluster.reloads]).toEqual([
    ['ReferenceNotAllowed', 'ReferenceNotAllowed'],
    [],
    [],
  ]);
});
