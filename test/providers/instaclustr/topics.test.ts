import { describe, expect, it } from 'vitest';
import { BOTH_WAYS, control, kafka, scene, topic } from './scene.ts';

const WEEK = '604800000';
const PUT = /^PUT /;
const WAYS = [...BOTH_WAYS, ['all-showing', { topicConfigsShown: 'all' }]];
const withConfigs = (configs, spec = {}) => topic({ configs: { 'retention.ms': null, ...configs }, ...spec });
const configsOf = (cluster) => Object.fromEntries(cluster.topics.get('payments').configs);

describe.each(WAYS)('a topic, the %s way', (_, behaviour) => {
  it.each(['correct', 'report', 'block'])(
    'is in sync with a config at its default, under %s',
    async (policy) => {
      const { bed, vendor, running, wait, reason, status, events } = scene({ behaviour });
      const retaining = (time) => control(withConfigs({ 'retention.ms': time }), 'drift-policy', policy);
      const cluster = await running(kafka(), retaining(WEEK));
      await wait(5);
      expect(reason(topic())).toBe('InSync');
      expect(vendor.sent(PUT).length).toBeLessThanOrEqual(1);

      await bed.apply(retaining('1000'));
      await bed.apply(retaining(WEEK));
      const writes = vendor.writes.length;
      await wait(5);
      expect([reason(topic()), vendor.writes.length, events(topic())]).toEqual([
        'InSync',
        writes,
        expect.not.arrayContaining(['DriftDetected']),
      ]);

      cluster.topics.get('payments').configs.set('retention.ms', '5');
      await wait(2);
      expect([configsOf(cluster)['retention.ms'], status(topic()).drift?.[0].observed]).toEqual(
        policy === 'correct' ? [WEEK, undefined] : ['5', '5'],
      );
    },
  );

  it('has drifted while a config that once showed is gone, even after a write', async () => {
    const { vendor, running, wait, condition, status } = scene({ behaviour });
    const cluster = await running(kafka(), withConfigs({ 'retention.ms': '-1' }));
    const heal = vendor.ignore(PUT);
    cluster.topics.get('payments').configs.clear();
    await wait(3);
    expect([condition(topic()).status, status(topic()).drift]).toMatchObject([
      'False',
      [{ path: 'spec.configs["retention.ms"]' }],
    ]);
    heal();
    await wait(10);
    expect([condition(topic()).status, configsOf(cluster)['retention.ms']]).toEqual(['True', '-1']);
  });

  it.each([
    ['a config is edited', {}, 6],
    ['partitions are added', { partitions: 12 }, 12],
  ])('keeps its other configs, and one that is held, when %s', async (_name, spec, partitions) => {
    const { bed, running, wait, reason } = scene({ behaviour });
    const limited = (bytes, more) =>
      control(
        withConfigs({ 'retention.ms': '-1', 'segment.bytes': '7', 'max.message.bytes': bytes }, more),
        'drift-policy',
        'report',
      );
    const cluster = await running(kafka(), limited('100'));
    const remote = cluster.topics.get('payments');
    remote.configs.set('cleanup.policy', 'compact').set('segment.bytes', '8');
    await wait(2);
    await bed.apply(limited('200', spec));
    expect([reason(topic()), remote.partitions, configsOf(cluster)]).toMatchObject([
      'InSync',
      partitions,
      { 'retention.ms': '-1', 'max.message.bytes': '200', 'cleanup.policy': 'compact', 'segment.bytes': '8' },
    ]);
  });

  it('is created with its configs', async () => {
    const { vendor, running } = scene({ behaviour });
    const cluster = await running(kafka(), topic());
    expect(JSON.parse(vendor.sent(/^POST \S+topics/)[0].body).configs).toEqual([
      { key: 'retention.ms', value: '86400000' },
    ]);
    expect(configsOf(cluster)).toEqual({ 'retention.ms': '86400000' });
  });
});

it('names a config that it takes to be at its default', async () => {
  const { running, message } = scene();
  await running(kafka(), withConfigs({ 'retention.ms': WEEK, 'segment.bytes': '7' }));
  expect(message(topic())).toMatch(/^Instaclustr does not show retention\.ms, so/);
});

it('never loses partitions', async () => {
  const { bed, vendor, running, reason } = scene();
  await running(kafka(), topic());
  await bed.apply(topic({ partitions: 3 }));
  expect([reason(topic()), vendor.sent(PUT)]).toEqual(['Conflict', []]);
});

it('adds partitions to a topic that it found only when told to adopt it', async () => {
  const { bed, running, message, reason } = scene();
  const { topics } = await running(kafka());
  topics.set('payments', { partitions: 3, replicationFactor: 3, configs: new Map() });
  await bed.apply(topic());
  expect([message(topic()), topics.get('payments').partitions]).toEqual([
    expect.stringContaining('hawser.dev/adopt=payments'),
    3,
  ]);
  await bed.apply(control(topic(), 'adopt', 'payments'));
  expect([reason(topic()), topics.get('payments').partitions]).toEqual(['InSync', 6]);
});

it('is not created again on a 404 that the list contradicts', async () => {
  const { vendor, running, wait, message } = scene();
  await running(kafka(), topic());
  const writes = vendor.writes.length;
  vendor.fail(/^GET \S+_payments/, 404);
  await wait(2);
  expect([message(topic()), vendor.writes.length]).toEqual([expect.stringContaining('lists topic'), writes]);
});
