import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from 'amqplib';

const BATCH = 1000;

export const propertiesOf = (number) => ({
  deliveryMode: 2,
  priority: number % 5,
  messageId: `message-${number}`,
  correlationId: 'order',
  contentType: 'text/plain',
  timestamp: 1_700_000_000 + number,
  expiration: '86400000',
  userId: 'guest',
  headers: { number, nested: { list: [1, 'two'] }, CC: ['bystander'] },
});

export const keyOf = (number) => `order.${number % 7}`;

/** Publishes numbered messages with confirms, and keeps the numbers that the broker has confirmed. */
export async function startPublisher(uri, exchange) {
  const connection = await connect(uri);
  const channel = await connection.createConfirmChannel();
  const [confirmed, unrouted] = [new Set(), []];
  let [next, isStopped] = [0, false];
  let running = Promise.resolve();
  channel.on('return', ({ content }) => unrouted.push(Number(content)));

  const publish = (number) =>
    new Promise((resolve) => {
      const options = { ...propertiesOf(number), mandatory: true };
      channel.publish(exchange, keyOf(number), Buffer.from(String(number)), options, (error) =>
        resolve(error ?? confirmed.add(number)),
      );
    });
  const publishSome = (count) => Promise.all(Array.from({ length: count }, () => publish(next++)));

  return {
    confirmed,
    unrouted,
    async fill(count) {
      while (next < count) await publishSome(Math.min(BATCH, count - next));
    },
    keepPublishing(perSecond) {
      running = (async () => {
        while (!isStopped) await Promise.all([publishSome(1), sleep(1000 / perSecond)]);
      })();
    },
    async stop() {
      isStopped = true;
      await running;
      await connection.close();
    },
  };
}

/** Consumes all that a queue holds. */
export async function takeAll(uri, queue, onMessage) {
  const connection = await connect(uri);
  const channel = await connection.createChannel();
  let { messageCount: left } = await channel.checkQueue(queue);
  if (left > 0) {
    const done = once(channel, 'done');
    await channel.prefetch(BATCH);
    await channel.consume(queue, (message) => {
      onMessage(message);
      if (--left % 100 === 0) channel.ack(message, true);
      if (left === 0) channel.emit('done');
    });
    await done;
  }
  await connection.close();
}

/** The exact number of messages that are ready, which the management API tells late. */
export async function countReady(uri, queue) {
  const connection = await connect(uri);
  const { messageCount } = await (await connection.createChannel()).checkQueue(queue);
  await connection.close();
  return messageCount;
}
