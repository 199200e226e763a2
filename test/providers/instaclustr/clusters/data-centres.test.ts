import { describe, expect, it } from 'vitest';
import {
  BOTH_WAYS,
  cassandra,
  control,
  CREATE,
  formerly,
  kafka,
  postgresql,
  redis,
  RESIZE,
  scene,
} from '../scene.ts';

const [east, west] = cassandra().spec.dataCentres;
const south = { ...east, name: 'south', region: 'US_EAST_2', network: '10.12.0.0/16' };
const at = (...dataCentres) => cassandra({ dataCentres });
const shape = ({ definition }) =>
  definition.dataCentres.map(({ name, numberOfNodes }) => `${name} ${numberOfNodes}`);

describe.each(BOTH_WAYS)('several data centres, the %s way', (_, behaviour) => {
  it('are matched by name, listed as in the manifest, and resized apart', async () => {
    const { bed, vendor, running, wait, status, reason } = scene({ behaviour });
    const cluster = await running(at(east, west));
    const { uid } = bed.cluster.get(at()).metadata;
    expect(cluster.definition.dataCentres.map(({ tags }) => tags)).toEqual(
      [1, 2].map(() => [{ key: 'hawser-uid', value: uid }]),
    );
    await running(at(west, east));
    const { version } = bed.cluster;
    await wait(3);
    expect([
      bed.cluster.version,
      status(at()).dataCentres.map(({ name }) => name),
      vendor.writes.length,
    ]).toEqual([version, ['west', 'east'], 1]);

    await bed.apply(at({ ...west, nodesNumber: 6 }, east));
    await wait(0.3);
    expect(status(at()).dataCentres.map(({ resizeOperations }) => resizeOperations?.length)).toEqual([
      1,
      undefined,
    ]);
    await wait(2);
    expect([reason(at()), shape(cluster), vendor.sent(RESIZE).length]).toEqual([
      'Running',
      ['east 3', 'west 6'],
      1,
    ]);

    cluster.definition.dataCentres[0].nodeSize = 'CAS-large-80';
    await wait(2);
    expect(status(at()).drift.map(({ path }) => path)).toEqual(['spec.dataCentres[1].nodeSize']);
  });

  it('gain one anywhere in the list, one request at a time, and once when a reply is lost', async () => {
    const { bed, vendor, running, wait, reason } = scene({ behaviour });
    const cluster = await running(at(east));
    await bed.apply(at({ ...east, nodesNumber: 6 }, west, south));
    vendor.loseReply(RESIZE);
    await wait(8);
    expect([reason(at()), shape(cluster)]).toEqual(['Running', ['east 6', 'west 3', 'south 3']]);
    await bed.apply(
      at({ ...east, name: 'north', network: '10.13.0.0/16' }, { ...east, nodesNumber: 6 }, west, south),
    );
    await wait(3);
    expect([reason(at()), shape(cluster).at(-1), vendor.sent(RESIZE).length]).toEqual([
      'Running',
      'north 3',
      4,
    ]);
    expect(new Set(cluster.definition.dataCentres.map(({ tags }) => tags[0].value)).size).toBe(1);
  });

  it('of a restore are not added again under the names of its manifest', async () => {
    const { bed, vendor, running, wait, reason } = scene({ behaviour });
    const { id: clusterID } = await running(at(east, west));
    const restored = cassandra({ restoreFrom: { clusterID } }, { name: 'again' });
    await bed.apply(restored);
    await wait(5);
    expect([reason(restored), vendor.sent(RESIZE)]).toEqual([
      behaviour.restoreKeepsCentreNames ? 'Running' : 'Conflict',
      [],
    ]);
  });
});

it.each([
  ['removed', [east], 'Conflict', 'spec.dataCentres[name=west]'],
  ['renamed', [east, { ...west, name: 'other' }], 'Conflict', 'spec.dataCentres[1].name'],
  ['replaced', [east, south], 'Conflict', 'spec.dataCentres[name=south]'],
  [
    'added with a fault',
    [east, west, { ...south, nodesNumber: 4 }],
    'InvalidSpec',
    'spec.dataCentres[2].nodesNumber',
  ],
  ['added under a name in use', [east, west, { ...south, name: 'east' }], 'InvalidSpec', 'a name of its own'],
])('nothing is sent for one that is %s', async (_, centres, why, words) => {
  const { vendor, running, reason, message } = scene();
  await running(at(east, west));
  await running(at(...centres));
  expect([reason(at()), message(at()), vendor.writes.length]).toEqual([
    why,
    expect.stringContaining(words),
    1,
  ]);
});

