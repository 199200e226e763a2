import { readdirSync, readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { asImported } from '../../../src/commands/import.ts';
import { armada } from '../../../src/providers/armada/index.ts';
import { checkSpec } from '../../../src/sdk/validation.ts';
import { handingBack, importing, plan } from '../../commands/support.ts';
import { lacks, upstream } from '../../support/needs.ts';
import { chart, group, manifest, member, object, openArmada, PARKED, WEB, withMetadata } from './support.ts';

const document = (kind, name, data, metadata) => ({
  schema: `armada/${kind}`,
  metadata: { name, ...metadata },
  data,
});
const chartData = (release, more) => ({
  chart_name: release,
  release,
  source: { type: 'local', location: WEB },
  ...more,
});

const imported = ({ bed }, values) => importing(bed, { values });

async function planned({ bed }, objects) {
  const { result, objects: entries } = await plan(bed, objects);
  return [
    result,
    ...entries
      .filter(({ kind, action }) => kind === 'ArmadaChart' && action !== 'none')
      .map(({ action, steps }) => `${action}: ${String(steps)}`),
  ];
}

describe("importing Armada's documents", () => {
  const SITE = [
    document('Manifest/v1', 'site', { release_prefix: 'x', chart_groups: ['All Charts'] }),
    document('ChartGroup/v1', 'All Charts', { sequenced: true, chart_group: ['my_db', 'my-db'] }),
    document(
      'Chart/v1',
      'my_db',
      chartData('one', { test: true, install: { no_hooks: false }, dependencies: ['toolkit'] }),
    ),
    document('Chart/v1', 'my-db', chartData('two')),
    document('Chart/v1', 'toolkit', chartData('toolkit')),
  ];

  test('gives objects that roll out in order, and whose plan is then empty', async () => {
    const w = await openArmada();
    const { manifests } = await imported(w, SITE);
    expect((await imported(w, SITE.toReversed())).manifests).toEqual(manifests);
    expect(manifests.find(({ spec }) => spec.release === 'one').spec).toEqual({
      ...chartData('one', { test: { enabled: true }, dependencies: ['toolkit'] }),
      ...PARKED,
    });

    const objects = manifests.map((one) => asImported(one, w.bed.kinds, 'shop'));
    expect(await planned(w, objects)).toEqual([
      'differences',
      'create: install release "two" in namespace "shop"',
      'create: install release "one" in namespace "shop"',
    ]);
    await w.apply(...objects);
    await w.ready('one', 'two');
    expect([w.runs(), await planned(w, objects)]).toEqual([['install one', 'install two'], ['in-step']]);
  });

  test('a plan waits for sources that take longer to fetch than a hook may', async () => {
    const w = await openArmada();
    const objects = (await imported(w, SITE)).manifests.map((one) => asImported(one, w.bed.kinds, 'shop'));
    await w.apply(...objects);
    await w.ready('one', 'two');

    const { io } = w.bed.runtime;
    const perform = io.perform.bind(io);
    io.perform = (request, options) => {
      if (request.type === 'chart') w.bed.clock.advance(60_000);
      return perform(request, options);
    };
    expect(await planned(w, objects)).toEqual(['in-step']);
  });

  test('says what it leaves out', async () => {
    const { manifests, notes } = await imported(await openArmada(), [
      document('Chart/v2', 'newer', {}),
      document('Chart/v1', 'base', {}, { layeringDefinition: { abstract: true } }),
      document('Chart/v1', 'app', chartData('app', { install: { no_hooks: true } }), { substitutions: [{}] }),
      { schema: 'deckhand/Passphrase/v1', metadata: { name: 'secret' }, data: 'hunter2' },
    ]);
    expect(manifests.map(({ metadata }) => metadata.name)).toEqual(['app']);
    expect(notes.filter((note) => note.startsWith('file'))).toEqual([
      'file:0: left out, since armada/Chart/v2 is not supported',
      'file:1: left out, since it is abstract',
      expect.stringContaining('file:2: its layers and substitutions are not applied'),
      'file:2: install is left out, since it is not acted on',
    ]);
  });

  test('refuses a name that is defined twice, and files with nothing to import', async () => {
    const w = await openArmada();
    await expect(imported(w, [SITE[0], SITE[0]])).rejects.toThrow(
      'file:1: ArmadaManifest site is defined twice',
    );
    await expect(imported(w, [chart('app')])).rejects.toThrow('The files hold no document whose schema is');
  });

  test.skipIf(lacks('upstream'))("gives valid specs for Armada's own examples", async () => {
    const w = await openArmada();
    for (const file of readdirSync(upstream('armada/examples/armada-v1'))) {
      const text = readFileSync(upstream('armada/examples/armada-v1', file), 'utf8');
      const values = parseAllDocuments(text).map((one) => one.toJS());
      const { manifests } = await imported(w, values);
      const kindOf = ({ kind }) => w.bed.kinds.find(({ resource }) => resource.kind === kind);
      expect(manifests.map((one) => checkSpec(kindOf(one), one.spec).faults)).toEqual(values.map(() => []));
    }
  });
});

test('a plan of parked files names the upgrades that their group will bring about', async () => {
  const w = await openArmada();
  const site = (values) => [
    member('a'),
    member('b', { values }),
    member('unlisted'),
    group('all', ['a', 'b'], PARKED),
    manifest('site', ['all']),
  ];
  await w.apply(...site());
  await w.ready('a', 'b');
  expect(await planned(w, site({ replicas: 2 }))).toEqual([
    'differences',
    'update: upgrade release "b" in namespace "shop"',
  ]);
});

test('the doctor finds a missing ServiceAccount, and charts that the old operator deployed', async () => {
  const w = await openArmada();
  const old = { ...chart('old'), status: { actual_state: 'deployed' } };
  const elsewhere = (name, namespace) => withMetadata(chart(name), { namespace });
  for (const one of [
    old,
    object('v1', 'ServiceAccount', 'armada-deployer'),
    elsewhere('a', 'bare'),
    elsewhere('a-htk', 'libraries'),
  ]) {
    w.cluster.apply(one);
  }
  expect(await w.bed.run(armada.predecessor.examine(w.bed.settings))).toMatchObject([
    {
      code: 'MissingServiceAccount',
      severity: 'problem',
      message: expect.stringContaining('Namespace bare'),
    },
    { code: 'NotAdopted', remedy: expect.stringContaining('old -n shop --overwrite hawser.dev/adopt=old') },
  ]);
});

test("handing back restores the old operator's finalizers, once", async () => {
  const w = await openArmada();
  const objects = [member('a'), group('all', ['a']), manifest('site', ['all'])];
  await w.apply(...objects);
  expect([...(await handingBack(w.bed)).notes]).toEqual([
    expect.stringContaining('its release stays installed'),
  ]);
  expect(objects.flatMap((one) => w.cluster.get(one).metadata.finalizers)).toEqual([
    'uninstall-helm-release',
    'uninstall-acg',
    'uninstall-amf',
  ]);
  expect((await handingBack(w.bed)).steps.size).toBe(0);
});
