import { expect, test } from 'vitest';
import { withoutValues } from '../../../src/providers/armada/kinds/chart/secrecy.ts';
import { importing } from '../../commands/support.ts';
import { chart, object, openArmada, secret, WEB, withMetadata } from './support.ts';

test.each([
  ['port: Invalid value: 73914: must be lower', 'port: Invalid value: [value]: must be lower'],
  ['selector: Invalid value: {"a":"x: y"}: immutable', 'selector: Invalid value: [value]'],
  ['.ports[port=73914,protocol="TCP"].x: unknown', '.ports[port=[value],protocol="[value]"].x: unknown'],
  [`at '/key': 'abc' does not match pattern '^x'`, `at '/key': '[value]' does not match pattern '^x'`],
  [`at '/pin': maximum: got 73,914, want 5`, `at '/pin': maximum: got [value], want 5`],
  ['cannot unmarshal !!str `abc` into int', 'cannot unmarshal !!str `[value]` into int'],
  ['error calling atoi: parsing "a\\"bc', 'error calling atoi: parsing "[value]"'],
  ['execution error at (a.yaml:1:7): cannot use pw1.', 'execution error at (a.yaml:1:7): cannot use [value]'],
])('a rejected value is dropped from: %s', (words, shown) => {
  expect(withoutValues(words, { values: { password: 'pw1', replicas: 1 } }, [])).toBe(shown);
});

test.each([
  'secrets "db" is forbidden: User "deployer" cannot get resource "secrets" in API group "" in the namespace "shop"',
  'apply failed for object shop/web apps/v1, Kind=Deployment: Deployment.apps "web" is invalid',
  'resource mapping not found for name: "web" namespace: "shop" from ""',
  "yaml: line 7: could not find expected ':'",
  'no matches for kind "Widget" in version "example.com/v1"',
  'template: app/a.yaml:1:7: executing "app/a.yaml" at <.Values.x.y>: nil pointer evaluating interface {}.y',
  'ConfigMap "app" in namespace "shop" exists: missing key "app.kubernetes.io/managed-by": must be set to "Helm"',
])('names stay in: %s', (words) => {
  expect(withoutValues(words, { values: { replicas: 1 } }, [])).toBe(words);
});

test('a number is dropped as Go prints it', () => {
  expect(withoutValues('cannot use 9.8765432e+07', { values: { pin: 98765432 } }, [])).toBe(
    'cannot use [value]',
  );
});

test('the kind and name of a manifest among the values stay, and its data does not', () => {
  const extraObjects = [
    { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'login' }, data: { a: 'hunter2' } },
  ];
  expect(withoutValues('Secret "login" exists, with hunter2', { values: { extraObjects } }, [])).toBe(
    'Secret "login" exists, with [value]',
  );
});

test("a webhook's refusal shows no Secret of the namespace", async () => {
  const w = await openArmada();
  w.cluster.apply(secret('db', { password: 'swordfish' }));
  w.helm.hook = () => Promise.reject(new Error('denied the request: swordfish is too weak'));
  await w.apply(chart('app'));
  expect(w.says(chart('app'))).toContain('denied the request: [value] is too weak');
});

async function refused(words, values, prepare = () => {}) {
  const w = await openArmada();
  prepare(w);
  w.helm.hook = () => Promise.reject(new Error(words));
  await w.apply(chart('app', { values }));
  return w.says(chart('app'));
}

test.each([
  ['an object', {}],
  ['a hook', { 'helm.sh/hook': 'pre-install' }],
])('nor a Secret that the chart has rendered as %s, from whatever it found', async (_, annotations) => {
  const login = withMetadata(secret('login', { password: 'swordfish' }), { annotations });
  const said = await refused('denied the request: swordfish is too weak', {}, ({ helm }) =>
    helm.charts.set(WEB, { version: '1', render: () => [login] }),
  );
  expect(said).toContain('denied the request: [value] is too weak');
});

test.each([
  'admission webhook "policy.example.com" denied the request',
  "ValidatingAdmissionPolicy 'strong' with binding 'strong' denied request",
])('nor a value that the chart has put outside a Secret, where %s', async (denial) => {
  const settings = { ...object('v1', 'ConfigMap', 'settings'), data: { token: 'swordfish' } };
  const said = await refused(`${denial}: token swordfish in settings is too weak`, {}, ({ helm }) =>
    helm.charts.set(WEB, { version: '1', render: () => [settings] }),
  );
  expect(said).toContain('request: token [value] in settings is too weak');
});

test.each([
  [503, 'its words are left out, since the Secrets that they may quote cannot be read'],
  // Helm cannot start without that right, so it has rendered nothing.
  [403, 'the words of Helm'],
])('when the Secrets are answered with %d, a failure says: %s', async (status, shown) => {
  const said = await refused('the words of Helm', {}, ({ bed }) => {
    bed.intercept = ({ path }, deliver) =>
      decodeURIComponent(path).includes('owner!=helm') ? { status, headers: {}, body: '{}' } : deliver();
  });
  expect(said).toContain(shown);
  expect(said.includes('the words of Helm')).toBe(status === 403);
});

test("a Secret's value that is part of an object's name leaves that name whole", async () => {
  const values = { extra: [object('v1', 'Service', 'app-postgresql')] };
  const said = await refused('Service "app-postgresql" is invalid', values, ({ cluster }) =>
    cluster.apply(secret('db', { database: 'postgres' })),
  );
  expect(said).toContain('Service "app-postgresql" is invalid');
});

async function imported(data, includeSecrets) {
  const source = { type: 'git', location: 'https://charts.test/db.git', ...data.source };
  const value = {
    schema: 'armada/Chart/v1',
    metadata: { name: 'db' },
    data: { chart_name: 'db', release: 'db', ...data, source },
  };
  return importing((await openArmada()).bed, { values: [value], includeSecrets });
}

test.each([
  { values: { anything: 'hunter2' } },
  { source: { location: 'https://me:hunter2@charts.test/db.tgz' } },
  { source: { location: 'https://hunter2@charts.test/db.git' } },
  { source: { location: 'https://charts.test/db.tgz?token=hunter2' } },
  { source: { location: 'https://charts.test/db.tgz', proxy_server: 'http://me:hunter2@proxy.test' } },
])('an import prints %j only when asked to, and pauses a chart that lacks it', async (data) => {
  const [bare, whole] = [await imported(data, false), await imported(data, true)];
  expect(JSON.stringify(bare)).not.toContain('hunter2');
  expect(bare.manifests[0].metadata.annotations).toEqual({ 'hawser.dev/paused': 'true' });
  expect(bare.notes[0]).toContain('--include-secrets');
  expect(whole.manifests[0].spec).toMatchObject(data);
  expect(whole.manifests[0].metadata).toEqual({ name: 'db' });
});

test.each(['git@git.test:db.git', 'ssh://git@git.test/db.git'])('%s holds no password', async (location) => {
  expect(await imported({ source: { location } }, false)).toEqual(
    await imported({ source: { location } }, true),
  );
});
