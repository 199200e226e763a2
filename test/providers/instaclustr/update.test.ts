import { describe, expect, it } from 'vitest';
import { kafkaBody, MINUTE } from '../../sandbox/instaclustr/vendor.ts';
import {
  annotated,
  BOTH_WAYS,
  control,
  core,
  formerly,
  kafka,
  OLD_FINALIZER,
  openSearch,
  RESIZE,
  scene,
} from './scene.ts';

const LARGE = 'KFK-DEV-t4g.medium-80';
const centreOf = (cluster) => cluster.definition.dataCentres[0];

describe.each(BOTH_WAYS)('editing a cluster, the %s way', (_, behaviour) => {
  it('changes settings without a resize', async () => {
    const { bed, vendor, running, events } = scene({ behaviour });
    await running(kafka({ description: 'old' }));
    await bed.apply(kafka({ description: 'old', twoFactorDelete: [{ email: 'ops@example.com' }] }));
    await bed.apply(kafka({ twoFactorDelete: [{ email: 'ops@example.com' }] }));
    expect(vendor.writes.slice(1).map(({ body }) => JSON.parse(body))).toEqual([
      { description: 'old', twoFactorDelete: { confirmationEmail: 'ops@example.com' } },
      { description: '', twoFactorDelete: { confirmationEmail: 'ops@example.com' } },
    ]);
    expect(events(kafka())).toEqual(['Created', 'Updated', 'Updated']);
  });

  it('queues edits while the cluster is busy, and sends each once', async () => {
    const { bed, vendor, wait, message, status, reason, events } = scene({ behaviour });
    const resizeSettings = [{ concurrency: 1, notifySupportContacts: true }];
    await bed.apply(kafka({ centre: { tags: { team: 'shop' } } }));
    await bed.apply(kafka({ resizeSettings, centre: { tags: { team: 'shop' }, nodeSize: LARGE } }));
    expect([message(kafka()), vendor.sent(RESIZE)]).toEqual([
      expect.stringMatching(/GENESIS; edits are queued/),
      [],
    ]);
    await wait(0.75);
    expect(status(kafka()).dataCentres[0].resizeOperations).toMatchObject([
      { newNodeSize: LARGE, status: 'IN_PROGRESS' },
    ]);
    await bed.apply(kafka({ centre: { tags: { team: 'shop' }, nodeSize: LARGE, nodesNumber: 6 } }));
    expect([message(kafka()), vendor.sent(RESIZE).length]).toEqual([
      expect.stringMatching(/resized; edits are queued/),
      1,
    ]);
    await wait(3);
    expect(vendor.sent(RESIZE).map(({ body }) => JSON.parse(body).resizeSettings)).toEqual([
      resizeSettings,
      undefined,
    ]);
    expect([reason(kafka()), status(kafka()).nodeCount]).toEqual(['Running', '6/6']);
    expect(status(kafka()).dataCentres[0].resizeOperations).toBeUndefined();
    expect(events(kafka())).not.toContain('DriftDetected');
  });

  it('applies an edit that was made while Hawser was down, through an outage, and calls it no drift', async () => {
    const { bed, vendor, running, wait, reason, events } = scene({ behaviour });
    const cluster = await running(kafka());
    bed.cluster.apply(kafka({ centre: { nodeSize: LARGE } }));
    bed.driver.post = bed.replica();
    vendor.fail(RESIZE, 503, 4);
    await wait(8);
    expect([reason(kafka()), centreOf(cluster).nodeSize]).toEqual(['Running', LARGE]);
    expect(events(kafka())).not.toContain('DriftDetected');
  });

  it('resizes and adds OpenSearch pools', async () => {
    const { bed, vendor, running, wait, reason, status } = scene({ behaviour });
    await running(openSearch({ loadBalancer: true }));
    await bed.apply(
      openSearch({
        loadBalancer: true,
        dataNodes: [{ nodeSize: 'SRH-big', nodesNumber: 6 }],
        ingestNodes: [{ nodeSize: 'SRH-ingest', nodeCount: 3 }],
        opensearchDashboards: [{ nodeSize: 'SRH-small', version: 'opensearch-dashboards:2.19.5' }],
      }),
    );
    await wait();
    expect([reason(openSearch()), vendor.sent(RESIZE).length]).toEqual(['Running', 1]);
    expect(status(openSearch())).toMatchObject({
      nodeCount: '13/13',
      loadBalancerConnectionURL: expect.stringContaining('search.'),
      ingestNodesLoadBalancerConnectionURL: expect.stringContaining('ingest.'),
    });
    expect(bed.cluster.get(core('Endpoints', 'catalogue-service')).subsets[0].addresses).toHaveLength(
      behaviour.openSearchRoles === 'as-listed' ? 9 : 12,
    );
  });

  it('says that a resize failed, blocks no other edit, and tries again only when asked', async () => {
    const { bed, vendor, running, wait, reason, events } = scene({ behaviour });
    const cluster = await running(kafka());
    cluster.failNextResize = true;
    await bed.apply(kafka({ centre: { nodeSize: LARGE } }));
    await wait(4);
    const edited = kafka({ description: 'new', centre: { nodeSize: LARGE } });
    await bed.apply(edited);
    expect([reason(kafka()), vendor.sent(RESIZE).length, cluster.definition.description]).toEqual([
      'ResizeFailed',
      1,
      'new',
    ]);
    expect(events(kafka())).toContain('ResizeFailed');
    await bed.apply(control(edited, 'reconcile-requested-at', 'now'));
    await wait();
    expect([reason(kafka()), centreOf(cluster).nodeSize]).toEqual(['Running', LARGE]);
  });

  it.each([
    ['arrived', 1, (vendor) => vendor.loseReply(RESIZE)],
    ['never arrived', 2, (vendor) => vendor.fail(RESIZE, 502, 1)],
    ['was refused as too early', 2, (vendor) => vendor.fail(RESIZE, behaviour.busyStatus, 1)],
  ])('completes a resize that %s', async (_, requests, disturb) => {
    const { bed, vendor, running, wait, reason } = scene({ behaviour });
    const cluster = await running(kafka());
    disturb(vendor);
    await bed.apply(kafka({ centre: { nodesNumber: 6 } }));
    await wait(3);
    expect([reason(kafka()), cluster.nodes.length, vendor.sent(RESIZE).length]).toEqual([
      'Running',
      6,
      requests,
    ]);
  });

  it.each([kafka(), openSearch()])(
    'costs a resting $kind under two calls a minute, and no write',
    async (manifest) => {
      const { bed, vendor, running, wait } = scene({ behaviour });
      await running(manifest);
      const [calls, version] = [vendor.calls.length, bed.cluster.version];
      await wait(30);
      expect((vendor.calls.length - calls) / 30).toBeLessThan(manifest.kind === 'Kafka' ? 1.45 : 1.8);
      expect([bed.cluster.version, vendor.writes.length]).toEqual([version, 1]);
    },
  );
});

