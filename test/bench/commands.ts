import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { startCluster } from '../support/cluster.ts';
import { CLI } from '../support/install.ts';
import { freePort, run, startProcess, temporaryFolder } from '../support/process.ts';
import { answersOk } from '../support/service.ts';
import { medians, progress, secondsFor } from './figures.ts';
import { connection, eachAtOnce, emptyVhost, queue, range, VHOST } from './load.ts';

const RUNS = 7;

async function repeated(name, measure) {
  const runs = [];
  while (runs.length < RUNS) runs.push({ seconds: await measure() });
  return progress(name, medians(runs));
}

/** With every provider on, and a cluster to connect to. */
export async function startUp() {
  const cluster = await startCluster();
  const address = `127.0.0.1:${await freePort()}`;
  return repeated('start', async () => {
    let program;
    const seconds = await secondsFor(() => {
      program = startProcess(process.execPath, [CLI, 'serve', '--listen', address], {
        env: { KUBECONFIG: cluster.kubeconfig },
      });
      return program.until(() => answersOk(`http://${address}/readyz`), { every: 10 });
    });
    await program.kill();
    return seconds;
  }).finally(() => cluster.stop());
}

/** A file of 1,000 queues, of which the broker has half. */
export async function plan(broker) {
  await emptyVhost(broker);
  await eachAtOnce(range(500), (id) => broker.api('PUT', `queues/${VHOST}/q-${id}`, { durable: true }));
  const folder = temporaryFolder('plan');
  const file = join(folder, 'queues.yaml');
  writeFileSync(
    file,
    [connection(broker), ...range(1000).map(queue)].map((one) => stringify(one)).join('---\n'),
  );
  return repeated('plan', () =>
    secondsFor(async () => {
      const { code, stdout } = await run(process.execPath, [CLI, 'plan', '-f', file], {
        env: { HOME: folder, KUBECONFIG: '' },
      });
      assert.equal(code, 2);
      assert.match(stdout, /500 to create/);
    }),
  );
}
