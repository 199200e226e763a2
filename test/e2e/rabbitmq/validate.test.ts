import { afterAll, beforeAll, describe } from 'vitest';
import { agreesWith } from '../../commands/validate/refusals.ts';
import { BROKER_NEEDS, startBroker } from '../../support/broker.ts';
import { lacks } from '../../support/needs.ts';

describe.skipIf(lacks(...BROKER_NEEDS))('validate and a real broker', () => {
  let broker;
  beforeAll(async () => {
    broker = await startBroker({ links: true });
  });
  afterAll(() => broker?.stop());
  agreesWith(() => broker);
});
