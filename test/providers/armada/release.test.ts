import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { withoutValues } from '../../../src/providers/armada/kinds/chart/secrecy.ts';
import { compareObjects } from '../../../src/providers/armada/release/compare.ts';
import { amendManifest, parseManifest } from '../../../src/providers/armada/release/manifest.ts';
import { unready } from '../../../src/providers/armada/release/readiness.ts';
import { decodeRecord } from '../../../src/providers/armada/release/record.ts';
import { object } from './support.ts';

describe('readiness', () => {
  const workload = (apiVersion, kind) => (spec, status) => ({
    apiVersion,
    kind,
    metadata: { generation: 2 },
    spec,
    status: { observedGeneration: 2, ...status },
  });
  const [deployment, statefulSet, daemonSet] = ['Deployment', 'StatefulSet', 'DaemonSet'].map((kind) =>
    workload('apps/v1', kind),
  );
  const [job, pod] = [workload('batch/v1', 'Job'), workload('v1', 'Pod')];
  const three = { replicas: 3 };
  const all = { replicas: 3, updatedReplicas: 3, availableReplicas: 3, readyReplicas: 3 };
  const condition = (type, more) => ({ conditions: [{ type, status: 'True', ...more }] });

  test.each([
    ['a finished rollout', deployment(three, all), undefined],
    [
      "the last generation's success",
      deployment(three, { ...all, observedGeneration: 1 }),
      'has not begun its rollout',
    ],
    [
      'availability that old replicas supply',
      deployment(three, { ...all, replicas: 4 }),
      'still has old replicas',
    ],
    ['no replicas wanted', deployment({ replicas: 0 }, {}), undefined],
    [
      'a missed deadline',
      deployment(three, condition('Progressing', { reason: 'ProgressDeadlineExceeded' })),
      'broken',
    ],
    ['a set half updated', statefulSet(three, { ...all, updatedReplicas: 1 }), 'has 1 of 3 replicas updated'],
    [
      'a partition that is done',
      statefulSet(
        { ...three, updateStrategy: { rollingUpdate: { partition: 2 } } },
        { ...all, updatedReplicas: 1 },
      ),
      undefined,
    ],
    [
      'a set that is updated by hand',
      statefulSet({ ...three, updateStrategy: { type: 'OnDelete' } }, { readyReplicas: 3 }),
      undefined,
    ],
    [
      'a node without its daemon',
      daemonSet({}, { desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberAvailable: 1 }),
      'has 1 of 2 replicas available',
    ],
    ['a Job that is retrying', job({}, { failed: 1 }), 'has not completed'],
    ['a Job half done', job({ completions: 2 }, { succeeded: 1 }), 'has not completed'],
    ['a Job that gave up', job({}, condition('Failed')), 'broken'],
    ['a Pod that only runs', pod({}, { phase: 'Running' }), 'is not ready'],
    ['a Pod that is done', pod({}, { phase: 'Succeeded' }), undefined],
    ['a failed Workflow', workload('argoproj.io/v1alpha1', 'Workflow')({}, { phase: 'Error' }), 'broken'],
    ["another group's Job", workload('example.com/v1', 'Job')({}, {}), undefined],
  ])('of %s', (_, given, expected) => {
    const fault = unready(given);
    expect(fault?.broken ? 'broken' : fault?.why).toBe(expected);
  });

  test('rounds a percentage up', () => {
    const oneUp = deployment(three, { ...all, availableReplicas: 1 });
    expect([1, '1', '33%', '34%'].map((least) => unready(oneUp, least)?.why)).toEqual([
      undefined,
      undefined,
      undefined,
      'has 1 of 2 replicas available',
    ]);
  });
});

