import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import { expect, it } from 'vitest';
import { withoutBigints } from '../../src/sdk/validation.ts';
import { annotated, named } from '../providers/rabbitmq/manifests.ts';
import { folderWith, hawser } from '../support/cli.ts';
import { allExamples } from '../support/examples.ts';

const read = (...path) => readFileSync(join(...path), 'utf8');

it("the schema is plain JSON Schema, takes the examples and others' objects, and refuses mistakes", async () => {
  const schema = JSON.parse((await hawser(['manifests', 'schemas'])).stdout);
  const isValid = new Ajv({ strictTypes: false }).compile(schema);
  const examples = allExamples();
  const right = [...examples, named('Queue', 'a', { arguments: null, deletionPolicy: null })];
  expect(right.filter((object) => !isValid(withoutBigints(object)))).toEqual([]);
  const wrong = [
    named('Queue', 'a', { durabel: true }),
    named('Exchange', 'a', { durable: 'yes' }),
    annotated(named('Queue', 'a'), 'deletion-policy', 'retian'),
    { ...named('Queue', 'a'), spec: undefined },
  ];
  expect(wrong.filter((object) => isValid(object))).toEqual([]);
});

it('--output-dir writes a file for each kind of the chosen providers', async () => {
  const folder = join(folderWith({}), 'new');
  await hawser(['manifests', 'schemas', '--providers', 'rabbitmq', '--output-dir', folder]);
  expect(readdirSync(folder)).toEqual(['hawser.dev', 'rabbitmq.com']);
  expect(JSON.parse(read(folder, 'rabbitmq.com/superstream_v1alpha1.json'))).toMatchObject({
    $schema: expect.any(String),
    description: expect.stringContaining('partitioned stream'),
  });
  const refused = await hawser([
    'manifests',
    'schemas',
    '--output-dir',
    join(folder, 'rabbitmq.com/queue_v1beta1.json'),
  ]);
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('cannot be written') });
});
