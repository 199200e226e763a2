import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { overLive } from '../../../src/commands/plan/applying.ts';
import { parseJson } from '../../../src/data/json.ts';
import { parseDocuments } from '../../../src/io/yaml/documents.ts';
import { manifestText } from '../../../src/io/yaml/files.ts';
import { toYaml } from '../../../src/manifests/yaml.ts';
import { inputsOf, kubeconfigOf } from '../../commands/support.ts';
import { inSpec, LAYOUTS } from '../../io/yaml/layouts.ts';
import { SCALARS } from '../../io/yaml/scalars.ts';
import { CLUSTER_NEEDS, readManifests, startCluster } from '../../support/cluster.ts';
import { lacks, ROOT } from '../../support/needs.ts';
import { output } from '../../support/process.ts';

const HEAD = 'apiVersion: example.com/v1\nkind: Thing\nmetadata:\n  name: thing\n';

/** The spec as kubectl would send it. It needs no cluster for this, and is given one that has nothing. */
async function readByKubectl(input) {
  const env = await kubeconfigOf({ handle: () => ({ status: 404 }) });
  const args = ['label', '--local', '--filename=-', '--output=json', 'read=yes'];
  return parseJson(await output('kubectl', args, { input, env })).spec;
}

function readByHawser(input) {
  const { documents, faults } = parseDocuments(manifestText(Buffer.from(input)), 'f');
  expect(faults).toEqual([]);
  return documents[0].value.spec;
}

describe.skipIf(lacks('kubectl'))('the real kubectl', () => {
  it('reads each scalar as the table says', async () => {
    const read = await readByKubectl(`${HEAD}spec:\n${SCALARS.map(([text]) => `- ${text}\n`).join('')}`);
    expect(SCALARS.map(([text], at) => [text, read[at]])).toEqual(SCALARS);
  });

  it.each(LAYOUTS)('reads the layout %j as the table says', async (layout, a) => {
    expect(await readByKubectl(`${HEAD}${inSpec(layout)}---#comment\n`)).toEqual({ a, z: 1 });
  });

  it('takes the last of a key that is given twice', async () => {
    expect(await readByKubectl(`${HEAD}spec: {a: 1, a: 2}`)).toEqual({ a: 2 });
  });

  it('agrees with Hawser on every short spelling that might be a number', async () => {
    const pieces = ['', '0', '1', '8', '_', '.', '-', '+', 'e', 'x', 'b', 'o', ':'];
    const longer = (texts) => texts.flatMap((text) => pieces.map((piece) => text + piece));
    const spellings = [...new Set(longer(longer(longer(pieces))))].filter((text) => !/^-?$|:$/.test(text));
    const text = `${HEAD}spec:\n${spellings.map((one) => `- ${String(one)}\n`).join('')}`;
    const [theirs, ours] = [await readByKubectl(text), readByHawser(text)];
    const differing = spellings.map((one, at) => [one, theirs[at], ours[at]]).filter(([, a, b]) => a !== b);
    expect(differing).toEqual([]);
  });

  it.each([
    ['keys that are not text', 'spec: {on: 1, 010: 2, 1.5: 3, "no": 4}'],
    ['merges', 'spec:\n  a: &a {x: 1, z: 1}\n  b: &b {x: 2, w: 2}\n  c: {z: 3, <<: [*a, *b], w: 3}'],
    ['tags', 'spec: [!!int "010", !!float 1, !!bool "yes", !!binary aGk=, !!str ~, !mine 1]'],
    ['block text', 'spec:\n  a: |\n    one\n\n    two\n  b: >-\n    three\n    four\n'],
  ])('agrees with Hawser on %s', async (_, spec) => {
    expect(readByHawser(HEAD + spec)).toEqual(await readByKubectl(HEAD + spec));
  });

  it.each([
    ['CRLF', (text) => text.replaceAll('\n', '\r\n')],
    ['UTF-16', (text) => Buffer.from(`\uFEFF${text}`, 'utf16le')],
  ])('agrees with Hawser on a file saved with %s', async (_, save) => {
    const saved = save(`${HEAD}spec: |\n  café\n  two\n`);
    expect(readByHawser(saved)).toEqual(await readByKubectl(saved));
  });

  it('reads back what an import writes', async () => {
    const spec = [...SCALARS.flat(), '<<', '=', '', ' a', 'a\u2028b', '\x85', 'a\n---\nb', '😀'];
    expect(await readByKubectl(HEAD + toYaml({ spec }))).toEqual(spec);
  });
});

describe.skipIf(lacks(...CLUSTER_NEEDS))('what the real kubectl stores on a real API server', () => {
  const [APPLY, SERVER_SIDE] = [['apply'], ['apply', '--server-side']];
  const NULLS = '{a: , b: {c: }, d: {e: , f: 1}, g: [null, {h: , i: 1}], j: {}}';
  const VALUES = '{a: 1, b: {c: 1}}';
  const RETAIN = '{hawser.dev/deletion-policy: retain}';
  let cluster;
  let count = 0;

  beforeAll(async () => {
    cluster = await startCluster();
    await cluster.apply(readManifests(join(ROOT, 'metacontroller/rabbitmq/crds.yaml')));
  });
  afterAll(() => cluster?.stop());

  const essence = ({ spec, metadata: { annotations = {} } }) => ({
    spec,
    controls: Object.entries(annotations).filter(([key]) => key.startsWith('hawser.dev/')),
  });

  it.each([
    ['nulls, applied twice', [APPLY, NULLS], [APPLY, NULLS]],
    ['nulls, applied over values', [APPLY, VALUES], [APPLY, NULLS]],
    ['nulls, applied over values on the server', [SERVER_SIDE, VALUES], [SERVER_SIDE, NULLS]],
    ['an annotation that leaves the file', [APPLY, VALUES, RETAIN], [APPLY, VALUES]],
    ['the same on the server', [SERVER_SIDE, VALUES, RETAIN], [SERVER_SIDE, VALUES]],
    ['an annotation that no apply set', [APPLY, VALUES], [APPLY, VALUES], 'hawser.dev/paused=true'],
    [
      'the same beside a server-side apply',
      [SERVER_SIDE, VALUES],
      [SERVER_SIDE, VALUES],
      'hawser.dev/paused=true',
    ],
  ])('is what plan expects: %s', async (_, first, second, byHand) => {
    const name = `policy-${++count}`;
    const fileOf = ([, definition, annotations = '{}']) =>
      `apiVersion: rabbitmq.com/v1beta1\nkind: Policy\nmetadata: {name: ${name}, annotations: ${annotations}}\n` +
      `spec: {name: p, pattern: a, rabbitmqClusterReference: {name: r}, definition: ${definition}}\n`;
    const apply = async (step) => {
      await cluster.kubectl([...step[0], '--filename=-'], fileOf(step));
      return cluster.get(filed(step));
    };
    const filed = (step) => inputsOf(fileOf(step)).inputs[0].object;

    let live = await apply(first);
    expect(essence(live)).toEqual(essence(overLive(filed(first), undefined)));
    if (byHand) {
      await cluster.kubectl(['annotate', 'policies.rabbitmq.com', name, byHand]);
      live = await cluster.get(live);
    }
    expect(essence(await apply(second))).toEqual(essence(overLive(filed(second), live)));
  });
});
