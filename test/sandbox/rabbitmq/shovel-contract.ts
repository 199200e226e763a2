import { beforeEach, describe, expect, it } from 'vitest';

const COUNT = 5;
const FULL = { 'x-max-length': 0, 'x-overflow': 'reject-publish' };
const PROPERTIES = { priority: 3, expiration: '600000', user_id: 'guest', headers: { CC: ['bystander'] } };

/** What a queue's migration relies on a shovel to do, and what it has to avoid. `broker` is as for `brokerContract`. */
export function shovelContract(broker) {
  let count = 0;
  let v;
  const api = async (...call) => broker().api(...call);
  const eventually = (check) => broker().eventually(check);
  const declare = (name, type = 'classic', table = {}) =>
    api('PUT', `queues/${v}/${name}`, { durable: true, arguments: { 'x-queue-type': type, ...table } });
  const bind = (exchange, queue) => api('POST', `bindings/${v}/e/${exchange}/q/${queue}`, {});
  const expectDepths = (depths) =>
    eventually(async () => {
      const { body } = await api('GET', `queues/${v}?disable_stats=true&enable_queue_totals=true`);
      expect(Object.fromEntries(body.map(({ name, messages }) => [name, messages]))).toMatchObject(depths);
    });
  const shovel = (ends) =>
    api('PUT', `parameters/shovel/${v}/move`, {
      value: { 'src-uri': `amqp:///${v}`, 'src-queue': 'from', 'dest-uri': `amqp:///${v}`, ...ends },
    });
  const peek = async (queue) =>
    (
      await api('POST', `queues/${v}/${queue}/get`, {
        count: 1,
        ackmode: 'ack_requeue_true',
        encoding: 'auto',
      })
    ).body[0];
  const message = {
    routing_key: 'key',
    payload: 'hello',
    payload_encoding: 'string',
    properties: PROPERTIES,
  };

  async function fill(...declaration) {
    await declare('from', ...declaration);
    await bind('amq.fanout', 'from');
    for (let sent = 0; sent < COUNT; sent++) await api('POST', `exchanges/${v}/amq.fanout/publish`, message);
    await expectDepths({ from: COUNT });
  }

  describe('a shovel', () => {
    beforeEach(async () => {
      v = `shovels-${++count}`;
      await api('PUT', `vhosts/${v}`, {});
      await api('PUT', `exchanges/${v}/way`, { type: 'fanout' });
      await declare('bystander');
      return () => api('DELETE', `parameters/shovel/${v}/move`);
    });

    it('to a queue changes the routing key, and reaches the queues in a CC header too', async () => {
      await fill();
      await shovel({ 'dest-queue': 'to' });
      await expectDepths({ from: 0, to: COUNT, bystander: COUNT });
      expect(await peek('to')).toMatchObject({ routing_key: 'to' });
    });

    it('to a fanout exchange does neither, and keeps the properties', async () => {
      await Promise.all([fill(), declare('to')]);
      await bind('way', 'to');
      await shovel({ 'dest-exchange': 'way' });
      await expectDepths({ from: 0, to: COUNT, bystander: 0 });
      expect(await peek('to')).toMatchObject({ routing_key: 'key', properties: PROPERTIES });
    });

    it('loses all that its exchange cannot route', async () => {
      await fill();
      await shovel({ 'dest-exchange': 'way' });
      await expectDepths({ from: 0, bystander: 0 });
    });

    it('loses what is refused if its source is a quorum queue with the default delivery limit', async () => {
      await Promise.all([fill('quorum'), declare('to', 'classic', FULL)]);
      await bind('way', 'to');
      await shovel({ 'dest-exchange': 'way' });
      await expectDepths({ from: 0, to: 0 });
    });

    it.each([
      ['quorum', { 'x-delivery-limit': -1 }],
      ['classic', {}],
    ])('offers what is refused again and again, from a %s queue with %j', async (...declaration) => {
      await Promise.all([fill(...declaration), declare('to')]);
      const definition = { 'max-length': 0, overflow: 'reject-publish' };
      await api('PUT', `policies/${v}/full`, { pattern: '^to$', definition });
      await bind('way', 'to');
      await shovel({ 'dest-exchange': 'way' });
      await eventually(async () => expect((await api('GET', `queues/${v}/from`)).body.consumers).toBe(1));
      await api('DELETE', `policies/${v}/full`);
      await expectDepths({ from: 0, to: COUNT });
    });

    it('declares a source that has been deleted again, as a classic queue', async () => {
      await fill('quorum');
      await shovel({ 'dest-queue': 'to', 'reconnect-delay': 1 });
      await expectDepths({ to: COUNT });
      await api('DELETE', `queues/${v}/from`);
      await eventually(async () => expect((await api('GET', `queues/${v}/from`)).body.type).toBe('classic'));
    });

    it('is not refused by a full quorum queue with reject-publish-dlx, which drops its oldest', async () => {
      await Promise.all([
        fill(),
        declare('to', 'quorum', { 'x-max-length': 2, 'x-overflow': 'reject-publish-dlx' }),
      ]);
      await bind('way', 'to');
      await shovel({ 'dest-exchange': 'way' });
      await expectDepths({ from: 0, to: 2 });
    });
  });

  it('refuses a binding for want of a permission before it looks for the queue', async () => {
    await api('PUT', 'vhosts/rights', {});
    await api('PUT', 'permissions/rights/guest', { configure: '.*', write: '.*', read: 'direct' });
    const status = async (source) => (await api('POST', `bindings/rights/e/${source}/q/none`, {})).status;
    expect([await status('amq.topic'), await status('amq.direct')]).toEqual([401, 404]);
  });
}
