import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { chartYaml, writeFiles } from '../../io/helm/fixtures.ts';
import { ref } from '../../support/cluster.ts';
import { lacks } from '../../support/needs.ts';
import { output, temporaryFolder } from '../../support/process.ts';
import { NEEDS, readiness, startArmada } from './support.ts';

const PASSWORD = 'swordfish';
const FOUND = '(dig "data" "password" "" (lookup "v1" "Secret" .Release.Namespace "db") | b64dec)';
/** No Secret holds this as it is. */
const DERIVED = `(${FOUND} | upper)`;

describe.skipIf(lacks(...NEEDS)).concurrent("a template's error, with the real Helm", () => {
  let stack, t;
  beforeAll(async () => {
    stack = await startArmada();
    t = await stack.tenant('shop');
    const login = (name, password) => ({ ...ref('v1', 'Secret', name, 'shop'), stringData: { password } });
    await stack.cluster.apply([
      login('db', PASSWORD),
      { ...ref('v1', 'Secret', 'settings', 'shop'), stringData: { sslmode: 'required' } },
      login('given', PASSWORD.split('').reverse().join('-')),
    ]);
  });
  afterAll(() => stack?.stop());

  async function failing(name, template, spec) {
    writeFiles(join(stack.root, name), { 'Chart.yaml': chartYaml('app'), 'templates/a.yaml': template });
    const chart = t.chart(name, { source: { type: 'local', location: stack.root, subpath: name }, ...spec });
    await stack.cluster.apply(chart);
    const live = await t.reaches(chart, 'failed');
    expect(JSON.stringify([live, await stack.cluster.events(chart), stack.hawser.log()])).not.toMatch(
      new RegExp(PASSWORD, 'i'),
    );
    return readiness(live).message;
  }

  test.each([
    ['fail', `{{ fail (printf "cannot use %s here" ${DERIVED}) }}`, '): cannot use [value] here'],
    ['required', `{{ with ${DERIVED} }}{{ required . nil }}{{ end }}`, 'at (app/templates/a.yaml:1:'],
    ['range', `{{ range ${DERIVED} }}{{ end }}`, "range can't iterate over [value]"],
    ['tpl', `{{ tpl (printf "{{ %s }}" ${DERIVED}) . }}`, 'app/templates/a.yaml:1:3'],
    ['yaml', `a: *{{ ${DERIVED} }}`, 'YAML parse error on app/templates/a.yaml'],
    ['kind', `{ apiVersion: v1, kind: "{{ ${FOUND} }}", metadata: { name: a } }`, 'unable to build'],
  ])('shows nothing that it looked up: %s', async (name, template, shown) => {
    expect(await failing(name, template)).toContain(shown);
  });

  test('shows nothing that it made of a secret value', async () => {
    const template = '{{ fail (printf "cannot use %s" (splitList "-" .Values.key | reverse | join "")) }}';
    const values_from = [{ kind: 'Secret', name: 'given', values_key: 'password', target_path: 'key' }];
    expect(await failing('derived', template, { values_from })).toContain('): cannot use [value]');
  });

  test('keeps the words of a packaged subchart', async () => {
    const sub = writeFiles(join(temporaryFolder('sub'), 'db'), {
      'Chart.yaml': chartYaml('db'),
      'templates/a.yaml': `{{ fail (printf "Rotate %s-primary first:\\n%s" .Release.Name ${DERIVED}) }}`,
    });
    await output('helm', ['package', sub, '--destination', join(stack.root, 'parent/charts')]);
    expect(await failing('parent', '')).toMatch(/: Rotate parent-primary first: \[value\]$/);
  });

  test("keeps Go's words", async () => {
    expect(await failing('typo', '{{ .Values.image.tag }}')).toMatch(
      /a.yaml:1:\d+:? executing "app\/templates\/a.yaml" at <.Values.image.tag>: nil pointer evaluating interface {}.tag$/,
    );
  });

  test.each([
    ['right', '{{ lookup "v1" "Node" "" "" }}', 'shop:armada-deployer" cannot list resource "nodes"'],
    ['template', '{{ include "common.labels" . }}', 'no template "common.labels"'],
  ])('names the %s that is missing', async (name, template, shown) => {
    expect(await failing(`no-${name}`, template)).toContain(shown);
  });

  test('is shown whole if no secret went into it', async () => {
    const template = `{{ $_ := ${FOUND} }}{{ required "host is required" .Values.host }}`;
    expect(await failing('plain', template)).toMatch(/a.yaml:1:\d+\): host is required$/);
  });
});
