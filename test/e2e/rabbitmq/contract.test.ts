import { afterAll, beforeAll, describe } from 'vitest';
import { brokerContract } from '../../sandbox/rabbitmq/contract.ts';
import { BROKER_NEEDS, startBroker } from '../../support/broker.ts';
import { eventually } from '../../support/eventually.ts';
import { lacks } from '../../support/needs.ts';

describe.skipIf(lacks(...BROKER_NEEDS))('a real broker', () => {
  let broker;
  beforeAll(async () => {
    broker = await startBroker({ links: true, pathPrefix: '/rabbit' });
  });
  afterAll(() => broker?.stop());

  brokerContract(() => ({ ...broker, eventually }));
});