describe('an external change', () => {
  it.each([
    ['in the console', (cluster) => void (centreOf(cluster).nodeSize = kafka().spec.dataCentres[0].nodeSize)],
    ['in the manifest', (_, bed) => bed.apply(kafka({ description: 'new', centre: { nodeSize: LARGE } }))],
  ])('is reported once, holds edits, and clears %s', async (_, resolve) => {
    const { bed, vendor, running, wait, status, reason, events } = scene();
    const cluster = await running(kafka());
    centreOf(cluster).nodeSize = LARGE;
    await wait(3);
    expect(status(kafka()).drift).toEqual([
      { path: 'spec.dataCentres[0].nodeSize', desired: 'KFK-DEV-t4g.small-5', observed: LARGE },
    ]);
    await bed.apply(kafka({ description: 'new' }));
    expect([reason(kafka()), vendor.writes.length]).toEqual(['EditsBlocked', 1]);
    await resolve(cluster, bed);
    await wait();
    expect([reason(kafka()), cluster.definition.description, vendor.sent(RESIZE)]).toEqual([
      'Running',
      'new',
      [],
    ]);
    expect(events(kafka())).toEqual(['Created', 'DriftDetected', 'EditsBlocked', 'DriftResolved', 'Updated']);
  });

  it.each([
    ['report', LARGE],
    ['correct', 'KFK-DEV-t4g.small-5'],
  ])('under %s leaves the size %s, while an edit goes through', async (policy, nodeSize) => {
    const { bed, running, wait } = scene();
    const cluster = await running(control(kafka(), 'drift-policy', policy));
    centreOf(cluster).nodeSize = LARGE;
    await bed.apply(kafka({ centre: { nodesNumber: 6 } }));
    await wait(3);
    expect(centreOf(cluster)).toMatchObject({ nodeSize, numberOfNodes: 6 });
  });

  it("is named in the manifest's own spelling, and not seen in what the server fills in", async () => {
    const { running, wait, status } = scene();
    const manifest = openSearch({
      knnPlugin: false,
      privateNetworkCluster: false,
      centre: { numberOfRacks: null, replicationFactor: 3 },
    });
    const cluster = await running(manifest);
    Object.assign(cluster.definition, {
      knnPlugin: true,
      sqlPlugin: true,
      privateNetworkCluster: true,
      pciComplianceMode: true,
    });
    Object.assign(centreOf(cluster), {
      numberOfRacks: 2,
      tags: [{ key: 'a.b', value: '100%s' }],
      awsSettings: [{ customVirtualNetworkId: 'vpc-1' }],
    });
    await wait();
    expect(status(manifest).drift.map(({ path }) => path)).toEqual([
      'spec.privateNetworkCluster',
      'spec.pciCompliance',
      'spec.knnPlugin',
      'spec.dataCentres[0].replicationFactor',
      'spec.dataCentres[0].tags["a.b"]',
    ]);
  });

  it('that deletes the cluster is said once, and never answered with a create', async () => {
    const { bed, vendor, running, wait, status, events } = scene();
    const cluster = await running(control(kafka(), 'drift-policy', 'correct'));
    cluster.delete();
    await wait(20);
    expect(status(kafka())).toMatchObject({ id: cluster.id, state: 'DELETED' });
    expect(events(kafka()).filter((reason) => reason === 'ExternalDeleted')).toHaveLength(1);
    expect(bed.cluster.get(core('Endpoints', 'orders-service')).subsets).toBeUndefined();
    await bed.delete(kafka());
    expect([bed.cluster.find(kafka()), vendor.writes.length]).toEqual([undefined, 1]);
  });
});

