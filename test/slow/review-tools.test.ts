import { join } from 'node:path';
import { expect, it } from 'vitest';
import { toYamlStream } from '../../src/manifests/yaml.ts';
import { AWKWARD_NAMES } from '../commands/graph/names.ts';
import { named } from '../providers/rabbitmq/manifests.ts';
import { folderWith, hawser } from '../support/cli.ts';
import { lacks, ROOT } from '../support/needs.ts';
import { run } from '../support/process.ts';

const ENTITIES = { amp: '&', lt: '<', gt: '>', quot: '"' };

it.skipIf(lacks('dot'))('Graphviz draws every name as text', async () => {
  const input = toYamlStream(AWKWARD_NAMES.map((name, at) => named('Queue', `q${at}`, { name })));
  // The picture itself, since some versions double the backslashes in their JSON.
  const { stdout } = await run('dot', ['-Tsvg'], {
    input: (await hawser(['graph', '-f', '-', '-o', 'dot'], { input })).stdout,
  });
  const drawn = [...stdout.matchAll(/class="node">.*?<text[^>]*>(.*?)<\/text>/gs)].map(([, text]) =>
    text.replaceAll(/&(#?)(\w+);/g, (_, isCode, name) =>
      isCode ? String.fromCodePoint(Number(name)) : ENTITIES[name],
    ),
  );
  expect(new Set(drawn)).toEqual(new Set(AWKWARD_NAMES));
});

it.skipIf(lacks('kubeconform'))('kubeconform finds the schema of each kind', async () => {
  const folder = folderWith({ 'wrong.yaml': toYamlStream([named('Queue', 'a', { durabel: true })]) });
  await hawser(['manifests', 'schemas', '--output-dir', join(folder, 'schemas')]);
  const location = join(folder, 'schemas/{{.Group}}/{{.ResourceKind}}_{{.ResourceAPIVersion}}.json');
  const check = (...paths) =>
    run('kubeconform', [
      '-strict',
      '-summary',
      '-schema-location',
      location,
      '-skip',
      'Secret,ServiceAccount,RoleBinding',
      '-ignore-filename-pattern',
      'charts/|armada/v1/',
      ...paths,
    ]);
  expect(await check(join(ROOT, 'examples'))).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/Valid: \d\d+, Invalid: 0, Errors: 0/),
  });
  expect(await check(join(folder, 'wrong.yaml'))).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('durabel'),
  });
});
