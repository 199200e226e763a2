import { createHash } from 'node:crypto';
import { expect, test } from 'vitest';
import { planMarkdown } from '../../../src/cli/output/plan-markdown.ts';
import { plan } from '../../commands/support.ts';
import { chart, object, openArmada, secret, WEB, withMetadata } from './support.ts';

const claim = (name, annotations) =>
  withMetadata(object('v1', 'PersistentVolumeClaim', name), { annotations });
const pod = (env) => object('v1', 'Pod', 'tool', { spec: { containers: [{ name: 'main', env }] } });

async function preview(w, ...objects) {
  const runs = w.runs();
  const [entry] = (await plan(w.bed, objects)).objects;
  expect(w.runs()).toEqual(runs);
  const changes = entry.changes.map(({ path, observed, desired }) =>
    desired === undefined ? path : `${path}: ${observed} -> ${desired}`,
  );
  return { ...entry, changes, steps: entry.steps.slice(1) };
}

test('a plan names what an upgrade adds, changes and removes, and marks the loss of a claim', async () => {
  const w = await openArmada();
  w.cluster.install({ apiVersion: 'v1', kind: 'PersistentVolumeClaim', plural: 'persistentvolumeclaims' });
  const app = (image, file, extra) => chart('app', { values: { image, config: { file }, extra } });
  const level = { name: 'LEVEL', value: 'info' };
  await w.apply(
    app('web:1', 'a\nb\nc', [
      pod([level]),
      secret('login', { pin: '1' }),
      claim('data'),
      claim('kept', { 'helm.sh/resource-policy': 'keep' }),
    ]),
  );
  const next = app('web:2', 'a\nB\nc', [
    pod([{ name: 'MODE', value: 'fast' }, level]),
    secret('login', { pin: '2' }),
    secret('new', { pin: '3' }),
  ]);
  expect(await preview(w, next)).toMatchObject({
    action: 'update',
    destructive: true,
    steps: [
      'delete PersistentVolumeClaim data, and the data in it (destructive)',
      'leave PersistentVolumeClaim kept behind, by its helm.sh/resource-policy',
    ],
    changes: [
      'ConfigMap/app.data.file: …b… -> …B…',
      'Deployment/app.spec.template.spec.containers[main].image: web:1 -> web:2',
      'Pod/tool.spec.containers[main].env[MODE]: (not set) -> {"name":"MODE","value":"fast"}',
      'Secret/login.data.pin',
      'Secret/new: absent -> present',
      'PersistentVolumeClaim/data: present -> absent',
    ],
  });
});

test('whatever is made from a referenced value or a password is hidden, old and new', async () => {
  const w = await openArmada();
  w.helm.charts.set(WEB, {
    version: '1',
    render({ level, isOld, ...secrets }) {
      const [login, password] = [secrets.login, secrets.password].map(String);
      const data = {
        level,
        upper: login.toUpperCase(),
        [`user-${login}`]: 'yes',
        dsn: `db:${password}`,
        sum: createHash('md5').update(login).digest('hex'),
      };
      return [object('v1', 'ConfigMap', 'app', { data: { ...data, ...(isOld && { dropped: data.sum }) } })];
    },
  });
  const app = (values) => chart('app', { values, values_from: [{ kind: 'Secret', name: 'db' }] });
  await w.apply(
    secret('db', { 'values.yaml': 'login: hunter2' }),
    app({ level: 'info', password: 'first', isOld: true }),
  );
  const edited = { ...secret('db'), data: { 'values.yaml': btoa('login: hunter3') } };
  const { changes } = await preview(w, app({ level: 'debug', password: 'second', isOld: false }), edited);
  expect(changes.map((change) => change.replace('ConfigMap/app.data', ''))).toEqual([
    '.level: info -> debug',
    '.upper',
    '["*"]',
    '.dsn',
    '.sum',
    '["*"]',
    '.dropped',
  ]);
});

test('a value that came from a Secret stays hidden when the manifest takes its place', async () => {
  const w = await openArmada();
  const values = { config: { login: 'guest' } };
  const values_from = [{ kind: 'Secret', name: 'db', values_key: 'login', target_path: 'config.login' }];
  await w.apply(secret('db', { login: 'hunter2' }), chart('app', { values, values_from }));
  expect((await preview(w, chart('app', { values }))).changes).toEqual([
    'ConfigMap/app.data.login: (hidden) -> guest',
  ]);
});

