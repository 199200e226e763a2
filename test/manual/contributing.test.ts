import { symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { crds } from '../../src/manifests/crds.ts';
import { rabbitmq } from '../../src/providers/rabbitmq/index.ts';
import { readOptions } from '../../src/providers/rabbitmq/settings.ts';
import { listAll, manifestsOf } from '../../src/resource/import.ts';
import { edited } from '../providers/rabbitmq/manifests.ts';
import { setUp } from '../providers/rabbitmq/setup.ts';
import { folderWith } from '../support/cli.ts';
import { blocksOf } from '../support/manual.ts';
import { ROOT } from '../support/needs.ts';
import { run } from '../support/process.ts';

const listing = (language) => blocksOf('docs/contributing.md', { language })[0];

/** The page's code in a project of its own, importing from where the page puts it. */
function project() {
  const home = join(ROOT, 'src/providers/rabbitmq/kinds');
  const folder = folderWith({
    'kind.ts': listing('ts').replace(/(?<=from ')\.[^']+/g, (path) => resolve(home, path)),
    'package.json': '{ "type": "module" }',
    'tsconfig.json': JSON.stringify({
      extends: join(ROOT, 'tsconfig.json'),
      include: ['kind.ts', join(home, '../reasons.ts')],
    }),
  });
  symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'));
  return folder;
}

it("the manual's example of a kind compiles", async () => {
  const tsc = join(ROOT, 'node_modules/typescript/bin/tsc');
  expect(await run(process.execPath, [tsc], { cwd: project() })).toMatchObject({ code: 0, stdout: '' });
});

it("the manual's example of a kind is created, corrected, edited, imported and deleted", async () => {
  const { mqttVhostMap } = await import(join(project(), 'kind.ts'));
  const provider = { ...rabbitmq, kinds: (settings) => [mqttVhostMap(readOptions(settings))] };
  const { bed, broker, read, state, reasons } = setUp({ providers: [provider] });
  const manifest = parse(listing('yaml'));
  const at = 'global-parameters/mqtt_default_vhosts';
  expect(crds(bed.kinds)[0].metadata.name).toBe('mqttvhostmaps.hawser.dev');

  await bed.apply(manifest);
  expect([state(manifest), read(at).value]).toEqual(['Ready', { 'CN=till': 'shop' }]);
  broker.api('PUT', at, { value: { 'CN=till': 'elsewhere' } });
  await bed.advance();
  expect([reasons(manifest), read(at).value]).toEqual([['DriftCorrected'], { 'CN=till': 'shop' }]);
  await bed.apply(edited(manifest, { subjects: { 'CN=kiosk': 'shop' } }));
  expect(read(at).value).toEqual({ 'CN=kiosk': 'shop' });
  const { rabbitmqClusterReference: reference } = manifest.spec;
  const listed = await bed.run(listAll(bed.kinds, Object.assign(read('definitions'), { reference })));
  expect(manifestsOf(listed, false).manifests).toEqual([
    edited(manifest, { subjects: { 'CN=kiosk': 'shop' } }),
  ]);
  await bed.delete(manifest);
  expect([state(manifest), read(at)]).toEqual(['Gone', undefined]);
});
