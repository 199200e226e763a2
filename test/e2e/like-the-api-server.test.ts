import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { isSelected } from '../../src/sdk/kube/selectors.ts';
import { withDefaults } from '../../src/sdk/schema.ts';
import { CLUSTER_NEEDS, startCluster } from '../support/cluster.ts';
import { lacks } from '../support/needs.ts';

// `plan` and the simulated API server share these two functions, so a fault in them would pass every other test.

const text = { type: 'string' };
const withSize = { type: 'object', properties: { size: { type: 'integer', default: 3 }, note: text } };
const SPEC = {
  type: 'object',
  properties: {
    name: text,
    vhost: { ...text, default: '/' },
    count: { type: 'integer' },
    on: { type: 'boolean' },
    nullable: { ...text, nullable: true, default: 'unset' },
    optional: withSize,
    always: { ...withSize, default: {} },
    list: { type: 'array', items: withSize },
    map: { type: 'object', additionalProperties: withSize },
    free: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true },
  },
};
const CRD = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: 'samples.test.dev' },
  spec: {
    group: 'test.dev',
    scope: 'Namespaced',
    names: { kind: 'Sample', plural: 'samples' },
    versions: [
      {
        name: 'v1',
        served: true,
        storage: true,
        selectableFields: ['name', 'vhost', 'count', 'on'].map((name) => ({ jsonPath: `.spec.${name}` })),
        schema: { openAPIV3Schema: { type: 'object', properties: { spec: SPEC } } },
      },
    ],
  },
};

describe.skipIf(lacks(...CLUSTER_NEEDS))('as a real API server does', () => {
  let cluster, stored;
  const create = (spec, { labels, query = '' } = {}) =>
    cluster.request('POST', `/apis/test.dev/v1/namespaces/default/samples${query}`, {
      apiVersion: 'test.dev/v1',
      kind: 'Sample',
      metadata: { generateName: 's', labels },
      spec,
    });

  beforeAll(async () => {
    cluster = await startCluster();
    await cluster.apply(CRD);
    stored = [
      await create({}),
      await create({ name: '', count: 0, on: false }, { labels: { team: '' } }),
      await create({ name: 'a', vhost: 'shop', count: 7, on: true }, { labels: { team: 'a', tier: 'db' } }),
      await create({ name: 'a,b=c\\d' }, { labels: { team: 'b' } }),
    ];
  });
  afterAll(() => cluster?.stop());

  it.each([
    {},
    { vhost: '', name: null },
    { vhost: null, nullable: null, optional: null, always: null },
    { optional: {}, always: { size: 0, note: null } },
    { list: [{}, { size: null }, { size: 1 }], map: { a: {}, b: null, constructor: {} } },
    { free: { a: null, b: { size: null } } },
  ])('withDefaults fills in %j', async (spec) => {
    expect(withDefaults(SPEC, spec)).toEqual((await create(spec, { query: '?dryRun=All' })).spec);
  });

  it.each([
    ...['team', 'team=a', 'team==a', 'team=', 'team!=a', 'team,tier!=db'].map((labelSelector) => ({
      labelSelector,
    })),
    ...[
      'spec.name=',
      'spec.name!=',
      'spec.name=a,spec.vhost=shop',
      'spec.name=a\\,b\\=c\\\\d',
      'spec.vhost=/',
      'spec.count=0',
      'spec.count=',
      'spec.on=false',
    ].map((fieldSelector) => ({ fieldSelector })),
    { labelSelector: 'team', fieldSelector: 'spec.vhost=/' },
  ])('isSelected picks by %j', async (selectors) => {
    const names = (objects) => objects.map(({ metadata }) => metadata.name).sort();
    const listed = names(await cluster.list('test.dev/v1', 'Sample', 'default', selectors));
    expect(listed).not.toEqual([]);
    expect(names(stored.filter((object) => isSelected(object, selectors)))).toEqual(listed);
  });
});
