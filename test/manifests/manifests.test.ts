import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { describe, expect, it } from 'vitest';
import { controllerName, controllerType, finalizerOf } from '../../src/engine/controller.ts';
import { generatedFiles } from '../../scripts/generate/files.ts';
import { parseSelector } from '../../src/manifests/labels.ts';
import { metacontrollerRules, serviceRules } from '../../src/manifests/rbac.ts';
import { PROVIDERS } from '../../src/providers/index.ts';
import { kindsOf } from '../../src/sdk/provider.ts';
import { readSettings } from '../../src/sdk/settings.ts';
import { ROOT } from '../support/needs.ts';

const kindsWith = (flags) =>
  kindsOf(
    PROVIDERS,
    readSettings(
      PROVIDERS.flatMap(({ settings }) => settings),
      flags,
    ),
  );
const kinds = kindsWith({});
const read = (path) => (existsSync(join(ROOT, path)) ? readFileSync(join(ROOT, path), 'utf8') : undefined);

it('the generated files are up to date, and none is left over: run `npm run generate`', () => {
  const files = generatedFiles(PROVIDERS, read);
  expect(Object.keys(files).filter((path) => read(path) !== files[path])).toEqual([]);
  const present = ['metacontroller', 'docs/reference', 'charts/hawser/generated']
    .flatMap((folder) => readdirSync(join(ROOT, folder), { recursive: true, withFileTypes: true }))
    .filter((entry) => entry.isFile())
    .map((entry) => relative(ROOT, join(entry.parentPath, entry.name)));
  expect(present.filter((path) => !(path in files))).toEqual([]);
});

it('no finalizer ever changes, since it is stored on every object', () => {
  const finalizers = (all) =>
    all
      .filter((kind) => kind.finalize)
      .map((kind) => finalizerOf(controllerType(kind), controllerName(kind)));
  expect(finalizers(kindsWith({ kubevirt: true }))).toEqual(finalizers(kinds));
  expect(Math.max(...kinds.map((kind) => `${controllerName(kind)}-12345678`.length))).toBeLessThanOrEqual(43);
  const released = read('test/upgrade/pinned/finalizers.txt').trim().split('\n');
  expect(finalizers(kinds)).toEqual(expect.arrayContaining(released));
});

describe('rights', () => {
  it('hold no wildcard', () => {
    const all = kindsWith({ kubevirt: true });
    expect(JSON.stringify([serviceRules(all), metacontrollerRules(all)])).not.toContain('*');
  });

  it('for plan allow no write', () => {
    const verbs = Object.values(serviceRules(kinds, true))
      .flat()
      .flatMap((rule) => rule.verbs);
    expect(new Set(verbs)).toEqual(new Set(['get', 'list']));
  });

  it('for plan let a prune find the brokers', () => {
    const { clusterWide } = serviceRules(kinds, true);
    expect(clusterWide.find(({ resources }) => resources.includes('rabbitmqclusters')).verbs).toContain(
      'list',
    );
  });
});

it.each([
  ['a=b, c==d', { matchLabels: { a: 'b', c: 'd' } }],
  [
    '!x.dev/a,b',
    {
      matchExpressions: [
        { key: 'x.dev/a', operator: 'DoesNotExist' },
        { key: 'b', operator: 'Exists' },
      ],
    },
  ],
  [
    'a notin (b, c),d!=e',
    {
      matchExpressions: [
        { key: 'a', operator: 'NotIn', values: ['b', 'c'] },
        { key: 'd', operator: 'NotIn', values: ['e'] },
      ],
    },
  ],
  ['a=b,', undefined],
  ['a: b', undefined],
])('the selector "%s" is %j', (text, selector) => {
  expect(parseSelector(text)).toEqual(selector);
});