it.each([
  [{ version: '4.1.2' }, 'spec.version'],
  [{ centre: { nodesNumber: 3 } }, 'nodesNumber'],
  [{ twoFactorDelete: [{ email: 'me@example.com' }] }, 'twoFactorDelete[0].email'],
  [{ twoFactorDelete: null }, 'twoFactorDelete[0].email'],
  [{ dedicatedZookeeper: [{ nodeSize: 'KDZ', nodesNumber: 3 }] }, 'dedicatedZookeeper'],
])('says that %j cannot be applied', async (edit, path) => {
  const { bed, vendor, running, message, reason } = scene();
  const spec = { twoFactorDelete: [{ email: 'ops@example.com' }], centre: { nodesNumber: 6 } };
  await running(kafka(spec));
  await bed.apply(kafka({ ...spec, ...edit }));
  expect([reason(kafka()), message(kafka()), vendor.writes.length]).toEqual([
    'Conflict',
    expect.stringContaining(path),
    1,
  ]);
});

describe('a failed read', () => {
  it.each([
    [500, '{"errors":[]}'],
    [429, '{}'],
    [404, '<html>'],
    [200, '{}'],
    [401, ''],
  ])('of %i %s loses nothing, and is not taken for a deletion', async (code, body) => {
    const { bed, vendor, running, wait, status, condition, reason } = scene();
    const { id } = await running(openSearch());
    const heal = vendor.intercept(/./, () => ({ status: code, body }), Infinity);
    await wait(3);
    expect(status(openSearch())).toMatchObject({ id, state: 'RUNNING' });
    expect(condition(openSearch()).status).toBe('False');
    expect(bed.cluster.get(core('Endpoints', 'catalogue-service')).subsets[0].addresses).toHaveLength(3);
    heal();
    await wait(3);
    expect([reason(openSearch()), vendor.writes.length]).toEqual(['Running', 1]);
  });

  it('of maintenance events keeps the last ones, and hides no resize', async () => {
    const { bed, vendor, clock, running, wait, status } = scene();
    const cluster = await running(kafka());
    const event = (id, minutes) => ({
      id,
      description: 'Patching',
      start: clock.now() + minutes * MINUTE,
      end: clock.now() + (minutes + 60) * MINUTE,
    });
    cluster.maintenance.push(event('a', -100), event('b', -1), event('c', 100));
    await wait(11);
    const { maintenanceEvents } = status(kafka());
    expect(maintenanceEvents).toMatchObject([
      {
        past: [{ id: 'a', outcome: 'COMPLETED', isFinalized: false }],
        inProgress: [{ id: 'b' }],
        upcoming: [{ id: 'c', isFinalized: true }],
      },
    ]);
    vendor.fail(/maintenance/, 500);
    await bed.apply(kafka({ centre: { nodesNumber: 6 } }));
    expect(status(kafka())).toMatchObject({
      maintenanceEvents,
      dataCentres: [{ resizeOperations: [{ status: 'IN_PROGRESS' }] }],
    });
  });
});