it('tells an edit from drift by the name of the data centre, wherever the list has it now', async () => {
  const { vendor, running, wait, reason } = scene();
  const larger = { ...west, nodeSize: 'CAS-large-80' };
  const cluster = await running(at(east, larger));
  await running(at(south, east, { ...larger, nodesNumber: 6 }));
  await wait(3);
  expect([reason(at()), shape(cluster)]).toEqual(['Running', ['east 3', 'west 6', 'south 3']]);

  // The console gives east the size that west, whose place it then takes, has in the manifest.
  cluster.definition.dataCentres[0].nodeSize = larger.nodeSize;
  await wait();
  await running(at(south, { ...larger, nodesNumber: 6 }, east));
  await running(at(south, east, { ...larger, nodesNumber: 6 }));
  expect(vendor.sent(RESIZE)).toHaveLength(2);
});

it("one that is added to the operator's cluster has no tag of Hawser's, like the others", async () => {
  const { bed, vendor, running, wait } = scene();
  const cluster = await running(control(at(east), 'deletion-policy', 'retain'));
  await bed.delete(at());
  cluster.definition.dataCentres[0].tags = [];
  await bed.apply(formerly(at(east), { id: cluster.id }));
  await bed.apply(at(east, west));
  await wait(2);
  expect([shape(cluster), vendor.sent(/^PUT .*hawser-uid/)]).toEqual([['east 3', 'west 3'], []]);
});

it('one that goes or comes in the console is drift, and is not billed again', async () => {
  const { vendor, running, wait, status } = scene();
  const { definition } = await running(at(east, west));
  Object.assign(definition.dataCentres[1], { name: 'south', network: south.network });
  await wait(2);
  expect(
    status(at())
      .drift.map(({ path }) => path)
      .sort(),
  ).toEqual(['spec.dataCentres[name=south]', 'spec.dataCentres[name=west]']);
  definition.dataCentres.pop();
  await wait(2);
  expect([status(at()).drift.length, vendor.writes.length]).toEqual([1, 1]);
});

it('one with Debezium is added only once its Kafka runs', async () => {
  const { bed, vendor, running, wait, reason } = scene();
  const debezium = [
    { version: '2.0.1', kafkaTopicPrefix: 'cdc', kafkaVpcType: 'VPC_PEERED', clusterRef: { name: 'orders' } },
  ];
  const cluster = await running(at(east));
  await running(at(east, { ...west, debezium }));
  expect([reason(at()), vendor.sent(RESIZE)]).toEqual(['WaitingForCluster', []]);
  const { dataCentreId } = await running(kafka());
  await wait(3);
  expect([reason(at()), cluster.definition.dataCentres[1].debezium[0].kafkaCdcId]).toEqual([
    'Running',
    dataCentreId,
  ]);
  await bed.apply(control(at(east, { ...west, debezium }), 'drift-policy', 'correct'));
  expect(vendor.sent(RESIZE)).toHaveLength(1);
});

it('a Redis gets its second later, and a PostgreSQL only at its creation', async () => {
  const { bed, vendor, running, wait, message, reason } = scene();
  const twice = (make, more = {}) => {
    const [first] = make().spec.dataCentres;
    return make({
      dataCentres: [
        { ...first, ...more },
        { ...first, ...more, name: 'west', network: west.network },
      ],
    });
  };
  await bed.apply(twice(redis), twice(postgresql));
  expect([message(redis()), message(postgresql()), vendor.sent(CREATE)]).toEqual([
    expect.stringContaining('add the second once it runs'),
    expect.stringContaining('spec.dataCentres[1].interDataCentreReplication is required'),
    [],
  ]);
  await running(redis(), postgresql());
  await running(twice(redis), twice(postgresql));
  await wait();
  expect([reason(redis()), reason(postgresql()), vendor.sent(RESIZE).length]).toEqual([
    'Running',
    'Conflict',
    1,
  ]);
});
