import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { readBase } from '../../../src/commands/files/read.ts';
import { validateFiles } from '../../../src/commands/validate/validate.ts';
import { toYamlStream } from '../../../src/manifests/yaml.ts';
import { annotated, edited, manifest, named } from '../../providers/rabbitmq/manifests.ts';
import { folderWith, hawser } from '../../support/cli.ts';
import { allExamples, readExamples } from '../../support/examples.ts';
import { lacks, ROOT, upstream } from '../../support/needs.ts';
import { bound, shop } from '../graph/shop.ts';
import { findingsOf, readingWith, said } from './support.ts';

const example = (path, spec = {}) =>
  edited(
    readExamples(path).find((one) => one.spec),
    spec,
  );

const FAULTY = `apiVersion: rabbitmq.com/v1beta1
kind: Queue
metadata:
  name: orders
  labels: { team: a b }
  annotations:
    hawser.dev/deletion-policy: retian
    hawser.dev/drift-polcy: report
    hawser.io/paused: "true"
spec:
  name: orders
  type: quorom
  durabel: true
  autoDelete: "no"
  deletionPolicy: Retain
  arguments:
    x-message-ttl: "100"
    x-max-lenght: 5
  rabbitmqClusterReference: { name: rabbit }
`;

it('every fault of one object comes at once, with its line, its value and the nearest right one', async () => {
  expect((await findingsOf(FAULTY)).map(({ line, severity, message }) => `${line} ${severity}: ${message}`))
    .toMatchInlineSnapshot(`
    [
      "5 error: metadata.labels.team is "a b"; a label is at most 63 letters, digits and inner - _ .",
      "7 error: Annotation hawser.dev/deletion-policy is "retian"; the choices are guarded, delete, retain; did you mean "retain"?",
      "8 error: Annotation hawser.dev/drift-polcy is not known; after hawser.dev/ the choices are drift-policy, deletion-policy, ignore-drift, paused, interval, reconcile-requested-at, adopt, allowed-namespaces; did you mean "hawser.dev/drift-policy"?",
      "9 warning: metadata.annotations["hawser.io/paused"] is not read; did you mean "hawser.dev/paused"?",
      "12 error: spec.type is "quorom", which is none of classic, quorum, stream; did you mean "quorum"?",
      "13 error: spec.durabel is not a known field; did you mean "durable"?",
      "14 error: spec.autoDelete must be boolean, not "no"",
      "15 error: spec.deletionPolicy must be one of delete, retain, not "Retain"; did you mean "retain"?",
      "17 error: spec.arguments.x-message-ttl is "100"; it must be a whole number from 0 to 315360000000, without quotes",
      "18 warning: spec.arguments.x-max-lenght is not an argument that RabbitMQ knows; did you mean "x-max-length"?",
    ]
  `);
});

it('the examples and a large topology have no errors', async () => {
  const { findings } = await validateFiles([join(ROOT, 'examples')], await readingWith());
  expect(findings.filter(({ file }) => !file.includes('armada/v1'))).toEqual([]);
  const v1 = await validateFiles(
    [join(ROOT, 'examples/armada/v1')],
    await readingWith({ 'armada-v1': true }),
  );
  expect(v1.summary).toEqual({ objects: 1, errors: 0, warnings: 0 });
  expect(await said(shop(300))).toEqual([
    expect.stringMatching(/^warning: .* exchange "unrouted" in vhost "shop"/),
  ]);
});

it.skipIf(lacks('upstream'))("each of the replaced operators' manifests passes", async () => {
  const files = readdirSync(upstream(), { recursive: true }).filter(
    (name) => /\.ya?ml$/.test(name) && !name.includes('crds'),
  );
  const reading = await readingWith();
  let objects = 0;
  for (const file of files) {
    const { findings, summary } = await validateFiles([upstream(file)], reading);
    expect(findings.filter(({ severity }) => severity === 'error')).toEqual([]);
    objects += summary.objects;
  }
  expect(objects).toBeGreaterThan(80);
});

