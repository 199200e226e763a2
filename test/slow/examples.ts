import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { annotated } from '../providers/rabbitmq/manifests.ts';
import { examples } from '../providers/rabbitmq/setup.ts';
import { eventually } from '../support/eventually.ts';
import { temporaryFolder } from '../support/process.ts';
import { HELD } from './site.ts';

/** The life of all the examples, told in the order of the cases, on the broker of `site()`. */
export function livesThroughExamples(site) {
  const all = () => examples().map(site().place);
  const topology = () => all().filter(({ kind }) => kind !== 'Secret');
  const example = (kind) => topology().find((object) => object.kind === kind);

  it('are declared, and then left alone', async () => {
    const { cluster, recorder, expectReady, untilChecked } = site();
    await cluster.apply(all());
    await expectReady(topology());
    await untilChecked('shop', 30);
    const writes = recorder.writes().length;
    await untilChecked('shop', 60);
    expect(recorder.writes().slice(writes)).toEqual([]);
  });

  it('are put back when they are changed by hand', async () => {
    const { recorder, expectOnBroker, expectReady, publish } = site();
    const headers = { authorization: `Basic ${btoa('guest:guest')}` };
    const reply = await fetch(`${recorder.url}/api/exchanges/shop/events`, { method: 'DELETE', headers });
    expect(reply.status).toBe(204);
    await expectOnBroker('exchanges/shop/events', { type: 'topic' });
    await eventually(() => publish('shop', 'events', 'order.placed', 'kept'));
    await expectReady(topology());
  });

  it('are imported as manifests whose plan is empty', async () => {
    const { cli, recorder, connection } = site();
    const password = join(temporaryFolder('import'), 'password');
    writeFileSync(password, 'guest');
    const imported = await cli([
      'import',
      'rabbitmq',
      '--connection-secret=rabbitmq',
      '--include-secrets',
      '--username=guest',
      `--namespace=${connection.metadata.namespace}-imported`,
      `--url=${recorder.url}`,
      `--password-file=${password}`,
    ]);
    expect(imported).toMatchObject({ code: 0, stdout: expect.stringContaining('x-delivery-limit: 5') });
    const planned = await cli(['plan', '--providers=rabbitmq', '-f', '-'], { input: imported.stdout });
    expect(planned, planned.stdout).toMatchObject({ code: 0 });
  });

  it('keep every message when all are deleted at once', async () => {
    const { publish, remove, expectWaiting, expectDepth } = site();
    await publish('shop', 'invoices', 'europe', 'kept');
    await remove(all());
    await Promise.all(['Queue', 'SuperStream', 'Vhost'].map((kind) => expectWaiting(HELD, example(kind))));
    await expectDepth('shop', 'orders', 1);
    await expectDepth('shop', 'invoices-europe', 1);
  });

  it('go once the queue is drained and the streams are given up', async () => {
    const { cluster, take, expectGone, read } = site();
    expect(await take('shop', 'orders')).toEqual(['kept']);
    const { metadata } = annotated(example('SuperStream'), 'deletion-policy', 'delete');
    await cluster.patch(example('SuperStream'), { metadata });
    await expectGone(topology());
    expect(await read('vhosts/shop')).toBeUndefined();
  });
}
