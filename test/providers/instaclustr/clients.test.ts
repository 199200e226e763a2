import { describe, expect, it } from 'vitest';
import { BACKUPS } from '../../../src/providers/instaclustr/resources.ts';
import { kafkaBody, MINUTE } from '../../sandbox/instaclustr/vendor.ts';
import { BOTH_WAYS, control, core, kafka, openSearch, scene } from './scene.ts';

const addresses = (bed, name) =>
  bed.cluster.get(core('Endpoints', `${name}-service`)).subsets[0].addresses.map(({ ip }) => ip);
const addressesOf = (cluster, nodes = cluster.nodes) =>
  nodes.map((node) => cluster.addressesOf(node).publicAddress).sort();

describe.each(BOTH_WAYS)("what a cluster's clients use, the %s way", (_, behaviour) => {
  it('stays current while a deletion awaits confirmation', async () => {
    const { bed, clock, running, wait, status, reason } = scene({ behaviour });
    const manifest = openSearch({
      twoFactorDelete: [{ email: 'ops@example.com' }],
      clusterManagerNodes: [{ nodeSize: 'SRH-DEV-t4g.small-5', dedicatedManager: false }],
      dataNodes: null,
    });
    const cluster = await running(manifest);
    const login = bed.cluster.get(core('Secret', 'default-user-password-catalogue'));
    await bed.delete(manifest);
    for (const node of cluster.nodes) node.serial += 100;
    const start = clock.now();
    cluster.backups.push({ start });
    cluster.maintenance.push({ id: cluster.id, description: 'Patching', start, end: start + 60 * MINUTE });
    await wait(12);

    expect([reason(manifest), addresses(bed, 'catalogue')]).toEqual([
      'AwaitingConfirmation',
      addressesOf(cluster),
    ]);
    expect(status(manifest).maintenanceEvents[0].inProgress).toHaveLength(1);
    expect(bed.cluster.list(BACKUPS)[0].status.start).toBe(start);
    expect(bed.cluster.get(login)).toEqual(login);
    cluster.delete();
    await wait(2);
    expect(bed.cluster.list(undefined, 'default').filter(({ kind }) => kind !== 'Event')).toEqual([]);
  });

  it('follows the object to another cluster', async () => {
    const { bed, vendor, running, wait, events } = scene({ behaviour });
    (await running(kafka())).delete();
    await wait(2);
    const other = vendor.existing(kafkaBody());
    await bed.apply(control(kafka(), 'adopt', other.id));
    const { metadata, data } = bed.cluster.get(core('Secret', 'default-user-password-orders'));
    expect([atob(data.password), metadata.labels['instaclustr.com/clusterID']]).toEqual([
      other.defaultUserPassword,
      other.id,
    ]);
    expect(events(kafka())).toContain('TakenOver');
  });
});

it('serves clients from all nodes but the dashboards, if no role is known', async () => {
  const { bed, running } = scene({ behaviour: { openSearchRoles: 'as-in-examples' } });
  const cluster = await running(openSearch({ opensearchDashboards: [{ nodeSize: 'SRH-DEV-t4g.small-5' }] }));
  expect(addresses(bed, 'catalogue')).toEqual(addressesOf(cluster, cluster.nodes.slice(0, -1)));
});