test('so does what was made from it, in a field that becomes plain', async () => {
  const w = await openArmada();
  w.helm.charts.set(WEB, {
    version: '1',
    render({ url }) {
      const made = url && {
        sum: createHash('md5').update(url).digest('hex'),
        auth: btoa(`u:${new URL(url).password}`),
        part: new URL(url).password,
        image: 'web:stable',
      };
      const data = { sum: 'none', auth: 'none', part: 'none', image: 'web:2', ...made };
      return [object('v1', 'ConfigMap', 'app', { data })];
    },
  });
  const values_from = [{ kind: 'Secret', name: 'db', values_key: 'url', target_path: 'url' }];
  await w.apply(secret('db', { url: 'amqp://u:fish@mq' }), chart('app', { values_from }));
  const { changes } = await preview(w, chart('app'));
  expect(changes.map((change) => change.replace('ConfigMap/app.data', ''))).toEqual([
    '.sum: (hidden) -> none',
    '.auth: (hidden) -> none',
    '.part: (hidden) -> none',
    '.image: web:stable -> web:2',
  ]);
});

test('what a template looks up is hidden, also once the next chart no longer does', async () => {
  const w = await openArmada();
  const rendering = (data) => [object('v1', 'ConfigMap', 'app', { data })];
  w.helm.charts.set(WEB, {
    version: '{{ lookup "v1" "Secret" "shop" "db" }}',
    render({ level }, _, lookup) {
      const login = atob(lookup(secret('db'))?.data.login ?? '');
      return rendering({ level, dsn: `${login}@db`, dropped: login });
    },
  });
  const app = (level) => chart('app', { values: { level } });
  await w.apply(secret('db', { login: 'hunter2' }), app('info'));
  w.cluster.apply(secret('db', { login: 'hunter3' }));
  const changes = async () =>
    (await preview(w, app('debug'))).changes.map((change) => change.replace('ConfigMap/app.data', ''));
  expect(await changes()).toEqual(['.level: info -> debug', '.dsn', '.dropped']);

  w.helm.charts.set(WEB, { version: '2', render: ({ level }) => rendering({ level, dsn: 'db' }) });
  expect(await changes()).toEqual(['.level: info -> debug', '.dsn: (hidden) -> db', '.dropped']);
});

test('a claim that goes from a chart which may be rolled back is left', async () => {
  const w = await openArmada();
  w.cluster.install({ apiVersion: 'v1', kind: 'PersistentVolumeClaim', plural: 'persistentvolumeclaims' });
  await w.apply(chart('app', { values: { extra: [claim('data')] } }));
  const { steps, destructive } = await preview(w, chart('app', { remediation: { rollback: true } }));
  expect([steps, Boolean(destructive)]).toEqual([
    ['leave PersistentVolumeClaim data behind, since a rollback would need it'],
    false,
  ]);
});

test('a key that is made from a referenced value is hidden, and a plain value that goes is not', async () => {
  const w = await openArmada();
  await w.apply(
    secret('db', { 'values.yaml': 'login: hunter2' }),
    chart('app', { values: { config: { a: 'b' } } }),
  );
  w.helm.charts.set(WEB, {
    version: '2',
    render: ({ login }) => [object('v1', 'ConfigMap', 'app', { data: { [login.toUpperCase()]: 'yes' } })],
  });
  expect((await preview(w, chart('app', { values_from: [{ kind: 'Secret', name: 'db' }] }))).changes).toEqual(
    ['ConfigMap/app.data["*"]', 'ConfigMap/app.data.a: b -> (not set)', 'Deployment/app: present -> absent'],
  );
});

