import { describe, expect, it } from 'vitest';
import { importing } from '../../commands/support.ts';
import { kafkaBody, openSearchBody } from '../../sandbox/instaclustr/vendor.ts';
import { BOTH_WAYS, control, kafka, openSearch, RESIZE, scene } from './scene.ts';

const LARGE = 'KFK-DEV-t4g.medium-80';
const CONTACT = [{ confirmationEmail: 'ops@example.com' }];
const NEWER_CENTRE = {
  customSubjectAlternativeNames: ['kafka.example'],
  zeroInboundAccess: true,
  tagManagementEnabled: true,
  awsSettings: [{ storageNetwork: '10.1.0.0/24' }],
};
const NEWER = {
  tieredStorage: [{ s3Settings: [{ s3BucketName: 'cold' }] }],
  dedicatedKraftController: [{ controllerNodeSize: 'KFK-KR-DEV-t4g.small-30', controllerNodeCount: 3 }],
};
const DASHBOARDS = { nodeSize: 'SRH-DEV-t4g.small-5', version: 'opensearch-dashboards:2.19.5' };

describe.each(BOTH_WAYS)('what a manifest does not say, the %s way', (_, behaviour) => {
  it('outlasts a resize, which sends nothing read-only', async () => {
    const { bed, vendor, wait, reason } = scene({ behaviour });
    const cluster = vendor.existing(kafkaBody({ ...NEWER, twoFactorDelete: CONTACT }, NEWER_CENTRE));
    const manifest = (spec) =>
      control(kafka({ twoFactorDelete: [{ email: 'ops@example.com' }], ...spec }), 'adopt', cluster.id);
    await bed.apply(manifest());
    await bed.apply(manifest({ description: 'larger', centre: { nodeSize: LARGE } }));
    await wait(2);
    expect([reason(kafka()), cluster.definition]).toMatchObject([
      'Running',
      {
        ...NEWER,
        description: 'larger',
        twoFactorDelete: CONTACT,
        dataCentres: [{ ...NEWER_CENTRE, nodeSize: LARGE }],
      },
    ]);
    const [{ body }] = vendor.sent(RESIZE);
    expect(body).not.toMatch(/"(id|status|nodes|deletedNodes|defaultUserPassword)"/);
    expect(JSON.parse(body).dedicatedKraftController).toEqual([
      { controllerNodeSize: 'KFK-KR-DEV-t4g.small-30' },
    ]);
  });

  it('outlasts a new description, if it is two-factor delete', async () => {
    const { bed, running } = scene({ behaviour });
    const twoFactorDelete = [{ email: 'ops@example.com' }];
    const cluster = await running(kafka({ twoFactorDelete }));
    await bed.apply(kafka({ twoFactorDelete, description: 'new' }));
    expect(cluster.definition).toMatchObject({ description: 'new', twoFactorDelete: CONTACT });
  });

  it("is no drift and holds no edit, if it is the dashboards' version", async () => {
    const { bed, vendor, wait, reason, status } = scene({ behaviour });
    const cluster = vendor.existing(openSearchBody({ opensearchDashboards: [DASHBOARDS] }));
    const [manifest] = (await importing(bed)).manifests;
    const withDashboards = (entry) => ({
      ...manifest,
      spec: { ...manifest.spec, opensearchDashboards: [entry] },
    });
    for (const each of [
      manifest,
      withDashboards(DASHBOARDS),
      withDashboards({ nodeSize: 'SRH-DEV-t4g.small-30' }),
    ]) {
      await bed.apply(each);
      await wait(2);
      expect([reason(manifest), status(manifest).drift]).toEqual(['Running', undefined]);
    }
    expect(cluster.definition.opensearchDashboards).toEqual([
      { ...DASHBOARDS, nodeSize: 'SRH-DEV-t4g.small-30' },
    ]);
  });

  it('a smaller size is sent with its acknowledgement', async () => {
    const { bed, vendor, running, wait } = scene({ behaviour });
    const cluster = await running(kafka({ centre: { nodeSize: LARGE } }));
    await bed.apply(kafka({ resizeSettings: [{ downsizeAcknowledged: true }] }));
    await wait(2);
    expect([JSON.parse(vendor.sent(RESIZE)[0].body).resizeSettings, cluster.nodes[0].nodeSize]).toEqual([
      [{ downsizeAcknowledged: true }],
      'KFK-DEV-t4g.small-5',
    ]);
  });
});

