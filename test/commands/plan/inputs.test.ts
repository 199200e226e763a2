import { describe, expect, it } from 'vitest';
import { passedOver } from '../../../src/commands/files/inputs.ts';
import { stringifyJson } from '../../../src/data/json.ts';
import { toYaml, toYamlStream } from '../../../src/manifests/yaml.ts';
import { named, secret } from '../../providers/rabbitmq/manifests.ts';
import { inputsOf } from '../support.ts';
import { readingWith } from '../validate/support.ts';

const { kinds } = await readingWith();
const objectsIn = (text) => {
  const { inputs, faults } = inputsOf(text);
  expect(faults).toEqual([]);
  return inputs.map(({ object }) => object);
};
const OBJECTS = [named('Queue', 'a'), named('Queue', 'b', { arguments: { 'x-max-length': 2n ** 62n } })];

it("an object gets its CRD's defaults and a namespace, and a Secret its data", () => {
  expect(objectsIn(toYamlStream([OBJECTS[0], secret('s', { password: 'é' })]))).toMatchObject([
    { metadata: { namespace: 'default' }, spec: { vhost: '/' } },
    { data: { password: 'w6k=' } },
  ]);
});

it.each([
  ['a List', toYaml({ apiVersion: 'v1', kind: 'List', items: OBJECTS })],
  ['a QueueList in JSON', stringifyJson({ kind: 'QueueList', items: OBJECTS })],
  ['a JSON array', stringifyJson(OBJECTS)],
  ['JSON lines', OBJECTS.map(stringifyJson).join('\n')],
  ['an object given twice alike', toYamlStream([...OBJECTS, OBJECTS[0]])],
  [
    'an empty List, and what is no object',
    toYamlStream([{ kind: 'List', items: null }, { replicas: 2 }, 'text', ...OBJECTS]),
  ],
])('%s reads as the plain documents do', (_, text) => {
  expect(objectsIn(text)).toEqual(objectsIn(toYamlStream(OBJECTS)));
});

describe('faults', () => {
  it('come all at once, each with its line and field', () => {
    const text = `apiVersion: rabbitmq.com/v1beta1
kind: Queue
metadata:
  name: Orders
  annotation: {}
  labels:
    tier: 1
spec:
  name: no
  durabel: true
sepc: {}
---
apiVersion: rabbitmq.com/v1
kind: Queue
---
kind: List
items:
  - apiVersion: rabbitmq.com/v1beta1
    kind: Vhost
    metadata:
      name: shop
      annotations:
        hawser.dev/deletion-policy: keep
    spec: { name: shop, rabbitmqClusterReference: {} }
---
apiVersion: v1
kind: Secret
metadata: { name: login }
data: { password: not-encoded }
stringData: { username: 0123 }
`;
    expect(inputsOf(text).faults.sort(new Intl.Collator('en', { numeric: true }).compare))
      .toMatchInlineSnapshot(`
        [
          "f:4: metadata.name must be a DNS name: lower-case letters, digits and inner hyphens, not "Orders"",
          "f:5: metadata.annotation is not a known field; did you mean "annotations"?",
          "f:7: metadata.labels.tier must be text; put it in quotes",
          "f:8: spec.rabbitmqClusterReference is required",
          "f:9: spec.name must be string, not false; put it in quotes",
          "f:10: spec.durabel is not a known field; did you mean "durable"?",
          "f:11: sepc is not a known field; did you mean "spec"?",
          "f:13: this must be apiVersion rabbitmq.com/v1beta1, kind Queue",
          "f:23: Annotation hawser.dev/deletion-policy is "keep"; the choices are guarded, delete, retain",
          "f:24: spec.rabbitmqClusterReference: exactly one of name and connectionSecret must be set",
          "f:29: data.password is not base64; plain text goes in stringData",
          "f:30: stringData.username must be text; put it in quotes",
        ]
      `);
  });

  it('include an object that is defined twice differently', () => {
    const { faults } = inputsOf(toYamlStream([OBJECTS[0], named('Queue', 'a', { durable: true })]));
    expect(faults).toEqual([
      expect.stringMatching(/^f:\d\d: Queue default\/a is already defined differently at f:2$/),
    ]);
  });
});

it('other kinds are passed over by name, since one may be a misspelling', () => {
  const misspelt = [named('Qeueu', 'a'), named('Qeueu', 'b')];
  const { inputs } = inputsOf(toYamlStream([...misspelt, secret('s'), ...OBJECTS]));
  expect(passedOver(inputs, kinds)).toEqual(['Passed over other kinds: Qeueu of rabbitmq.com/v1beta1 (f:2)']);
  expect(passedOver(inputs.slice(2), kinds)).toEqual([]);
});