it.each([
  ["a plugin's exchange type", [named('Exchange', 'a', { type: 'x-delayed-message' })], []],
  [
    "a plugin's queue type",
    [named('Queue', 'a', { type: 'jms', arguments: { 'x-overflow': 'its own' } })],
    [/^warning: .* needs a plugin/],
  ],
  [
    "a plugin's policy key",
    [named('Policy', 'a', { pattern: 'a', definition: { 'shards-per-node': 2 } })],
    [],
  ],
  ['an argument without a value', [named('Queue', 'a', { arguments: { 'x-message-ttl': null } })], []],
  [
    "an argument's name in a policy",
    [named('Policy', 'a', { pattern: 'a', definition: { 'x-max-length': 2 } })],
    [/^warning: .*"max-length"\?/],
  ],
  [
    'a count that the broker does not check',
    [named('Queue', 'a', { arguments: { 'x-delivery-limit': '5' } })],
    [/^warning: .*without quotes/],
  ],
  [
    'a misspelt tag',
    [manifest('User', 'a', { tags: ['mine', 'managment'] })],
    [/^warning: spec.tags\[1\].*"management"\?/],
  ],
  [
    'a binding to a near miss',
    [named('Queue', 'orders'), bound('amq.topic', 'ordres', 'a')],
    [/^warning: spec.destination .*"orders"\?/],
  ],
  [
    'a binding into another vhost',
    [named('Queue', 'a', { vhost: 'b' }), bound('amq.topic', 'a', 'a')],
    [/at f:1 is in another place/],
  ],
  [
    'a binding to a queue that has a fault',
    [named('Queue', 'a', { durabel: true }), bound('amq.topic', 'a', 'a')],
    [/durabel/],
  ],
  ["a binding to a SuperStream's stream", [named('SuperStream', 's'), bound('s', 's-2', 'a')], []],
  [
    'a binding without a source',
    [named('Queue', 'a'), manifest('Binding', 'a', { destination: 'a', destinationType: 'queue' })],
    [/^error: spec.source is required/],
  ],
  ['a vhost that is declared elsewhere', [named('Queue', 'a', { vhost: 'shop' })], []],
  ['a near miss for a vhost', [named('Vhost', 'shop'), named('Queue', 'a', { vhost: 'shpo' })], [/"shop"\?/]],
  [
    'two objects that disagree on one queue',
    [named('Queue', 'a'), named('Queue', 'b', { name: 'a', type: 'quorum' })],
    [/otherwise than Queue default\/a at f:1/],
  ],
  [
    'a fault in the second of two objects of one name',
    [named('Queue', 'a'), named('Queue', 'a', { type: 'quorom' })],
    [/^error: Queue default\/a is already defined differently/, /^error: spec.type/],
  ],
  [
    'a fault beside a missing field',
    [named('Queue', 'a', { name: undefined, type: 'quorom', rabbitmqClusterReference: undefined })],
    [/spec.name is required/, /spec.rabbitmqClusterReference is required/, /^error: spec.type/],
  ],
  [
    'two types for one queue',
    [named('Queue', 'a', { type: 'classic', arguments: { 'x-queue-type': 'quorum' } })],
    [/^warning: spec.arguments.x-queue-type is "quorum" and has no effect/],
  ],
  [
    'a permission for an exchange that no URL can name',
    [manifest('TopicPermission', 'a', { vhost: '/', user: 'a', permissions: { exchange: '..' } })],
    [/^error: spec.permissions.exchange/],
  ],
  ['too few routing keys', [named('SuperStream', 's', { routingKeys: ['a'] })], [/^error: .*1 keys for 3/]],
  ['a kind with spaces around it', [{ ...named('Queue', 'a'), kind: ' Queue ' }], [/^error: .*kind Queue/]],
  ['a misspelt kind', [named('Qeue', 'a')], [/^error: .*"Queue"\?/]],
  [
    'a misspelt group',
    [{ ...named('Queue', 'a'), apiVersion: 'rabitmq.com/v1beta1' }],
    [/^warning: apiVersion/],
  ],
  ["another operator's kind in our group", [named('RabbitmqCluster', 'a')], []],
  [
    'a Topic without its cluster',
    [example('instaclustr/topic')],
    [/^warning: spec.clusterRef.name names Kafka "orders"/],
  ],
  [
    "a breach of a cluster's CEL",
    [example('instaclustr/kafka', { slaTier: 'PROD', userRefs: [] })],
    [/^error: spec.slaTier must be/],
  ],
  [
    'a cluster that could not be created',
    [example('instaclustr/kafka', { replicationFactor: 1, userRefs: [] })],
    [/^warning: .*3 or 5/],
  ],
  [
    'a peering that could not be created',
    [example('instaclustr/awsvpcpeering', { peerRegion: '', cdcId: 'a', clusterRef: {} })],
    [/^warning: spec.peerRegion is required/],
  ],
  [
    'a certificate without its cluster and its user',
    [example('instaclustr/usercertificate')],
    [/^warning: spec.clusterRef.name names Kafka/, /^warning: spec.userRef.name names KafkaUser/],
  ],
  [
    'an empty ACL',
    [example('instaclustr/kafkaacl', { acls: [], clusterId: 'a', clusterRef: {} })],
    [/^error: spec.acls needs/],
  ],
  [
    'a group without its chart',
    [example('armada/armadachartgroup', { chart_group: ['a'] })],
    [/^warning: spec.chart_group\[0\]/],
  ],
  [
    'a chart with two faults',
    [example('armada/backend', { release: 'A', source: { type: 'svn', location: 'a' } })],
    [/^error: spec.release/, /^error: .*source.type/],
  ],
  [
    'a property that Kubernetes would round',
    [example('redpanda/redpandaconfig', { properties: { a: 2n ** 63n } })],
    [/^error: spec.properties.a must be quoted/],
  ],
  [
    'a password in a URL, which is not shown',
    [example('redpanda/redpandaconfig', { adminUrls: ['https://a:hunter2@b'] })],
    [/^error: (?!.*hunter2)/],
  ],
])('%s', async (_, manifests, expected) => {
  expect(await said(manifests)).toEqual(expected.map((pattern) => expect.stringMatching(pattern)));
});

