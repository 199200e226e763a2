import { join } from 'node:path';
import { expect, it } from 'vitest';
import { withExportTimeout } from '../../src/commands/import.ts';
import { stringifyJson } from '../../src/data/json.ts';
import { runScript } from '../../src/engine/run-script.ts';
import { httpRead } from '../../src/sdk/requests.ts';
import { folderWith, hawser } from '../support/cli.ts';
import { parseManifests } from '../support/kube-api.ts';
import { onPorts, QUEUE } from './on-ports.ts';
import { BROKER, RABBITMQ } from './sites.ts';

it('import prints retained manifests whose plan is empty, and Secrets only when asked', async () => {
  const { bed, broker, url, connection } = await onPorts();
  await bed.apply(connection, QUEUE);
  broker.api('PUT', 'users/clerk', { tags: '', password: 'a-password' });
  const hash = broker.api('GET', 'users/clerk').body.password_hash;
  const password = join(folderWith({ password: '\uFEFFguest\r\n' }), 'password');
  const args = [
    'import',
    'rabbitmq',
    '--url',
    url,
    '--username=guest',
    '--password-file',
    password,
    '--connection-secret=rabbitmq',
    '-n',
    'shop',
  ];
  const [bare, whole] = await Promise.all([hawser(args), hawser([...args, '--include-secrets'])]);

  const metadata = { namespace: 'shop', annotations: { 'hawser.dev/deletion-policy': 'retain' } };
  expect(parseManifests(bare.stdout)).toMatchObject([
    { kind: 'Queue', metadata, spec: QUEUE.spec },
    { kind: 'User', metadata },
  ]);
  for (const hidden of ['guest', hash]) expect(bare.stdout + bare.stderr).not.toContain(hidden);
  expect(await hawser(['plan', '-f', '-'], { input: whole.stdout })).toEqual({
    code: 0,
    stdout: expect.stringMatching(/^No cluster was read.*\n\nPlan: 2 in sync.\n$/),
    stderr: '',
  });
});

it('import says so when its namespace comes from HAWSER_NAMESPACE', async () => {
  const input = stringifyJson({ vhosts: [{ name: 'shop' }] });
  const run = (...more) =>
    hawser(['import', 'rabbitmq', '-f', '-', '--connection-secret=rabbitmq', ...more], {
      input,
      env: { HAWSER_NAMESPACE: 'ops' },
    });
  const [unnamed, told] = await Promise.all([run(), run('-n', 'shop')]);
  expect(unnamed.stderr).toContain('in namespace ops, from HAWSER_NAMESPACE');
  expect(told.stderr).not.toContain('HAWSER_NAMESPACE');
  expect(parseManifests(told.stdout)).toMatchObject([{ metadata: { namespace: 'shop' } }]);
});

it('import waits longer for an export than a hook would', async () => {
  const { bed } = RABBITMQ.start();
  const timeouts = [];
  bed.intercept = (request, deliver) => (timeouts.push(request.timeout), deliver());
  await runScript(httpRead({ url: `${BROKER}/api/definitions` }), withExportTimeout(bed.runtime.io));
  expect(timeouts).toEqual([60_000]);
});