test('the claims of a failed revision, and of replicas that take theirs along, are marked too', async () => {
  const w = await openArmada();
  w.cluster.install({ apiVersion: 'v1', kind: 'PersistentVolumeClaim', plural: 'persistentvolumeclaims' });
  const store = (replicas) =>
    object('apps/v1', 'StatefulSet', 'store', {
      spec: {
        replicas,
        volumeClaimTemplates: [claim('disk')],
        persistentVolumeClaimRetentionPolicy: { whenScaled: 'Delete' },
      },
    });
  const app = (...extra) => chart('app', { values: { extra }, remediation: { max_tries: 1 } });
  await w.apply(app(store(3)));
  w.helm.hook = () => {
    const annotations = { 'meta.helm.sh/release-name': 'app', 'meta.helm.sh/release-namespace': 'shop' };
    w.cluster.apply(claim('tried', annotations));
    throw new Error('a hook failed');
  };
  await w.apply(app(store(3), claim('tried')));
  expect((await preview(w, app(store(2)))).steps).toEqual([
    'scale StatefulSet store down, and delete the claims of the replicas that go (destructive)',
    'delete PersistentVolumeClaim tried, and the data in it (destructive)',
  ]);
});

test('what crd_policy does is shown, and a field that a CRD loses is marked', async () => {
  const w = await openArmada();
  const crd = (name, ...fields) => {
    const spec = { properties: Object.fromEntries(fields.map((one) => [one, { type: 'string' }])) };
    const versions = [{ name: 'v1', schema: { openAPIV3Schema: { properties: { spec } } } }];
    const kind = 'CustomResourceDefinition';
    return { apiVersion: 'apiextensions.k8s.io/v1', kind, metadata: { name }, spec: { versions } };
  };
  await w.apply(chart('app'));
  for (const name of ['same', 'wider', 'narrower']) w.cluster.apply(crd(name, 'a', 'b'));
  const crds = [crd('new'), crd('same', 'a', 'b'), crd('wider', 'a', 'b', 'c'), crd('narrower', 'a')];
  w.helm.charts.set(WEB, { ...w.helm.charts.get(WEB), crds });
  expect((await preview(w, chart('app', { crd_policy: 'create' }))).steps).toEqual([
    'create CustomResourceDefinition new',
  ]);
  expect(await preview(w, chart('app', { crd_policy: 'update' }))).toMatchObject({
    destructive: true,
    steps: [
      'create CustomResourceDefinition new',
      'update CustomResourceDefinition wider',
      'update CustomResourceDefinition narrower, and drop v1.spec.b from its objects (destructive)',
    ],
  });
});

test('an upgrade that cannot be rendered is not taken for harmless', async () => {
  const w = await openArmada();
  await w.apply(chart('app'));
  expect((await preview(w, chart('app', { values: { image: 'untagged' } }))).steps).toEqual([
    'what it changes or deletes is not known, since it cannot be rendered: execution error: image needs a tag',
  ]);
});

test('a comment puts an upgrade that deletes a claim first, and folds one that does not', async () => {
  const w = await openArmada();
  w.cluster.install({ apiVersion: 'v1', kind: 'PersistentVolumeClaim', plural: 'persistentvolumeclaims' });
  await w.apply(chart('app'), chart('store', { values: { extra: [claim('data')] } }));
  const result = await plan(w.bed, [chart('app', { values: { image: 'web:2' } }), chart('store')]);
  const [first, folded] = planMarkdown(result).split('<details>');
  expect(first).toMatch(/destructive changes[^]*shop\/store[^]*delete PersistentVolumeClaim data/);
  expect(folded).toMatch(/shop\/app[^]*image: web:1 -> web:2/);
});

test("a change that removes a chart's Secret shows what follows from that, and none of its values", async () => {
  const w = await openArmada();
  const from = (optional) => ({ values_from: [{ kind: 'Secret', name: 'db', optional }] });
  const charts = [chart('app', from(true)), chart('strict', from(false))];
  const base = [secret('db', { 'values.yaml': 'config: { login: hunter2 }' }), ...charts];
  await w.apply(...base);
  await w.ready('app', 'strict');
  const comment = planMarkdown(await plan(w.bed, charts, { base }));
  expect(comment).toContain('ConfigMap/app.data.login: (secret) differs');
  expect(comment).not.toMatch(/hunter|upgrade release "strict"/);

  const gone = await plan(w.bed, [], { base });
  expect(gone.objects.map(({ name, action }) => `${action} ${name}`)).toEqual([
    'delete app',
    'delete strict',
  ]);
});