it("a resize sends back what the vendor may add to OpenSearch's node groups", async () => {
  const { bed, vendor, running } = scene();
  const cluster = await running(openSearch());
  Object.assign(cluster.definition.dataNodes[0], { ofTheFuture: 1, dedicatedDataNode: true });
  await bed.apply(openSearch({ dataNodes: [{ nodeSize: 'SRH-DEV-t4g.small-30', nodesNumber: 6 }] }));
  expect(JSON.parse(vendor.sent(RESIZE)[0].body).dataNodes).toEqual([
    { nodeSize: 'SRH-DEV-t4g.small-30', nodeCount: 6, ofTheFuture: 1 },
  ]);
  vendor.violations = vendor.violations.filter((each) => !each.includes('ofTheFuture'));
});

it('a resize that was refused is sent at once when it is acknowledged', async () => {
  const { bed, running, reason } = scene({ behaviour: { downsizeNeedsAcknowledgement: true } });
  await running(kafka({ centre: { nodeSize: LARGE } }));
  await bed.apply(kafka());
  expect(reason(kafka())).toBe('Refused');
  await bed.apply(kafka({ resizeSettings: [{ downsizeAcknowledged: true }] }));
  expect(reason(kafka())).toBe('Resizing');
});

it.each([
  { version: 'opensearch-dashboards:3.3.2' },
  { oidcProvider: '0b2450ba-0d72-4a57-a8ed-0790ddb73dc5' },
])('new dashboards can have %j, and existing ones cannot be given it', async (change) => {
  const { bed, vendor, running, wait, reason } = scene();
  const cluster = await running(openSearch());
  await bed.apply(openSearch({ opensearchDashboards: [{ ...DASHBOARDS, ...change }] }));
  await wait(2);
  expect(cluster.definition.opensearchDashboards).toEqual([{ ...DASHBOARDS, ...change }]);

  const other = (entry) => openSearch({ opensearchDashboards: [entry] }, { name: 'other' });
  await running(other(DASHBOARDS));
  await bed.apply(other({ ...DASHBOARDS, ...change }));
  expect([reason(other(DASHBOARDS)), vendor.sent(RESIZE).length]).toEqual(['Conflict', 1]);
});

it("imports a topic's configs, and names each setting that it leaves out", async () => {
  const { bed, vendor } = scene();
  const { topics } = vendor.existing(kafkaBody(NEWER, NEWER_CENTRE));
  topics.set('ledger', { partitions: 1, replicationFactor: 3, configs: new Map([['retention.ms', '-1']]) });
  vendor.existing(kafkaBody({ name: 'plain' }, { privateLink: [{ advertisedHostname: 'kafka.example' }] }));
  vendor.existing(openSearchBody({ loadBalancer: true }, { privateLink: true }));
  const { manifests, notes } = await importing(bed);
  expect(manifests.find(({ kind }) => kind === 'Topic').spec.configs).toEqual({ 'retention.ms': '-1' });
  expect(
    notes
      .slice(1)
      .map((note) => /^Cluster "orders" has the setting (\S+),/.exec(note)?.[1] ?? note)
      .sort(),
  ).toEqual([
    'dataCentres[0].awsSettings[0].storageNetwork',
    'dataCentres[0].customSubjectAlternativeNames',
    'dataCentres[0].tagManagementEnabled',
    'dataCentres[0].zeroInboundAccess',
    'dedicatedKraftController',
    'tieredStorage',
  ]);
});