it.each([1, 10])(
  'brings up several clusters, each once, when the vendor allows %i requests a second',
  async (limit) => {
    const { bed, vendor, wait, reason } = scene({ settings: { 'instaclustr-rate': '5' } });
    vendor.requestsPerSecond = limit;
    const manifests = Array.from({ length: 4 }, (_, index) => kafka({}, { name: `fleet-${index}` }));
    await bed.apply(...manifests);
    expect(manifests.map(reason)).toContain('RateLimited');
    await wait(3);
    expect([vendor.everCreated().length, new Set(manifests.map(reason))]).toEqual([4, new Set(['Running'])]);
  },
);

describe("the operator's cluster", () => {
  const takeOver = async (spec, annotations = {}) => {
    const io = scene();
    const cluster = io.vendor.existing(kafkaBody());
    await io.bed.apply(annotated(formerly(kafka(spec), { id: cluster.id, cdcid: 'old' }), annotations));
    return { ...io, cluster };
  };

  it('is taken over in place, with no write', async () => {
    const { bed, vendor, reason } = await takeOver({}, { 'instaclustr.com/resourceState': 'creating' });
    expect([reason(kafka()), vendor.writes]).toEqual(['Running', []]);
    expect(bed.cluster.get(kafka()).metadata.finalizers).not.toContain(OLD_FINALIZER);
  });

  it.each([
    [{ 'instaclustr.com/updateQueued': 'true' }, 1],
    [{ 'instaclustr.com/updateQueued': 'true', 'instaclustr.com/externalChanges': 'true' }, 0],
    [{}, 0],
  ])('that differs, under %j, is resized %i times', async (annotations, resizes) => {
    const { vendor, wait, cluster, condition } = await takeOver({ centre: { nodeSize: LARGE } }, annotations);
    await wait(2);
    // The annotation stays behind, and must not make a later change in the console pass for an edit.
    centreOf(cluster).nodeSize = 'KFK-other';
    await wait(2);
    expect([vendor.sent(RESIZE).length, condition(kafka(), 'Drifted').status]).toEqual([resizes, 'True']);
  });
});
