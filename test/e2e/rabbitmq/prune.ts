import { expect } from 'vitest';
import { annotated, named, secret } from '../../providers/rabbitmq/manifests.ts';
import { examples } from '../../providers/rabbitmq/setup.ts';
import { eventually } from '../../support/eventually.ts';
import { BROKER_WIDE, inNamespace, using, watching } from './support.ts';

/**
 * The examples, in a namespace and a vhost called `id`, in use and after a repair. Then they are deleted
 * by accident: with `cascade`, and with their connection Secret too if `losesSecret`.
 */
export async function expectSafePrune({ cluster, broker }, { id, cascade, losesSecret = false }) {
  const { expectState, expectReady, expectGone } = watching(cluster);
  const { read, expectOnBroker, publish, take } = using(broker);
  const place = inNamespace(await cluster.createNamespace(id));
  const connection = place(secret('rabbitmq', { uri: broker.url, username: 'guest', password: 'guest' }));
  const folder = examples()
    .filter(({ kind }) => !BROKER_WIDE.includes(kind))
    .map((object) => place(JSON.parse(JSON.stringify(object).replaceAll('shop', id))));
  const topology = folder.filter(({ kind }) => kind !== 'Secret');
  const [vhost, queue, stream] = ['Vhost', 'Queue', 'SuperStream'].map((kind) =>
    folder.find((one) => one.kind === kind),
  );
  const plain = place(named('Queue', 'plain', { vhost: id, type: 'classic' }));

  await cluster.apply([connection, plain, ...folder]);
  await expectReady(plain, topology);
  await broker.api('DELETE', `policies/${id}/orders`);
  await broker.api('PUT', `operator-policies/${id}/size-cap`, {
    pattern: 'by-hand',
    definition: { 'max-length': 1 },
  });
  await expectOnBroker(`policies/${id}/orders`, { pattern: '^orders$' });
  await eventually(async () =>
    expect((await read(`operator-policies/${id}/size-cap`)).pattern).not.toBe('by-hand'),
  );
  await publish(id, 'events', 'order.placed', 'an order');
  await publish(id, 'amq.default', 'plain', 'a note');
  await publish(id, 'invoices', 'europe', 'an invoice');

  if (losesSecret) await cluster.delete(connection);
  await cluster.kubectl(
    ['delete', `--cascade=${cascade}`, '--wait=false', '--ignore-not-found', '-f', '-'],
    JSON.stringify({ apiVersion: 'v1', kind: 'List', items: [plain, ...folder] }),
  );
  if (losesSecret) {
    await expectState(/^SecretNotFound: .*Restore it.*=retain$/, plain, topology);
    await cluster.apply(connection);
  }
  const advice = 'If this was an accident, .*=retain, and apply it again';
  await expectState(new RegExp(`^DeletionHeld: .* holds messages. ${advice}.*drain the queue`), queue, plain);
  await expectState(
    new RegExp(`^DeletionHeld: .*"invoices-europe" .*holds messages. ${advice}.*=delete`),
    stream,
  );
  await expectState(new RegExp(`^DeletionHeld: .*${advice}`), vhost);
  await expectGone(topology.filter((object) => ![vhost, queue, stream].includes(object)));

  expect([await take(id, 'orders'), await take(id, 'plain')]).toEqual([['an order'], ['a note']]);
  await expectGone(queue, plain);
  await expectState(/^DeletionHeld: .*"invoices-europe" .*holds messages/, vhost, stream);
  await expectOnBroker(`queues/${id}/invoices-europe`, { messages: 1 });
  await cluster.patch(stream, annotated({ metadata: {} }, 'deletion-policy', 'delete'));
  await expectGone(topology, place(named('Queue', 'invoices-partition-0')));
  expect(await read(`vhosts/${id}`)).toBeUndefined();
}
