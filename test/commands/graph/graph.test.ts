import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { focusOn } from '../../../src/commands/graph/focus.ts';
import { draw, withChanges } from '../../../src/commands/graph/picture.ts';
import { toYamlStream } from '../../../src/manifests/yaml.ts';
import { edited, named, secret } from '../../providers/rabbitmq/manifests.ts';
import { folderWith, hawser } from '../../support/cli.ts';
import { ROOT } from '../../support/needs.ts';
import { RABBITMQ } from '../sites.ts';
import { inputsOf, kubeconfigOf } from '../support.ts';
import { readingWith } from '../validate/support.ts';
import { bound, shop } from './shop.ts';

const { kinds } = await readingWith();

function pictureOf(manifests) {
  const { inputs, faults } = inputsOf(toYamlStream(manifests));
  expect(faults).toEqual([]);
  return draw(
    kinds,
    inputs.map(({ object }) => object),
  );
}
const routes = ({ edges }) =>
  edges
    .map(({ from, to, label, mark }) => [from.name, '>', to.name, label, mark].filter(Boolean).join(' '))
    .sort();
const policy = (name, pattern, definition, more = {}) =>
  named('Policy', name, { pattern, definition, ...more });

const whole = await pictureOf(shop(300));

describe('RabbitMQ', () => {
  it('the highest policy that matches applies, and an argument wins over it', async () => {
    const picture = await pictureOf([
      ...['a', 'b', 'C'].map((name) => named('Queue', name.toLowerCase(), { name })),
      named('Queue', 'own', {
        arguments: { 'x-dead-letter-exchange': '', 'x-dead-letter-routing-key': 'a' },
      }),
      named('Queue', 'stream', { type: 'stream' }),
      named('Queue', 'away', { vhost: 'other' }),
      named('Exchange', 'in'),
      policy('all', '^(?!amq\\.)', { 'dead-letter-exchange': 'dlx', 'alternate-exchange': 'rest' }),
      policy('quiet', '\\Ab', { 'max-length': 1 }, { priority: 1 }),
      policy(
        'case',
        '(?i)c',
        { 'dead-letter-exchange': 'other' },
        { priority: 1, applyTo: 'classic_queues' },
      ),
      policy('quorum', '', { 'dead-letter-exchange': 'no' }, { priority: 2, applyTo: 'quorum_queues' }),
      policy('pcre', 'z++', { 'max-length': 1 }, { priority: 3 }),
    ]);
    expect(routes(picture)).toEqual([
      'C > other dead letters (policy case)',
      'a > dlx dead letters (policy all)',
      'in > rest unroutable (policy all)',
      'own > a dead letters as a',
    ]);
    expect(picture.notes).toEqual([expect.stringContaining('Policy default/pcre is left out')]);
  });

  it("federation follows its policy, and a shovel's ends its URIs", async () => {
    const uriSecret = { name: 'uris' };
    const picture = await pictureOf([
      secret('uris', { srcUri: 'amqp://a:hunter2@old/legacy', destUri: 'amqp://' }),
      named('Queue', 'orders'),
      named('Shovel', 'move', { uriSecret, srcQueue: 'orders', destQueue: 'orders' }),
      named('Federation', 'origin', { uriSecret }),
      policy('fed', 'orders', { 'federation-upstream-set': 'all' }),
    ]);
    expect(routes(picture)).toEqual([
      'move > orders',
      'orders > move',
      'origin > orders federates (policy fed)',
    ]);
    expect(picture.edges.find(({ to }) => to.name === 'move').from.within).toBeUndefined();
  });

  it('federation comes from the upstreams of a set, through the set that is declared', async () => {
    const picture = await pictureOf([
      named('Queue', 'orders'),
      named('Federation', 'east', { uriSecret: { name: 'uris' } }),
      named('FederationUpstreamSet', 'both', { upstreams: [{ upstream: 'east' }, { upstream: 'west' }] }),
      policy('fed', 'orders', { 'federation-upstream-set': 'both' }),
    ]);
    expect(routes(picture)).toEqual(['both > orders federates (policy fed)', 'east > both', 'west > both']);
    expect([...picture.nodes.values()].filter(({ name }) => name === 'both')).toHaveLength(1);
  });
});

it("Armada's links lead to what starts next", async () => {
  const armada = (kind, name, spec) => ({
    apiVersion: 'armada.airshipit.org/v1alpha1',
    kind,
    metadata: { name },
    spec,
  });
  const source = { type: 'local', location: '/charts' };
  expect(
    routes(
      await pictureOf([
        armada('ArmadaManifest', 'site', { release_prefix: 'a', chart_groups: ['one', 'two', 'three'] }),
        armada('ArmadaChartGroup', 'one', { chart_group: ['a', 'b'] }),
        armada('ArmadaChartGroup', 'two', { chart_group: ['c', 'd'], sequenced: true }),
        armada('ArmadaChart', 'd', { chart_name: 'd', release: 'd', source, dependencies: ['lib'] }),
      ]),
    ),
  ).toEqual([
    'a > two then',
    'b > two then',
    'c > d then',
    'd > three then',
    'lib > d subchart of',
    'one > a',
    'one > b',
    'site > one',
    'two > c',
  ]);
});