describe('a record', () => {
  const head = 'apiVersion: v1\nkind: ConfigMap\nmetadata: { name: a }\n';

  test('has scalars that mean what they do to Kubernetes', () => {
    const [{ data }] = parseManifest(
      `${head}data: [on, 0644, 0o440, 2024-01-01, 1:30, ., e5, 1.5, 9007199254740993]`,
    ).objects;
    expect(data).toEqual([true, 420, 288, '2024-01-01', '1:30', '.', 'e5', 1.5, 9007199254740993n]);
  });

  test('has the items of a List, and nothing for an empty document', () => {
    const list =
      'apiVersion: v1\nkind: List\nitems: [{ apiVersion: v1, kind: Secret, metadata: { name: b } }]';
    const { objects } = parseManifest(
      `---\n# Source: empty.yaml\n---\n${head}data:\n  a: |\n    ---\n---\n${list}`,
    );
    expect(objects.map(({ kind, data }) => [kind, data])).toEqual([
      ['ConfigMap', { a: '---\n' }],
      ['Secret', undefined],
    ]);
  });

  test.each([Buffer.from('hunter2'), gzipSync('{"hunter2'), gzipSync(Buffer.alloc(33 * 1024 * 1024, ' '))])(
    'that is damaged or too large is named, and not quoted',
    (bytes) => {
      const secret = {
        metadata: { name: 'sh.helm.release.v1.a.v1' },
        data: { release: btoa(bytes.toString('base64')) },
      };
      expect(() => decodeRecord(secret)).toThrow(
        /^Secret sh.helm.release.v1.a.v1 is not a Helm record, or is past the limit of 32 MiB unpacked; restore or delete it$/,
      );
    },
  );

  const bomb = 'abcdefgh'.split('').map(
    (name, at, all) =>
      `${name}: &${name} [${Array(9)
        .fill(at ? `*${all[at - 1]}` : 1)
        .join()}]`,
  );

  test.each([
    ['broken YAML', 'x: [hunter2', 'cannot be read'],
    [
      'a long text',
      `x: ${'a'.repeat(2 ** 21)}`,
      'is past the limit of 2 MiB or 250000 values of YAML for one object',
    ],
    [
      'aliases that multiply',
      bomb.join('\n'),
      'is past the limit of 2 MiB or 250000 values of YAML for one object',
    ],
    ['an alias of itself', 'x: &x [*x]', 'cannot be read'],
  ])('with %s names the template, and has the other objects', (_, text, fault) => {
    const { objects, unread } = parseManifest(`---\n# Source: app/a.yaml\n${text}\n---\n${head}`);
    expect([objects.length, unread]).toEqual([1, [`app/a.yaml ${fault}`]]);
  });

  test('is read no further than the limit for a release', () => {
    expect(parseManifest('---\n'.repeat(200_000)).unread).toEqual([
      'a template is past the limit of 8 MiB or 1000000 values of YAML for one release',
    ]);
  });

  test('can lose an item of a List and gain an object, and keeps the rest as written', () => {
    const [b, c, d] = ['b', 'c', 'd'].map((name) => object('v1', 'Secret', name));
    const first = `---\n# Source: a.yaml\n${head}---\nunread: [\n`;
    const list = `---\n${JSON.stringify({ apiVersion: 'v1', kind: 'List', items: [b, c] })}\n`;
    const text = amendManifest(first + list, { drop: [b], add: [d] });
    expect([text.startsWith(first), parseManifest(text).objects.slice(1)]).toEqual([true, [c, d]]);
  });
});

describe('comparing objects', () => {
  const pair = (kind, desired, live) =>
    compareObjects(object('v1', kind, 'a', desired), object('v1', kind, 'a', live));

  test('passes over defaults, nulls, empty members and the status', () => {
    const desired = {
      spec: { ports: [{ port: 80 }], cpu: 1, affinity: {}, tolerations: [], unset: null },
      status: { a: 1 },
    };
    expect(
      pair('Service', desired, {
        spec: { ports: [{ port: 80, protocol: 'TCP' }], cpu: '1', type: 'ClusterIP' },
      }),
    ).toEqual([]);
  });

  test('shows numbers, and hides text', () => {
    const found = pair(
      'Service',
      { spec: { ports: [{ port: 80, name: 'hunter2' }] } },
      { spec: { ports: [{ port: 81, name: 'hunter3' }] } },
    );
    expect(found).toMatchObject([
      { path: 'Service/a.spec.ports[0].port', desired: 80, observed: 81 },
      { path: 'Service/a.spec.ports[0].name', secret: true },
    ]);
    expect(JSON.stringify(found)).not.toContain('hunter');
  });

  test("reads a Secret's stringData as its data", () => {
    const differing = (stored) =>
      pair('Secret', { stringData: { key: 'x' } }, { data: { key: btoa(stored) } }).length;
    expect([differing('x'), differing('y')]).toEqual([0, 1]);
  });
});

test("Helm's words lose every value, in any spelling", () => {
  const values = {
    name: 'shop',
    db: [{ password: 'pa"ss-word', short: 'pa"ss' }],
    pin: 123456,
    key: 'line one\nline two',
  };
  const words = `shop: pa"ss-word, "pa\\"ss-word", ${btoa('pa"ss-word')}, 123456,\n  line two`;
  expect(withoutValues(words, { values }, ['shop'])).toBe(
    'shop: [value], "[value]", [value], [value], [value]',
  );
});