it('a required field that is missing is one fault, in every example', async () => {
  const lacking = (value) =>
    Object.entries(value && typeof value === 'object' ? value : {}).flatMap(([key, member]) =>
      Array.isArray(value)
        ? lacking(member).map((one) => value.with(Number(key), one))
        : [undefined, ...lacking(member)].map((one) => ({ ...value, [key]: one })),
    );
  const manifests = allExamples()
    .flatMap((object) => lacking(object.spec).map((spec) => Object.assign({}, object, { spec })))
    .map((object, at) => ({ ...object, metadata: { ...object.metadata, name: `case-${at}` } }));
  const errors = (await findingsOf(manifests)).filter(({ severity }) => severity === 'error');
  const missing = errors.filter(({ message }) => /^spec\S+ is required$/.test(message));
  expect(missing.length).toBeGreaterThan(50);
  expect(errors.filter(({ line }) => missing.some((one) => one.line === line))).toEqual(missing);
});

describe('the command', () => {
  const folder = folderWith({
    'a,b.yaml': FAULTY,
    'good.yaml': toYamlStream([named('Queue', 'a')]),
    'other.yaml': 'a: 1',
  });
  const [faulty, good, other] = ['a,b', 'good', 'other'].map((name) => join(folder, `${name}.yaml`));

  it('says the same in each format', async () => {
    const [text, json, github] = await Promise.all(
      ['text', 'json', 'github'].map((format) => hawser(['validate', '-f', folder, '-o', format])),
    );
    const { findings, ...rest } = JSON.parse(json.stdout);
    expect([text.code, json.code, github.code]).toEqual([1, 1, 1]);
    expect(rest).toEqual({
      version: 1,
      result: 'invalid',
      summary: { objects: 2, errors: 8, warnings: 2 },
      notes: [],
    });
    for (const { severity, file, line, message } of findings) {
      expect(file).toBe(faulty);
      expect(text.stdout).toContain(
        `${file}:${line}: ${severity === 'warning' ? 'warning: ' : ''}${message}\n`,
      );
      expect(github.stdout).toContain(
        `::${severity} file=${file.replace(',', '%2C')},line=${line}::${file}:${line}: ${message}\n`,
      );
    }
  });

  it("takes a hook's files, passes those that are none of its business, and needs no kubeconfig", async () => {
    const env = { KUBECONFIG: faulty, HAWSER_INSTACLUSTR_USERNAME: 'half' };
    expect(await hawser(['validate', good, other], { env })).toMatchObject({
      code: 0,
      stdout: 'Checked 1 object: 0 errors, 0 warnings.\n',
    });
    expect(await hawser(['validate', other])).toMatchObject({
      code: 0,
      stderr: expect.stringContaining('no object'),
    });
    expect(await hawser(['validate', `${other}.missing`])).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('no such file'),
    });
  });

  it("keeps a manifest's text from becoming a workflow command", async () => {
    const input = toYamlStream([named('Queue', 'a', { 'a\n::stop-commands::%0A': 1 })]);
    const { stdout } = await hawser(['validate', '-f', '-', '-o', 'github'], { input });
    expect(stdout).toMatch(/^::error .*%250A.*\nChecked .*\n$/);
  });

  it('is what plan runs first', async () => {
    const input = toYamlStream([named('Queue', 'a', { type: 'quorom' })]);
    expect(await hawser(['plan', '-f', '-'], { input })).toMatchObject({
      code: 1,
      stdout: '',
      stderr: expect.stringContaining('did you mean "quorum"?'),
    });
  });
});

it('a policy without a value is refused, since one kubectl drops it and another stores it empty', async () => {
  const findings = await findingsOf(toYamlStream([annotated(named('Queue', 'q'), 'deletion-policy', null)]));
  expect(findings).toMatchObject([{ severity: 'error', message: expect.stringContaining('policy is ""') }]);
});

it('a base keeps the objects whose faults the change may fix, and fails only if it is missing', async () => {
  const objects = [
    annotated(named('Queue', 'a'), 'deletion-policy', 'retian'),
    named('Queue', 'b', { type: 'quorom' }),
    named('Queue', 'nameless', { name: undefined }),
  ];
  const folder = folderWith({ 'a.yaml': toYamlStream(objects), 'b.yaml': 'a: [' });
  const { inputs, notes } = await readBase([folder], await readingWith());
  expect(new Set(inputs.map(({ object }) => object.metadata.name))).toEqual(new Set(['a', 'b']));
  expect(notes).toEqual([
    expect.stringContaining('not valid YAML'),
    expect.stringContaining('retian'),
    expect.stringContaining('spec.name is required'),
  ]);
  await expect(readBase([join(folder, 'missing')], await readingWith())).rejects.toThrow('no such file');
});
