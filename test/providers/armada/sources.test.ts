import { expect, test } from 'vitest';
import { webChart } from '../../../src/sandbox/armada/setup.ts';
import { annotated, chart, openArmada, secret, WEB } from './support.ts';

const location = 'oci://registry.example.com/charts/web';
const app = (more) =>
  chart('app', { source: { type: 'oci', location, secret_ref: { name: 'login' }, ...more } });
const artifact = { version: '1.2.0+build.7', digest: `sha256:${'fb'.repeat(32)}` };

async function open() {
  const w = await openArmada();
  w.helm.charts.set(location, { ...webChart(), artifact, password: 'open sesame' });
  return w;
}

test('a chart says what is wrong with its login, and then which version and digest it has installed', async () => {
  const w = await open();
  await w.apply(app());
  expect(w.says(app())).toBe('pending SecretNotFound: Waiting for Secret shop/login');
  await w.apply(secret('login', { user: 'ann' }));
  expect(w.says(app())).toContain('error InvalidSecret: Secret shop/login has no username and password');
  await w.apply(secret('login', { username: 'ann', password: 'wrong' }));
  expect(w.says(app())).toBe('error SourceUnauthorized: The source refuses access: the server answered 401');
  await w.apply(secret('login', { username: 'ann', password: 'open sesame\n' }));
  await w.ready('app');
  expect(w.status(app()).release).toMatchObject({
    version: artifact.version,
    source_digest: artifact.digest,
  });

  await w.apply(secret('login', { password: 'expired' }));
  expect(w.status(app())).toMatchObject({
    actual_state: 'deployed',
    warnings: [expect.stringContaining('refuses access')],
  });
  expect(w.runs()).toEqual(['install app']);

  await w.apply(chart('app', { source: { type: 'local', location: WEB }, values: { replicas: 2 } }));
  expect(w.status(app()).release).toEqual({
    name: 'app',
    namespace: 'shop',
    revision: 2,
    digest: expect.any(String),
  });
});

test("a pull Secret gives the login of the source's host, and of no other", async () => {
  const w = await open();
  const config = (server) =>
    secret('login', {
      '.dockerconfigjson': JSON.stringify({ auths: { [server]: { auth: btoa('ann:open sesame') } } }),
    });
  await w.apply(config('other.example.com'), app());
  expect(w.says(app())).toContain('InvalidSecret');
  await w.apply(config('https://registry.example.com/v1/'));
  expect(w.runs()).toEqual(['install app']);
});

test('fields of another type of source are named', async () => {
  const w = await open();
  await w.apply(
    chart('app', { source: { type: 'local', location: WEB, version: '1.x', secret_ref: { name: 'login' } } }),
  );
  expect(w.status(app()).warnings).toEqual([
    'spec.source.secret_ref is not acted on',
    'spec.source.version is not acted on',
  ]);
});

test('a deployed chart whose fetch outlasts its check looks again soon, however long its interval', async () => {
  const w = await openArmada();
  const seldom = annotated(chart('app'), 'interval', '1h');
  await w.apply(seldom);
  await w.ready('app');
  w.helm.charts.set(WEB, webChart('2.0.0'));
  w.helm.isFetching = true;
  await w.apply(annotated(seldom, 'reconcile-requested-at', 'now'));
  w.helm.isFetching = false;
  await w.bed.advance(10_000);
  expect(w.runs()).toEqual(['install app', 'upgrade app']);
});
