import { afterAll, beforeAll, describe } from 'vitest';
import { agreesWith } from '../commands/validate/refusals.ts';
import { BROKER_NEEDS, startBroker } from '../support/broker.ts';
import { lacks } from '../support/needs.ts';
import { VERSIONS } from './site.ts';

for (const { version, needs, programs } of VERSIONS.slice(0, -1)) {
  describe.skipIf(lacks(...BROKER_NEEDS, ...needs))(`validate and RabbitMQ ${version}`, () => {
    let broker;
    beforeAll(async () => {
      broker = await startBroker({ programs: programs(), links: true });
    });
    afterAll(() => broker?.stop());
    agreesWith(() => broker);
  });
}
