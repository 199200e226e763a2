import { describe, expect, test } from 'vitest';
import { asImported } from '../../../src/commands/import.ts';
import { stringifyJson } from '../../../src/data/json.ts';
import { importing } from '../../commands/support.ts';
import {
  annotated,
  chart,
  deployment,
  group,
  member,
  object,
  openArmada,
  secret,
  withMetadata,
} from './support.ts';

const configMap = (name, data) => object('v1', 'ConfigMap', name, { data });
const from = (kind, name, more) => ({ kind, name, ...more });
const password = from('Secret', 'db', { values_key: 'password', target_path: 'config.password' });

test("values are merged in order, under the spec's own, and a target path sets its text over all", async () => {
  const w = await openArmada();
  await w.apply(
    configMap('base', {
      'values.yaml':
        '\uFEFFa: {x: 1, w: 1, z: 1}\r\nlist: [1, 2]\r\nbig: 9007199254740993\r\nusers: [{name: ann}]\r\n',
      empty: '# none',
    }),
    secret('more', { other: '{"a": {"w": 2, "z": 2}, "list": [3]}', pin: '007', text: 'a,b={c}\n' }),
    chart('app', {
      values: { a: { z: 3 }, pin: 'overridden' },
      values_from: [
        from('Secret', 'more', { values_key: 'pin', target_path: 'pin' }),
        from('ConfigMap', 'base'),
        from('ConfigMap', 'base', { values_key: 'empty' }),
        from('Secret', 'absent', { optional: true }),
        from('Secret', 'more', { values_key: 'other' }),
        from('Secret', 'more', { values_key: 'text', target_path: 'users[0].app\\.conf' }),
      ],
    }),
  );
  expect(w.helm.runs.map(({ values }) => values)).toEqual([
    {
      a: { x: 1, w: 2, z: 3 },
      list: [3],
      big: 9007199254740993n,
      pin: '007',
      users: [{ name: 'ann', 'app.conf': 'a,b={c}\n' }],
    },
  ]);
});

test.each([
  [from('ConfigMap', 'none'), 'pending ConfigMapNotFound: Waiting for ConfigMap shop/none'],
  [
    from('Secret', 'db', { optional: true }),
    'error InvalidValues: The key values.yaml of Secret shop/db is missing',
  ],
  [
    from('Secret', 'db', { values_key: 'password' }),
    'is not one YAML map. For a single value, give target_path',
  ],
  [from('Secret', 'db', { values_key: 'binary', target_path: 'a' }), 'is not UTF-8 text'],
  [{ ...password, target_path: 'a..b' }, 'InvalidSpec: spec.values_from[0].target_path must be like'],
])('nothing is installed with %j', async (entry, words) => {
  const w = await openArmada();
  await w.apply(
    { ...secret('db', { password: 'hunter2: [' }), data: { binary: '/w==' } },
    chart('app', { values_from: [entry] }),
  );
  expect([w.says(chart('app')), w.runs()]).toEqual([expect.stringContaining(words), []]);
});

describe('a Secret that two charts of a group share', () => {
  async function open() {
    const w = await openArmada();
    const members = ['first', 'second'].map((name) => member(name, { values_from: [password] }));
    await w.apply(secret('db', { password: 'hunter2' }), ...members, group('all', ['first', 'second']));
    await w.ready('first', 'second');
    w.helm.runs.length = 0;
    return w;
  }

  test('upgrades them in order when it changes', async () => {
    const w = await open();
    w.helm.hook = ({ release }) => void w.cluster.setStatus(deployment(release), { availableReplicas: 0 });
    await w.apply(secret('db', { password: 'hunter3' }));
    await w.bed.advance(10_000);
    expect([w.runs(), w.says(chart('second'))]).toEqual([
      ['upgrade first'],
      expect.stringContaining('ArmadaChart first, which comes first'),
    ]);
    await w.ready('first');
    await w.bed.advance(10_000);
    expect([w.runs(), w.cluster.get(configMap('second')).data]).toEqual([
      ['upgrade first', 'upgrade second'],
      { password: 'hunter3' },
    ]);
  });

  test('upgrades nothing for a new label, or when it is deleted', async () => {
    const w = await open();
    await w.apply(withMetadata(secret('db', { password: 'hunter2' }), { labels: { team: 'shop' } }));
    await w.remove(secret('db'));
    expect([w.runs(), w.status(chart('first'))]).toMatchObject([
      [],
      { actual_state: 'deployed', warnings: ['Waiting for Secret shop/db'] },
    ]);
  });
});

