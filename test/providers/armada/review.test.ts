import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { draw } from '../../../src/commands/graph/picture.ts';
import { mergePatch } from '../../../src/sandbox/kubernetes/merge-patch.ts';
import { readingWith, said } from '../../commands/validate/support.ts';
import { readManifests } from '../../support/kube-api.ts';
import { ROOT } from '../../support/needs.ts';
import { chart, withMetadata } from './support.ts';

const V1 = { 'armada-v1': true };
const example = (path) => join(ROOT, 'examples/armada', path);
const repository = { type: 'helm', location: 'https://charts.example.com' };

test.each([
  [{ source: { ...repository, version: '>=1.2, <2, !=1.4.0' } }, []],
  [{ source: { type: 'oci', location: 'oci://example.com/app', version: 'nightly' } }, []],
  [{ source: { ...repository, version: 'latest' } }, [/^warning: spec.source.version is "latest"/]],
  [{ source: { ...repository, reference: 'main' } }, [/^warning: spec.source.reference is not acted on/]],
  [{ source: { type: 'oci', location: 'oci://example.com/app:1' } }, [/^error: .*with no tag or login/]],
  [{ values_from: [{ kind: 'secret', name: 'a' }] }, [/^error: .*did you mean "Secret"/]],
  [
    { values_from: [{ kind: 'Secret', name: 'a', target_path: 'a..b' }] },
    [/^error: spec.values_from\[0\].target_path/],
  ],
  [{ crd_policy: 'updates' }, [/^error: .*did you mean "update"/]],
  [{ remediation: { max_tries: 0 } }, [/^error: spec.remediation.max_tries/]],
])('validate judges %j', async (spec, expected) => {
  expect(await said([chart('app', spec)])).toEqual(expected.map((pattern) => expect.stringMatching(pattern)));
});

test("validate reads a v1 chart's data", async () => {
  expect(await said(readFileSync(example('v1/armadachart.yaml'), 'utf8'), V1)).toEqual([]);
  const [given] = readManifests(example('v1/armadachart.yaml'));
  const cases = [
    [{ wait: { resources: [{ type: 'jobs' }] } }, /^error: data.wait.resources\[0\]/],
    [{ source: { location: '/charts/app' } }, /^error: .*source.location must be an http/],
    [{ valeus: {} }, /^error: data.valeus/],
    [{ upgrade: { pre: { cleanup: true } } }, /^warning: data.upgrade.pre.cleanup/],
  ];
  for (const [data, pattern] of cases)
    expect(await said([mergePatch(given, { data })], V1)).toEqual([expect.stringMatching(pattern)]);
});

test('a graph shows versions, and what each chart reads', async () => {
  const objects = readManifests(example('remote/shop.yaml')).map((one) =>
    withMetadata(one, { namespace: 'shop' }),
  );
  const { nodes, edges } = await draw((await readingWith()).kinds, objects);
  expect(
    [...nodes.values()].filter(({ type }) => type === 'ArmadaChart').map(({ caption }) => caption),
  ).toEqual([
    'ArmadaChart in shop, oci 2.4.1',
    'ArmadaChart in shop, helm 16.x',
    'ArmadaChart in shop, git main',
  ]);
  expect(
    edges
      .filter(({ isAside }) => isAside)
      .map(({ from, label, to }) => [from.type, from.name, label, to.name].join(' ')),
  ).toEqual([
    'Secret registry-login login api',
    'Secret database values database',
    'Secret git-login login storefront',
  ]);
});
