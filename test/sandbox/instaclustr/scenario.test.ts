import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { hawser, NO_CLUSTER } from '../../support/cli.ts';
import { eventually } from '../../support/eventually.ts';
import { CLI } from '../../support/install.ts';
import { ROOT } from '../../support/needs.ts';
import { startProcess } from '../../support/process.ts';

it('the sandbox prints the settings with which the examples can be planned against it', async () => {
  const sandbox = startProcess(process.execPath, [CLI, 'sandbox', '--providers', 'instaclustr'], {
    env: NO_CLUSTER,
  });
  onTestFinished(() => sandbox.kill());
  await eventually(() => expect(sandbox.log()).toMatch(/API_KEY=.+\n/));
  const env = Object.fromEntries(
    [...sandbox.log().matchAll(/export (\w+)=(.+)/g)].map((match) => match.slice(1)),
  );
  expect(env.HAWSER_INSTACLUSTR_URL).toMatch(/^http:\/\/127\.0\.0\.1:/);

  const files = ['kafka', 'topic'].flatMap((name) => ['-f', join(ROOT, `examples/instaclustr/${name}.yaml`)]);
  const { code, stdout, stderr } = await hawser(['plan', ...files, '-o', 'json'], { env });
  expect([code, JSON.parse(stdout).summary], stderr).toMatchObject([2, { create: 2 }]);
});