test("a release's digest does not confirm a guess at a Secret's values", async () => {
  const w = await openArmada();
  const reading = (name, source) => chart(name, { values_from: [from('Secret', source)] });
  const charts = [reading('app', 'db'), reading('colleague', 'db'), reading('guesser', 'guess')];
  await w.apply(...['db', 'guess'].map((name) => secret(name, { 'values.yaml': 'pin: 1234' })), ...charts);
  const [ours, sameSecret, sameValues] = charts.map((one) => w.status(one).release.digest);
  expect(sameSecret).toBe(ours);
  expect(sameValues).not.toBe(ours);
});

test('no referenced value reaches a status or an event', async () => {
  const w = await openArmada();
  const app = annotated(chart('app', { values_from: [from('Secret', 'db')] }), 'drift-policy', 'report');
  const shown = () => stringifyJson([w.cluster.get(app), w.cluster.events(app)]);
  await w.apply(secret('db', { 'values.yaml': 'replicas: 48213' }), app);
  w.cluster.patch(deployment('app'), { spec: { replicas: 1 } });
  await w.ready('app');
  expect(w.status(app).drift).toEqual([{ path: 'Deployment/app.spec.replicas' }]);
  expect(shown()).not.toContain('48213');

  w.helm.hook = ({ values }) => Promise.reject(new Error(`cannot use ${values.db.password}`));
  await w.apply(secret('db', { 'values.yaml': 'db: {password: correct-horse}' }));
  expect(w.says(app)).toContain('cannot use [value]');
  expect(shown()).not.toContain('correct-horse');
});

test.each(['Secret', 'ConfigMap'])("the password in a %s's URL reaches no log or Lease", async (kind) => {
  const w = await openArmada();
  const values = { 'values.yaml': 'url: postgres://ann:hunter2@db' };
  w.helm.hook = () => Promise.reject(new Error('cannot log in with hunter2'));
  await w.apply(
    kind === 'Secret' ? secret('db', values) : { ...configMap('db'), data: values },
    chart('app', { values_from: [from(kind, 'db')] }),
  );
  const shown = stringifyJson([w.bed.logs, w.cluster.list().filter(({ kind: other }) => other === 'Lease')]);
  expect(shown).toContain('cannot log in with');
  expect(shown).not.toContain('hunter2');
});

test('an import moves what looks like a password into a Secret, and Helm gets the same values', async () => {
  const w = await openArmada();
  const plain = { image: 'web:1', manifests: { secret_db: true }, passive: 'yes' };
  const values = {
    ...plain,
    db: { host: 'db', password: 'hunter2', url: 'mysql://ann:hunter2@db' },
    env: [
      { name: 'API_TOKEN', value: 'hunter2' },
      { name: 'LEVEL', value: '1' },
    ],
  };
  const value = { schema: 'armada/Chart/v1', metadata: { name: 'app' }, data: chart('app', { values }).spec };
  expect(stringifyJson(await importing(w.bed, { values: [value] }))).not.toContain('hunter2');

  const { manifests } = await importing(w.bed, { values: [value], includeSecrets: true });
  expect(manifests[1].spec.values).toEqual({ ...plain, db: { host: 'db' } });
  await w.apply(...manifests.map((one) => asImported(one, w.bed.kinds, 'shop')), group('all', ['app']));
  expect(w.helm.runs[0].values).toEqual(values);
});