describe('a focus', () => {
  it('follows the keys through exchanges that everything shares', () => {
    expect(routes(focusOn(whole, 'Queue/orders.created'))).toEqual([
      'dead > orders.dead orders.*',
      'dead > orders.retry orders.created',
      'events > orders orders.#',
      'events > unrouted unroutable',
      'orders > orders.created orders.created',
      'orders.created > dead dead letters (policy orders)',
      'orders.retry > events dead letters',
    ]);
  });

  it('follows a key that is given on the way', async () => {
    const picture = await pictureOf([
      named('Queue', 'a', {
        arguments: { 'x-dead-letter-exchange': 'amq.direct', 'x-dead-letter-routing-key': 'b' },
      }),
      ...['a', 'b', 'c'].map((name) => bound('amq.direct', name, name)),
    ]);
    expect(routes(focusOn(picture, 'queue/default/a'))).toEqual([
      'a > amq.direct dead letters as b',
      'amq.direct > a a',
      'amq.direct > b b',
    ]);
    expect(routes(focusOn(picture, 'Queue/c'))).toEqual(['amq.direct > c c']);
  });

  it('may be on a Binding or a Vhost, and names the nearest to one that is not there', () => {
    expect(routes(focusOn(whole, 'Binding/mail-to-mail.changed'))).toContain('dead > mail.dead mail.*');
    expect(focusOn(whole, 'Vhost/shop').edges).toEqual(whole.edges);
    expect(() => focusOn(whole, 'Queue/orders.craeted')).toThrow('did you mean "Queue/orders.created"?');
  });
});

it('a change marks what is added, changed and removed', async () => {
  const [a, b, c, d] = ['a', 'b', 'c', 'd'].map((name) => named('Queue', name));
  const picture = withChanges(
    await pictureOf([a, b, c, bound('amq.topic', 'a', 'old'), bound('amq.topic', 'c', 'c')]),
    await pictureOf([
      a,
      edited(b, { deletionPolicy: 'retain' }),
      d,
      bound('amq.topic', 'a', 'new'),
      bound('amq.topic', 'c', 'c'),
    ]),
  );
  expect([...picture.nodes.values()].flatMap(({ name, mark }) => (mark ? `${name} ${mark}` : []))).toEqual([
    'b changed',
    'c removed',
    'd added',
  ]);
  expect(routes(picture)).toEqual([
    'amq.topic > a new added',
    'amq.topic > a old removed',
    'amq.topic > c c',
  ]);
});

describe('the command', () => {
  it('draws what belongs to an Instaclustr cluster', async () => {
    const { stdout } = await hawser([
      'graph',
      '-f',
      join(ROOT, 'examples/instaclustr'),
      '--focus',
      'Kafka/orders',
    ]);
    for (const kind of ['Topic', 'KafkaACL', 'KafkaUser', 'ClusterNetworkFirewallRule'])
      expect(stdout).toContain(`<br>${kind} in`);
    expect(stdout).not.toContain('OpenSearch');
  });

  it('draws the removal of the last object, and dashes what is not declared', async () => {
    const base = folderWith({ 'a.yaml': toYamlStream([named('Queue', 'a'), bound('gone', 'a', 'k')]) });
    const { stdout } = await hawser(['graph', '-f', folderWith({}), '--base', base, '-o', 'dot']);
    expect(stdout).toContain('label="a\\nqueue (removed)"');
    expect(stdout).toContain('label="gone\\nexchange", style="dashed"');
  });

  it("colours a cluster's objects by their conditions", async () => {
    const { bed } = RABBITMQ.start();
    const states = { well: ['True', 'False'], unwell: ['False', 'False'], drifting: ['False', 'True'] };
    for (const [name, [ready, drifted]] of Object.entries(states)) {
      const conditions = [
        { type: 'Ready', status: ready },
        { type: 'Drifted', status: drifted },
      ];
      bed.cluster.apply({ ...named('Queue', name, {}, { namespace: 'default' }), status: { conditions } });
    }
    const { stdout } = await hawser(['graph', '-o', 'dot'], { env: await kubeconfigOf(bed.api) });
    expect(stdout).toMatch(
      /"drifting\\nqueue \(drifted\)".*#fff1b8.*\n.*"unwell\\nqueue \(not ready\)".*#ffd8d3.*\n.*"well\\nqueue".*#d3f2da/,
    );
  });
});
